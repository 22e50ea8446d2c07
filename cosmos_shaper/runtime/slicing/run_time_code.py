"""Whether the user's templates, callbacks and macros, which run with a task, may ask about the tasks around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.compat import DAG, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.slicing.own_code import is_installed

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

_ABOUT_OTHER_TASKS = (
    r"\b(tasks|tasks_map|task_dict|task_group\w*|task_count|has_task\w*|get_task\w*|roots|leaves|(up|down)stream_\w+"
    r"|\w+_relative\w+|priority_weight_total|topological_sort)\b|\.task_ids\b"
)
_PLAIN = frozenset({int, float, bool, bytes, type(None)})


def part_that_asks_about_others(task: Task) -> str | None:
    """The name of the first such argument. It goes by the words in the code, so it errs towards yes."""
    parts = {**vars(task), **{field: getattr(task, field, None) for field in task.template_fields}}
    parts |= {name: getattr(task.dag, name) for name in ("user_defined_macros", "user_defined_filters")}
    seen: dict[int, object] = {}
    for name, part in parts.items():
        if name == "task_group" or name.startswith("_BaseOperator__"):  # its place, and a copy of its arguments
            continue
        if any(re.search(_ABOUT_OTHER_TASKS, text) for text in _texts(part, seen)):
            return name.lstrip("_")
    return None


def _texts(start: object, seen: dict[int, object]) -> Iterator[str]:
    pending = [start]
    while pending:
        value = pending.pop()
        if type(value) in _PLAIN or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, str):
            if "{{" in value or "{%" in value:
                yield value
        elif isinstance(value, CodeType):
            for_getattr = [text for text in value.co_consts if isinstance(text, str) and re.fullmatch(r"\w+_\w+", text)]
            yield " .".join(("", *value.co_names, *for_getattr))
            pending += value.co_consts
        elif isinstance(value, TaskGroup):
            yield "task_group"  # a loop over it needs no such word
        else:
            pending += _members(value)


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
