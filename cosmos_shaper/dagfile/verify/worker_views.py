"""What each worker's load of the second file is held against."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.loaded import Loaded, Parse


def worker_views(before: Loaded, after: Loaded) -> Iterator[tuple[str, Parse, Parse]]:
    """A DAG's id, what is expected and what is found. A first file that had no workers ran as in a full parse."""
    olds = {worker.dag_id: worker.parse for worker in before.workers}
    for worker in after.workers:
        if not worker.parse.error:
            yield worker.dag_id, olds.get(worker.dag_id, after.full), worker.parse
