"""What a DAG file has changed in its process, which its tasks inherit."""

from __future__ import annotations

import logging
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial, partialmethod
from types import FunctionType, MethodType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.environment import PRESET_VARIABLES
from cosmos_shaper.dagfile.probe.callers import is_the_user_s
from cosmos_shaper.dagfile.probe.origins import CACHED_FUNCTION, is_from_library, is_library_file, is_user_module

_SET_BY_A_SLICE = "AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"  # no task reads it
_NEW_LOGGER = (logging.NOTSET, True, False)
_HOLDERS: dict[type, Callable[[Any], list[Any]]] = {
    staticmethod: lambda method: [method.__func__],
    classmethod: lambda method: [method.__func__],
    property: lambda field: [field.fget, field.fset],
    partial: lambda call: [call.func, *call.args, *call.keywords.values()],
    partialmethod: lambda call: [call.func, *call.args, *call.keywords.values()],
    MethodType: lambda method: [method.__func__, method.__self__],
    CACHED_FUNCTION: lambda function: [function.__wrapped__],
}
_CODE = frozenset({FunctionType, MethodType, partial})


class SideEffects:
    """Made before the file runs."""

    def __init__(self) -> None:
        self._modules, self._variables, self._folder = set(sys.modules), dict(os.environ), os.getcwd()
        self._time_zone = time.tzname
        self._import_path, self._logs_off_up_to = set(sys.path), logging.root.manager.disable
        self._log_hooks = {id(hook): hook for logger in _loggers() for hook in _hooks_of(logger)}
        self._written: dict[str, str] = {}  # of the variables that we had set
        self._handlers = {logger.name: logger.handlers[:] for logger in _loggers()}
        self._handler_levels = {handler: handler.level for logger in _loggers() for handler in logger.handlers}
        self._log_levels = {logger.name: _level_of(logger) for logger in _loggers()}

    def install(self) -> None:
        """Makes a setting show even where it equals ours, which the deployment does not have."""
        for logger in _loggers():
            if logger.level == logging.ERROR:
                logger.setLevel(logging.ERROR - 1)
                self._log_levels[logger.name] = _level_of(logger)
        environment: Any = type(os.environ)
        plain_write = environment.__setitem__

        def write(variables: Any, name: Any, value: Any) -> None:
            if name in PRESET_VARIABLES and is_the_user_s(sys._getframe(1)):
                self._written[name] = value
            plain_write(variables, name, value)

        environment.__setitem__ = write

    def found(self) -> dict[str, Any]:
        names = {*self._variables, *os.environ} - {_SET_BY_A_SLICE}
        changed = [name for name in names if os.getenv(name) != self._variables.get(name)]
        effects: dict[str, Any] = {f"environment variable {name}": os.getenv(name) for name in changed}
        for name in self._written.keys() - changed:
            effects[f"environment variable {name}"] = self._written[name]
        if os.getcwd() != self._folder:
            effects["working folder"] = os.getcwd()
        if time.tzname != self._time_zone:
            effects["time zone"] = time.tzname
        # What a task imports from there cannot be compared, but the same folder has the same modules.
        added_folders = (path for path in sys.path if isinstance(path, str) and path not in self._import_path)
        if absent := [path for path in added_folders if not os.path.exists(path)]:
            effects["folders on the import path that are not here"] = list(map(_with_its_place, absent))
        if logging.root.manager.disable != self._logs_off_up_to:
            effects["disabled log level"] = logging.root.manager.disable
        modules = {name: module for name, module in list(sys.modules.items()) if issubclass(type(module), ModuleType)}
        own = {name for name, module in modules.items() if is_user_module(module)}
        libraries = {name: module for name, module in modules.items() if name not in own}
        effects.update(_put_into(libraries, own - self._modules))
        for logger in _loggers():
            added = [hook for hook in _hooks_of(logger) if id(hook) not in self._log_hooks]
            package = logger.name.partition(".")[0]
            if package in libraries and package != "airflow":  # a library sets up its logger when it is imported
                added = [hook for hook in added if _is_from(own, hook)]
            elif _level_of(logger) != self._log_levels.get(logger.name, _NEW_LOGGER):
                added.append(_level_of(logger))
            added += [one.level for one in logger.handlers if self._handler_levels.get(one, one.level) != one.level]
            if removed := [one for one in self._handlers.get(logger.name, ()) if one not in logger.handlers]:
                effects[f"handlers taken from the logger {logger.name}"] = [type(one).__name__ for one in removed]
            if added:
                effects[f"change to the logger {logger.name}"] = added
        return effects


def _with_its_place(folder: str) -> str:
    comes_first = any(str(later).endswith("-packages") for later in sys.path[sys.path.index(folder) :][1:])
    return f"{folder}, {'before' if comes_first else 'after'} the installed libraries"


def _loggers() -> list[logging.Logger]:
    named = logging.root.manager.loggerDict.values()
    return [logging.root, *(logger for logger in named if isinstance(logger, logging.Logger))]


def _level_of(logger: logging.Logger) -> tuple[int, bool, bool]:
    return logger.level, logger.propagate, logger.disabled


def _hooks_of(logger: logging.Logger) -> list[Any]:
    handlers = [handler for handler in logger.handlers if type(handler) is not logging.NullHandler]
    of_handlers = [hook for handler in handlers for hook in (handler.formatter, *handler.filters) if hook is not None]
    return [*handlers, *logger.filters, *of_handlers]


def _put_into(libraries: dict[str, ModuleType], own_modules: Collection[str]) -> Iterator[tuple[str, Any]]:
    """The user's code and objects that stand in a library's module or class, where an operator may call them."""
    classes = {}
    for module_name, module in libraries.items():
        for name, value in list(vars(module).items()):
            if _is_from(own_modules, value):
                yield f"change to {module_name}.{name}", value
            elif issubclass(type(value), type):
                classes[id(value)] = value
            elif name != "__builtins__" and (entries := _registered_in(value, own_modules)):
                yield f"change to {module_name}.{name}", entries
    for kind in classes.values():
        for name, value in vars(kind).items():
            if _is_from(own_modules, value) and is_from_library(kind):
                yield f"change to {kind.__module__}.{kind.__qualname__}.{name}", value
            elif (entries := _registered_in(value, own_modules)) and is_from_library(kind):
                yield f"change to {kind.__module__}.{kind.__qualname__}.{name}", entries


def _registered_in(value: Any, own_modules: Collection[str]) -> dict[Any, Any] | None:
    """The user's code in a library's table, such as PyYAML's constructors or fsspec's file systems."""
    if type(value) is not dict or not any(map(_is_code, set(map(type, value.values())))):
        return None
    return {key: entry for key, entry in value.items() if _is_code(type(entry)) and _is_from(own_modules, entry)}


def _is_code(kind: type) -> bool:
    return kind in _CODE or issubclass(kind, type)


def _is_from(modules: Collection[str], value: Any) -> bool:
    kind = type(value)
    if kind is FunctionType:
        wrapped = getattr(value, "__wrapped__", None)  # by a library's decorator
        is_wrapper = wrapped is not None and is_library_file(value.__code__.co_filename)
        return _is_from(modules, wrapped) if is_wrapper else value.__globals__.get("__name__") in modules
    if type(kind) is type and kind in _HOLDERS:
        return any(_is_from(modules, part) for part in _HOLDERS[kind](value))
    home = vars(value if issubclass(kind, type) else kind).get("__module__")
    return type(home) is str and home in modules
