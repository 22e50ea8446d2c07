"""Where two loads leave different things behind them: files, folders, Variables, pools and connections."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.loaded import Loaded, Parse
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.dagfile.verify.worker_views import worker_views


def changed_writes(before: Loaded, after: Loaded, *, is_same_program: bool = False) -> Iterator[NotCompared]:
    """The same program's second load has only found on the disk what its first one left, such as a folder."""
    changed = dict(before.full.written.items() ^ after.full.written.items())
    named = sorted(name for name, write in changed.items() if write.kind == "row" or not is_same_program)
    for dag in after.full.dags:
        for name in named:
            yield NotCompared(dag.dag_id, None, name, "is written as the file loads, and what is written differs")
    places: set[NotCompared] = set()
    for dag_id, expected, found in worker_views(before, after):
        places.update(NotCompared(dag_id, None, *pair) for pair in _on_a_worker(expected, found, set(changed)))
        if expected is after.full and len(found.dags) < len(expected.dags) and expected.may_delete_rows:
            reason = "may lose the other DAGs' rows on its worker, as the file lists some and has a `delete`"
            places.add(NotCompared(dag_id, None, "the metadata database", reason))
    yield from sorted(places)


def _on_a_worker(expected: Parse, found: Parse, already_named: set[str]) -> Iterator[tuple[str, str]]:
    """It may write less, as fewer rounds add less to a log. It may write nothing else, nor read what it left out."""
    for name, write in found.written.items() - expected.written.items():
        if write.kind != "addition" and name not in already_named:
            yield name, "is written in another way on its worker"
    for name in (expected.written.keys() - found.written.keys()).intersection(found.read_files):
        yield name, "is read on its worker, which no longer writes it"
