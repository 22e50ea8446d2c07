"""Scripts and settings that take the DAG's id from a task's environment, where linked DAGs have another."""

from collections.abc import Iterator, Sequence
from itertools import islice
from os.path import abspath
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.environment import import_path
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.dagfile.verify.checkouts import checkouts_of
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.dagfile.verify.twin_files import twin_files

_MOST_BYTES_SEARCHED = 2**20
_MOST_FILES_SEARCHED = 20_000  # the outermost come first
_FILES_NAMED = 3


def files_that_read_the_id(dag_ids: Sequence[str], dag_files: Sequence[str]) -> Iterator[NotCompared]:
    """Any in AFTER's checkout, or else around its `dags` folder. BEFORE is the first of `dag_files`."""
    if not dag_ids:
        return
    before, after = dag_files[:2]
    roots = [own for own, _ in checkouts_of(after, before)] or import_path(Path(abspath(after)))[-1:]
    folders = {str(root.parent if root.name == "dags" and root.parent.name else root) for root in map(Path, roots)}
    pairs = twin_files([Checkouts(folder, folder) for folder in sorted(folders)], dag_files)
    files = (twins.own for twins in islice(pairs, _MOST_FILES_SEARCHED))
    for file in islice(filter(_reads_the_id, files), _FILES_NAMED):
        reason = "reads AIRFLOW_CTX_DAG_ID, which has changed, and a task may use that file"
        yield from (NotCompared(dag_id, None, shown_path(str(file)), reason) for dag_id in dag_ids)


def _reads_the_id(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix not in (".log", ".md") and b"AIRFLOW_CTX_DAG_ID" in file.read(_MOST_BYTES_SEARCHED)
