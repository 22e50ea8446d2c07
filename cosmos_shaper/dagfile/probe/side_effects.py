"""What a DAG file has changed in its process, which its tasks inherit."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from functools import partial, partialmethod
from types import FunctionType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_from_library, is_user_module

_SET_BY_A_SLICE = "AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"  # no task reads it
_HOLDERS = {
    staticmethod: "__func__",
    classmethod: "__func__",
    property: "fget",
    partial: "func",
    partialmethod: "func",
}


class SideEffects:
    """Made before the file runs."""

    def __init__(self) -> None:
        self._modules, self._variables, self._folder = set(sys.modules), dict(os.environ), os.getcwd()

    def found(self) -> dict[str, Any]:
        names = {*self._variables, *os.environ} - {_SET_BY_A_SLICE}
        changed = [name for name in names if os.getenv(name) != self._variables.get(name)]
        effects: dict[str, Any] = {f"environment variable {name}": os.getenv(name) for name in changed}
        if os.getcwd() != self._folder:
            effects["working folder"] = os.getcwd()
        modules = {name: module for name, module in list(sys.modules.items()) if issubclass(type(module), ModuleType)}
        own = {name for name, module in modules.items() if is_user_module(module)}
        libraries = {name: module for name, module in modules.items() if name not in own}
        effects.update(_put_into(libraries, own - self._modules))
        return effects


def _put_into(libraries: dict[str, ModuleType], own_modules: Collection[str]) -> Iterator[tuple[str, Any]]:
    """The user's functions and classes that stand in a library's module or class, where an operator may call them."""
    classes = {}
    for module_name, module in libraries.items():
        for name, value in list(vars(module).items()):
            if _home_of(value) in own_modules:
                yield f"change to {module_name}.{name}", value
            elif issubclass(type(value), type):
                classes[id(value)] = value
    for kind in classes.values():
        for name, value in vars(kind).items():
            if _home_of(value) in own_modules and is_from_library(kind):
                yield f"change to {kind.__module__}.{kind.__qualname__}.{name}", value


def _home_of(value: Any) -> object:
    kind = type(value)
    if kind is FunctionType:
        return value.__globals__.get("__name__")
    if issubclass(kind, type):
        home = vars(value).get("__module__")
        return home if type(home) is str else None
    return _home_of(getattr(value, _HOLDERS[kind])) if type(kind) is type and kind in _HOLDERS else None
