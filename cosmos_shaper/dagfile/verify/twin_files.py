"""The files of two checkouts, each with the one that stands in its place in the other."""

import filecmp
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.verify.sources import is_same_code, trees_of

# Tools make these, so they tell nothing about the change.
_NOT_ENTERED = frozenset({"__pycache__", "node_modules", "site-packages"})
_OF_ONE_CHECKOUT = (".git", ".user.yml")  # a worktree's link, and dbt's id of the user
_MADE_BY_DBT = frozenset({"dbt_packages", "target", "logs"})
READ_BY_DBT = frozenset({"models", "macros", "seeds", "snapshots", "tests", "analyses"})


class Twins(NamedTuple):
    """One of them may not exist."""

    own: Path
    other: Path

    def differ(self) -> bool:
        if not (all(map(_is_readable_file, self)) and filecmp.cmp(*self, shallow=False)):
            return True
        return os.access(self.own, os.X_OK) != os.access(self.other, os.X_OK)

    def differ_in_code(self) -> bool:
        """As modules, in more than comments and layout."""
        if not self.differ():
            return False
        own, other = (trees_of([str(file)]) for file in self)
        return not (own and is_same_code(own, other))


def are_alike(checkouts: list[Checkouts], dag_files: Collection[str]) -> bool:
    """Not if the folders have nothing in common, as when one file is a bare copy in a temporary folder."""
    names = {os.path.basename(file) for file in dag_files}
    for pair in checkouts:
        own, other = (_entries(Path(folder)) - names for folder in pair)
        if own & other or (own and all("dags" in Path(folder).name for folder in pair)):  # as in `old-dags`
            return True
    return False


def twin_files(checkouts: list[Checkouts], dag_files: Collection[str], *, of_dbt: bool = False) -> Iterator[Twins]:
    """Those outside the source folders of a dbt project, or those inside."""
    folders = [(Twins(Path(own), Path(other)), False) for own, other in checkouts]
    left_out = {*(Path(os.path.abspath(file)) for file in dag_files), *(root for pair, _ in folders for root in pair)}
    for (own, other), is_in_dbt in folders:
        for name in sorted(_entries(own) | _entries(other)):
            pair = Twins(own / name, other / name)
            if not left_out.isdisjoint(pair):
                continue
            if any(map(_is_readable_file, pair)) or _link_elsewhere(pair):
                if is_in_dbt == of_dbt:
                    yield pair
            elif not (_is_hidden(name) or any(map(_is_set_apart, pair))):
                enters_dbt = name in READ_BY_DBT and any(map(_is_in_a_dbt_project, pair))
                if of_dbt or not enters_dbt:
                    folders.append((pair, is_in_dbt or enters_dbt))


def changed_files(files: list[Twins], modules: Collection[str]) -> list[Twins]:
    """Of the `modules`, those whose code has changed. Only what a task reaches in them is compared."""
    code = set(map(Path, modules))
    return [twins for twins in files if (twins.differ() if code.isdisjoint(twins) else twins.differ_in_code())]


def files_for_tasks(changed: list[Twins], read: Collection[str]) -> list[Path]:
    data = set(map(Path, read))
    for_tasks = (twins for twins in changed if _may_be_for_a_task(twins, was_read=not data.isdisjoint(twins)))
    return list(dict.fromkeys(twins.other if twins.other.exists() else twins.own for twins in for_tasks))


def _may_be_for_a_task(twins: Twins, *, was_read: bool) -> bool:
    """A manifest or a new file that a load read is for the load. A hidden file in one checkout is seldom deployed."""
    if all(map(_is_readable_file, twins)):
        return not (twins.own.name in _OF_ONE_CHECKOUT or (was_read and twins.own.name == "manifest.json"))
    return not (was_read or twins.own.name.startswith(".") or twins.own.parent.name == ".dbt")


def _is_hidden(folder_name: str) -> bool:
    """But not `.dbt`, the usual home of `profiles.yml`."""
    return folder_name.startswith(".") and folder_name != ".dbt"


def _entries(folder: Path) -> set[str]:
    can_be_listed = os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()
    return set(os.listdir(folder)) - _NOT_ENTERED if can_be_listed else set()


def _link_elsewhere(folders: Twins) -> bool:
    """Neither to one folder, nor each to the same place in its own checkout."""
    if not all(map(os.path.islink, folders)) or len(set(map(os.path.realpath, folders))) == 1:
        return False
    return len({os.path.relpath(os.path.realpath(link), os.path.realpath(link.parent)) for link in folders}) > 1


def _is_in_a_dbt_project(folder: Path) -> bool:
    return os.path.exists(folder.with_name("dbt_project.yml"))


def _is_set_apart(folder: Path) -> bool:
    if folder.name in _MADE_BY_DBT and _is_in_a_dbt_project(folder):
        return True
    # A virtual environment, and Airflow's logs.
    return os.path.islink(folder) or any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "scheduler/latest"))


def _is_readable_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()
