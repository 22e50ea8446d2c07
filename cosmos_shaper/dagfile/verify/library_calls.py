"""Where two loads tell a library different things, which may change any task that uses it."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.loaded import Loaded, Parse
from cosmos_shaper.dagfile.verify.comparison import NotCompared

# As where each round validates its own item. That is seldom a setting, so `rewrite` only names it.
FOR_FEWER_ROUNDS = "is made for fewer rounds on its worker"


def changed_library_calls(before: Loaded, after: Loaded) -> Iterator[NotCompared]:
    changed = _changed_names(before.full, after.full)
    for dag in after.full.dags:
        yield from (NotCompared(dag.dag_id, None, name, "differs between the loads") for name in changed)
    old_views = {worker.dag_id: worker.parse for worker in before.workers}
    places: set[NotCompared] = set()
    for worker in (worker for worker in after.workers if not worker.parse.error):
        old, new = old_views.get(worker.dag_id, after.full).library_calls, worker.parse.library_calls
        expected, found = {*old}, {*new}
        last_calls = dict(old).items() ^ dict(new).items()  # of a setting, that one stands
        for name in {name for name, _ in expected ^ found | last_calls}.difference(changed):
            is_milder = name.startswith("the call") and found <= expected and name in dict(found)
            places.add(
                NotCompared(worker.dag_id, None, name, FOR_FEWER_ROUNDS if is_milder else "differs on its worker")
            )
    yield from sorted(places)


def _changed_names(before: Parse, after: Parse) -> list[str]:
    """The order counts among the calls of one library."""
    olds, news = _by_library(before), _by_library(after)
    changed: set[str] = set()
    for library in olds.keys() | news.keys():
        old, new = olds.get(library, []), news.get(library, [])
        if old != new:
            changed.update(name for name, _ in {*old} ^ {*new} or old)
    return sorted(changed)


def _by_library(parse: Parse) -> dict[str, list[tuple[str, str]]]:
    calls: dict[str, list[tuple[str, str]]] = {}
    for name, given in parse.library_calls:
        if not name.split()[-1].startswith("sys.path"):  # what it makes the file import is compared
            calls.setdefault(name.split()[-1].partition(".")[0], []).append((name, given))
    return calls
