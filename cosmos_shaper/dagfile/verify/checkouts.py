"""Two DAG files that lie in two checkouts of one repository."""

import os
from collections.abc import Collection
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.environment import import_path
from cosmos_shaper.errors import InputError
from cosmos_shaper.files import read_bytes


def checkouts_of(own_file: str, other_file: str) -> list[Checkouts]:
    """The files' folders, then their `dags` folders, each pair less what it ends with in common."""
    own, other = (import_path(Path(os.path.abspath(file))) for file in (own_file, other_file))
    pairs = (_without_common_end(own[index], other[index]) for index in (0, -1))
    return list(dict.fromkeys(pair for pair in pairs if pair))


def _without_common_end(first: Path, second: Path) -> Checkouts | None:
    while first.name == second.name and first != second:
        first, second = first.parent, second.parent
    return None if first == second or not (first.name and second.name) else Checkouts(str(first), str(second))


def refuse_borrowed(shared_modules: Collection[str], checkouts: list[Checkouts]) -> None:
    """Both files got the module of one checkout, so a change to it would not show."""
    for pair in checkouts:
        inner, outer = sorted((Path(folder).resolve() for folder in pair), key=lambda folder: -len(folder.parts))
        for module in (Path(path).resolve() for path in shared_modules):
            home, other = (inner, outer) if module.is_relative_to(inner) else (outer, inner)
            if not module.is_relative_to(home) or not module.is_file():
                continue
            twin = other / module.relative_to(home)
            if twin.is_file() and read_bytes(str(twin)) != read_bytes(str(module)):
                raise InputError(
                    f"Both files import {module}, though {twin} differs from it. Let each file find its own: "
                    "put the folder on PYTHONPATH, and install neither checkout."
                )
