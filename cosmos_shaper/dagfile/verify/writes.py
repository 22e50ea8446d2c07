"""Where two loads leave different things behind them: files, folders, Variables, pools and connections."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.verify.comparison import NotCompared

ADDED_TO = "the end of"  # a file such as a log, to which fewer rounds add less


def changed_writes(before: Loaded, after: Loaded) -> Iterator[NotCompared]:
    """A worker may write less than the full parse. It may write nothing else, nor read what it has left out."""
    changed = sorted({name for name, _ in before.full.written.items() ^ after.full.written.items()})
    for dag in after.full.dags:
        for name in changed:
            yield NotCompared(dag.dag_id, None, name, "is written as the file loads, and what is written differs")
    old_views = {worker.dag_id: worker.parse for worker in before.workers}
    places: set[NotCompared] = set()
    for worker in (worker for worker in after.workers if not worker.parse.error):
        expected, found = old_views.get(worker.dag_id, after.full).written, worker.parse.written
        for name in {name for name, _ in found.items() - expected.items()}.difference(changed):
            if not name.startswith(ADDED_TO):
                places.add(NotCompared(worker.dag_id, None, name, "is written in another way on its worker"))
        for name in (expected.keys() - found.keys()).intersection(worker.parse.read_files):
            places.add(NotCompared(worker.dag_id, None, name, "is read on its worker, which no longer writes it"))
        skips_dags = worker.dag_id not in old_views and len(worker.parse.dags) < len(after.full.dags)
        if skips_dags and after.full.may_delete_rows:
            reason = "may lose the other DAGs' rows on its worker, as the file lists some and has a `delete`"
            places.add(NotCompared(worker.dag_id, None, "the metadata database", reason))
    yield from sorted(places)
