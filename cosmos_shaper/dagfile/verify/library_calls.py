"""Where two loads tell a library different things, which may change any task that uses it."""

import re
from collections.abc import Iterator

from cosmos_shaper.dagfile.loaded import Loaded, Parse
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.dagfile.verify.worker_views import worker_views

# As where each round validates its own item. That is seldom a setting, so `rewrite` only names it.
FOR_FEWER_ROUNDS = "is made for fewer rounds on its worker"
_ON_THE_DISK = re.compile(r"the call of (os|posix|pathlib|shutil)\.")


def changed_library_calls(before: Loaded, after: Loaded, *, is_same_program: bool = False) -> Iterator[NotCompared]:
    """The same program's second load may leave out a call whose work it finds on the disk."""
    changed = _changed_names(before.full, after.full)
    named = [name for name in changed if not (is_same_program and _ON_THE_DISK.match(name))]
    for dag in after.full.dags:
        yield from (NotCompared(dag.dag_id, None, name, "differs between the loads") for name in named)
    places: set[NotCompared] = set()
    for dag_id, expected, found in worker_views(before, after):
        places.update(NotCompared(dag_id, None, *pair) for pair in _on_a_worker(expected, found, changed))
    yield from sorted(places)


def _on_a_worker(expected: Parse, found: Parse, already_named: list[str]) -> Iterator[tuple[str, str]]:
    old, new = expected.library_calls, found.library_calls
    last_calls = dict(old).items() ^ dict(new).items()  # of a setting, that one stands
    for name in {name for name, _ in {*old} ^ {*new} | last_calls}.difference(already_named):
        is_milder = name.startswith("the call") and {*new} <= {*old} and name in dict(new)
        yield name, FOR_FEWER_ROUNDS if is_milder else "differs on its worker"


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
