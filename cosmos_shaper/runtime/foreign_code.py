"""Finding what a DAG file or a plugin has put into Cosmos or Airflow, which our shortcuts might pass by."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial, partialmethod
from operator import is_
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from cosmos import converter
from cosmos.dbt import graph

from cosmos_shaper.runtime.compat import KNOWN_PACKAGES
from cosmos_shaper.runtime.user_modules import is_installed, is_standard, module_of

_KNOWN_MODULES = tuple(f"{package}." for package in KNOWN_PACKAGES)
_PLAIN = frozenset(
    {str, int, bool, tuple, list, dict, type(None), ModuleType, GetSetDescriptorType, MemberDescriptorType}
)
_MAKE_A_TASK = frozenset(  # no library is trusted with these
    {"__init__", "add_task", "add", "set_downstream", "set_upstream", "_set_relatives", "__rshift__", "__lshift__"}
)
_HOLDERS = {
    property: "fget",
    **dict.fromkeys((staticmethod, classmethod), "__func__"),
    **dict.fromkeys((partial, partialmethod, cached_property), "func"),
}
# A library's namespaces as they were last searched, each with the classes that it defines.
_WITHOUT_ANY: dict[tuple[object, object], tuple[tuple[object, ...], list[type]]] = {}


def is_loading_changed() -> bool:
    """Whether other code would get at the nodes that groups share, or must make the graph itself."""
    loader = converter.DbtGraph
    steps = (getattr(loader, name, None) for name in ("load", "load_from_dbt_manifest", "update_node_dependency"))
    return any(map(is_foreign, (loader, *steps, getattr(graph, "select_nodes", None))))


def foreign_name_in(owner: object, *, trusts_libraries: bool = False) -> str | None:
    """In a class, or in a module and its classes. Libraries are trusted where the owner has its own names of theirs."""
    return _foreign_name(owner, is_installed if trusts_libraries else is_standard)


def _foreign_name(space: object, is_trusted: Callable[[str], bool]) -> str | None:
    values = tuple(vars(space).values())
    searched, classes = _WITHOUT_ANY.get((space, is_trusted), ((), []))
    if len(values) != len(searched) or not all(map(is_, values, searched)):
        for name, value in vars(space).items():
            if type(value) not in _PLAIN and is_foreign(value, is_standard if name in _MAKE_A_TASK else is_trusted):
                return name
        if isinstance(space, ModuleType):
            classes = [kind for kind in values if isinstance(kind, type) and kind.__module__ == space.__name__]
        _WITHOUT_ANY[space, is_trusted] = values, classes
    for kind in classes:
        if found := _foreign_name(kind, is_trusted):
            return found
    return None


def is_foreign(value: Any, is_trusted: Callable[[str], bool] = is_standard) -> bool:
    kind = type(value)
    if kind is FunctionType:
        module = value.__globals__.get("__name__", "")
        if module.startswith(_KNOWN_MODULES):  # nearly all, and a worker is in a hurry
            return False
        return not (value.__code__.co_filename.startswith("<") or is_trusted(module))  # attrs generates some
    if kind in _HOLDERS:
        return is_foreign(getattr(value, _HOLDERS[kind]), is_trusted)
    module = module_of(value if isinstance(value, type) else kind)
    if module.startswith(_KNOWN_MODULES) or module in ("builtins", "typing"):
        return False
    return (callable(value) or hasattr(kind, "__get__")) and (module == "unittest.mock" or not is_trusted(module))
