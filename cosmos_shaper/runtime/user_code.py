"""Searching the templates and the user's code that a value reaches. It goes by their words, so it errs towards yes."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.compat import DAG, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.slicing.watched import Watched
from cosmos_shaper.runtime.templates import template_files
from cosmos_shaper.runtime.user_modules import imported_by, is_installed

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

_UNREADABLE = object()  # it may hold any word
_PLAIN = frozenset({int, float, bool, bytes, type(None)})


class WordSearch:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._without: dict[int, object] = {}  # values that have been searched in vain

    def finds_in(self, value: object) -> bool:
        seen: dict[int, object] = {}
        if any(text is None or re.search(self._pattern, text) for text in self._texts(value, seen)):
            return True
        self._without.update(seen)
        return False

    def _texts(self, start: object, seen: dict[int, object]) -> Iterator[str | None]:
        pending = [start]
        while pending:
            value = pending.pop()
            if type(value) in _PLAIN or id(value) in seen or id(value) in self._without:
                continue
            seen[id(value)] = value
            if value is _UNREADABLE:
                yield None
            elif isinstance(value, str):
                if "{{" in value or "{%" in value:
                    yield value
            elif isinstance(value, CodeType):
                for_getattr = [
                    text for text in value.co_consts if isinstance(text, str) and re.fullmatch(r"\w+_\w+", text)
                ]
                yield " .".join(("", *value.co_names, *for_getattr))
                pending += value.co_consts
            elif _holds_tasks(value):
                yield "task_group"  # a loop over it needs no such word
            else:
                pending += _members(value)


def rendering_parts(task: Task) -> dict[str, object]:
    """By name, what Jinja reads or may call when it renders the task."""
    sources, doubts = template_files(task)
    parts = {field: getattr(task, field, None) for field in task.template_fields}
    parts |= {name: getattr(task.dag, name) for name in ("user_defined_macros", "user_defined_filters")}
    return {**parts, **sources, "an included file": _UNREADABLE if doubts else None}


def _holds_tasks(value: object) -> bool:
    if isinstance(value, DependencyMixin):
        return isinstance(value, TaskGroup) or hasattr(value, "tasks_map")
    return issubclass(type(value), Watched)


def _members(value: object) -> list[object]:
    if isinstance(value, ChainMap):
        return list(value.maps)
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, (list, tuple, set, frozenset)):
        return list(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, (staticmethod, classmethod)):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, FunctionType):
        return _read_by(value)
    if isinstance(value, ModuleType):
        return [] if is_installed(value.__name__) else list(vars(value).values())
    if isinstance(value, type):
        return [] if is_installed(value.__module__) else [*vars(value).values(), *value.__bases__]
    if isinstance(value, (DAG, DependencyMixin)) or (is_installed(type(value).__module__) and not callable(value)):
        return []
    return [type(value), getattr(value, "__dict__", None)]  # such as a notifier


def _read_by(function: FunctionType) -> list[object]:
    read: list[object] = []
    for cell in function.__closure__ or ():  # a library's decorator holds the user's function there
        with suppress(ValueError):
            read.append(cell.cell_contents)
    if is_installed(function.__globals__.get("__name__", "")):
        return read
    names = {name for code in with_nested(function.__code__) for name in code.co_names}
    read += [function.__globals__.get(name) for name in names]
    read += imported_by(function.__code__, function.__globals__.get("__package__"))
    found: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    modules = set()
    for value in read:  # of a module, only what the function names
        if not isinstance(value, ModuleType):
            found.append(value)
        elif value not in modules and not is_installed(value.__name__):
            modules.add(value)
            read += [vars(value).get(name) for name in names]
    return found
