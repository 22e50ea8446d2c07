"""Finding the DAG file's modules as Airflow does, and telling which it finds only by our leniency."""

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_library_file


class ImportPath:
    """Airflow adds only its DAGs folder. We cannot know which that is, so a subfolder comes last, and is noted."""

    def __init__(self, file: str, *, is_in_a_subfolder: bool) -> None:
        self._subfolder = os.path.dirname(file) if is_in_a_subfolder else None
        self.found_in_subfolder: set[str] = set()

    def install(self, folders: list[str]) -> None:
        libraries = [index for index, place in enumerate(sys.path) if is_library_file(os.path.join(place, ""))]
        after_libraries = max(libraries, default=-1) + 1
        sys.path[after_libraries:after_libraries] = [folder for folder in folders if folder != self._subfolder]
        if self._subfolder:
            sys.meta_path.append(self)

    def find_spec(self, name: str, package_path: Any = None, _: Any = None) -> ModuleSpec | None:
        spec = None if package_path or not self._subfolder else PathFinder.find_spec(name, [self._subfolder])
        if spec:
            self.found_in_subfolder.add(name)
        return spec


def has_relative_import(source_file: str) -> bool:
    """Airflow gives a DAG file no package. We do, so that a helper module can be loaded too."""
    with open(source_file, "rb") as file:
        source = file.read()
    if b"from ." not in source or source_file.endswith(".pyc"):
        return False
    return any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(ast.parse(source)))
