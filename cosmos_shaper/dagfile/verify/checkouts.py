"""Two DAG files that lie in two checkouts of one repository."""

import filecmp
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.environment import import_path
from cosmos_shaper.dagfile.verify.twin_files import Twins
from cosmos_shaper.errors import InputError


def checkouts_of(own_file: str, other_file: str) -> list[Checkouts]:
    """The files' folders, then their `dags` folders, each pair less what it ends with in common."""
    own, other = (import_path(Path(os.path.abspath(file))) for file in (own_file, other_file))
    pairs = (_without_common_end(own[index], other[index]) for index in (0, -1))
    if found := list(dict.fromkeys(pair for pair in pairs if pair)):
        return found
    # One path may end with all of the other, as after `cp -r /app /tmp`.
    roots = own[-1], other[-1]
    if all(root.name == "dags" and root.parent.name for root in roots):
        roots = own[-1].parent, other[-1].parent
    return [Checkouts(*map(str, roots))] if roots[0] != roots[1] and all(root.name for root in roots) else []


def _without_common_end(first: Path, second: Path) -> Checkouts | None:
    while first.name == second.name and first != second:
        first, second = first.parent, second.parent
    return None if first == second or not (first.name and second.name) else Checkouts(str(first), str(second))


def refuse_borrowed(shared_modules: Collection[str], checkouts: list[Checkouts]) -> None:
    """Both files got the module of one checkout, so a change to it would not show."""
    for module, twin in borrowed(shared_modules, checkouts):
        raise InputError(
            f"Both files import {module}, though {twin} differs from it. Let each file find its own: "
            "put the folder on PYTHONPATH, install neither checkout, and keep AIRFLOW_HOME outside both."
        )


def borrowed(shared_paths: Collection[str], checkouts: list[Checkouts]) -> Iterator[tuple[Path, Path]]:
    """Each file or folder that lies in one checkout, with the other checkout's where that differs."""
    for pair in checkouts:
        inner, outer = sorted((Path(folder).resolve() for folder in pair), key=lambda folder: -len(folder.parts))
        for path in (Path(given).resolve() for given in shared_paths):
            home, other = (inner, outer) if path.is_relative_to(inner) else (outer, inner)
            if path.is_relative_to(home) and "__pycache__" not in path.parts:
                twin = other / path.relative_to(home)
                if _differ(path, twin):
                    yield path, twin


def borrowed_after_a_move(
    shared_modules: Collection[str], dag_files: Collection[str], files: list[Twins]
) -> Iterator[tuple[Path, Path]]:
    """Each module with another that differs and may be its twin, as when the DAGs or the module have a new folder."""
    folders = [folder for file in dag_files for folder in Path(file).resolve().parents]
    modules = [Path(module).resolve() for module in shared_modules]
    sources = [twins for twins in files if twins.own.suffix == ".py"] if modules else []
    unpaired = [file.resolve() for twins in sources if not all(map(Path.exists, twins)) for file in twins]
    for module in modules:
        places = [module.relative_to(folder) for folder in folders if module.is_relative_to(folder)]
        guesses = [folder / place for folder in folders if not module.is_relative_to(folder) for place in places]
        if module in unpaired:
            guesses += (file for file in unpaired if _module_name(file) == _module_name(module))
        if twin := next((guess for guess in guesses if guess not in modules and _differ(module, guess)), None):
            yield module, twin


def _module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


def _differ(path: Path, twin: Path) -> bool:
    if path.is_dir() and twin.is_dir():
        return bool(set(os.listdir(path)).symmetric_difference(os.listdir(twin)) - {"__pycache__"})
    return path.is_file() and twin.is_file() and not filecmp.cmp(path, twin, shallow=False)
