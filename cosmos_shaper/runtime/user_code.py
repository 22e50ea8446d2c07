"""Searching the templates and the user's code that a value reaches. It goes by their words, so it errs towards yes."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

from cosmos_shaper.runtime.compat import DAG, DependencyMixin, TaskGroup

KNOWN_PACKAGES = ("airflow", "cosmos", "cosmos_shaper")
_PLAIN = frozenset({int, float, bool, bytes, type(None)})


class WordSearch:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._without: dict[int, object] = {}  # values that have been searched in vain

    def finds_in(self, value: object) -> bool:
        seen: dict[int, object] = {}
        if any(re.search(self._pattern, text) for text in self._texts(value, seen)):
            return True
        self._without.update(seen)
        return False

    def _texts(self, start: object, seen: dict[int, object]) -> Iterator[str]:
        pending = [start]
        while pending:
            value = pending.pop()
            if type(value) in _PLAIN or id(value) in seen or id(value) in self._without:
                continue
            seen[id(value)] = value
            if isinstance(value, str):
                if "{{" in value or "{%" in value:
                    yield value
            elif isinstance(value, CodeType):
                for_getattr = [
                    text for text in value.co_consts if isinstance(text, str) and re.fullmatch(r"\w+_\w+", text)
                ]
                yield " .".join(("", *value.co_names, *for_getattr))
                pending += value.co_consts
            elif isinstance(value, TaskGroup):
                yield "task_group"  # a loop over it needs no such word
            else:
                pending += _members(value)


def is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    if package in KNOWN_PACKAGES or package in sys.stdlib_module_names:
        return True
    return "-packages" in (getattr(sys.modules.get(module), "__file__", None) or "")


def _members(value: object) -> list[object]:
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
        return []
    if isinstance(value, type):
        return [] if is_installed(value.__module__) else [*vars(value).values(), *value.__bases__]
    if isinstance(value, (DAG, DependencyMixin)) or (is_installed(type(value).__module__) and not callable(value)):
        return []
    return [type(value), getattr(value, "__dict__", None)]  # such as a notifier


def _read_by(function: FunctionType) -> list[object]:
    found: list[object] = []
    for cell in function.__closure__ or ():  # a library's decorator holds the user's function there
        with suppress(ValueError):
            found.append(cell.cell_contents)
    if is_installed(function.__globals__.get("__name__", "")):
        return found
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = {name for code in codes for name in code.co_names}
    read = [function.__globals__.get(name) for name in names]
    modules = [value for value in read if isinstance(value, ModuleType) and not is_installed(value.__name__)]
    found += [function.__code__, function.__defaults__, function.__kwdefaults__]
    return [*found, *read, *(vars(module).get(name) for module in modules for name in names)]
