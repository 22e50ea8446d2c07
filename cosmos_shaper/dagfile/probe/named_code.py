"""Code that an argument names by its import path, and that is imported only when it is needed."""

from __future__ import annotations

import pkgutil
import sys
from contextlib import suppress
from typing import Any

from cosmos_shaper.dagfile.probe.fields import Contents, record
from cosmos_shaper.dagfile.probe.imports import (
    HeldBack,
    changes_by,
    import_as_a_task,
    marks_of_a_fresh_import,
    marks_of_import,
)
from cosmos_shaper.dagfile.probe.marks import IMPORT_HELD_BACK
from cosmos_shaper.dagfile.probe.origins import is_user_module


class NamedCode:
    def __init__(self, path: str, *, is_imported_apart: bool) -> None:
        self.path = path
        self.is_imported_apart = is_imported_apart  # by another process than the task's, or by Airflow's loader

    def contents(self) -> Contents:
        module = self.path.partition(":")[0] if ":" in self.path else self.path.rpartition(".")[0]
        try:
            with suppress(ModuleNotFoundError):  # it may end in a class's name
                import_as_a_task(module, ())
            fields = {"its code": pkgutil.resolve_name(self.path)}
        except HeldBack:
            return Contents(self.path, doubts=[IMPORT_HELD_BACK])
        except (Exception, SystemExit):  # the user's module may raise anything
            return Contents(self.path, doubts=[f"names {self.path}, which cannot be imported here"])
        if module in sys.modules and is_user_module(sys.modules[module]):
            fields.update(changes_by(module, ()))
        marks = marks_of_a_fresh_import([module]) if self.is_imported_apart else marks_of_import(module, ())
        return record(repr(self.path), fields, list(marks))


def with_named_code(given: Any, *, is_imported_apart: bool) -> Any:
    """One value or a list, with the code in place of each import path."""
    if isinstance(given, (list, tuple, set, frozenset)):
        members = given if isinstance(given, (list, tuple)) else sorted(given, key=str)
        named = [with_named_code(one, is_imported_apart=is_imported_apart) for one in members]
        return named if type(given) is list else [type(given), named]  # Cosmos takes only a list for several
    return NamedCode(given, is_imported_apart=is_imported_apart) if isinstance(given, str) else given
