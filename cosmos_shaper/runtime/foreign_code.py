"""Finding what a DAG file or a plugin has put into Cosmos or Airflow, which our shortcuts might pass by."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import is_
from types import FunctionType, ModuleType
from typing import Any

from cosmos import converter
from cosmos.dbt import graph

from cosmos_shaper.runtime.compat import KNOWN_PACKAGES
from cosmos_shaper.runtime.user_modules import is_installed, is_standard

_KNOWN_MODULES = tuple(f"{package}." for package in KNOWN_PACKAGES)
_HOLDERS = {property: "fget", staticmethod: "__func__", classmethod: "__func__", partial: "func"}
_WITHOUT_ANY: dict[tuple[object, object], tuple[object, ...]] = {}  # a library's namespaces as they were last searched


def is_loading_changed() -> bool:
    """Whether other code would get at the nodes that groups share, or must make the graph itself."""
    loader = converter.DbtGraph
    steps = (getattr(loader, name, None) for name in ("load", "load_from_dbt_manifest", "update_node_dependency"))
    return any(map(is_foreign, (loader, *steps, getattr(graph, "select_nodes", None))))


def foreign_name_in(owner: object, *, trusts_libraries: bool = False) -> str | None:
    """In a class, or in a module and its classes. Libraries are trusted where the owner has its own names of theirs."""
    is_trusted = is_installed if trusts_libraries else is_standard
    namespaces = [owner]
    if isinstance(owner, ModuleType):
        classes = (value for value in vars(owner).values() if isinstance(value, type))
        namespaces += (kind for kind in classes if kind.__module__ == owner.__name__)
    return next(filter(None, (_foreign_name(space, is_trusted) for space in namespaces)), None)


def _foreign_name(space: object, is_trusted: Callable[[str], bool]) -> str | None:
    values, known = tuple(vars(space).values()), _WITHOUT_ANY.get((space, is_trusted), ())
    if len(values) == len(known) and all(map(is_, values, known)):
        return None
    found = next((name for name, value in vars(space).items() if is_foreign(value, is_trusted)), None)
    if found is None:
        _WITHOUT_ANY[space, is_trusted] = values
    return found


def is_foreign(value: Any, is_trusted: Callable[[str], bool] = is_standard) -> bool:
    kind = type(value)
    if kind is FunctionType:
        module = value.__globals__.get("__name__", "")
        if module.startswith(_KNOWN_MODULES):  # nearly all, and a worker is in a hurry
            return False
        return not (value.__code__.co_filename.startswith("<") or is_trusted(module))  # attrs generates some
    if kind in _HOLDERS:
        return is_foreign(getattr(value, _HOLDERS[kind]), is_trusted)
    if not callable(value):
        return False
    module = str((value if isinstance(value, type) else kind).__module__)
    return not module.startswith(_KNOWN_MODULES) and (module == "unittest.mock" or not is_trusted(module))
