"""Importing a module of the user's as a task will, and noting what that does besides."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from cosmos_shaper.dagfile.probe.library_calls import LIBRARY_CALLS
from cosmos_shaper.dagfile.probe.marks import RUNS_ON_IMPORT
from cosmos_shaper.dagfile.probe.origins import is_user_module
from cosmos_shaper.dagfile.probe.side_effects import SideEffects
from cosmos_shaper.dagfile.probe.top_level import TopLevel, all_but_functions, imported_anywhere_in, top_level_of
from cosmos_shaper.runtime.imported_modules import imported_by

_DAG_FILE_PREFIX = "unusual_prefix_"
_LATE: WeakKeyDictionary[ModuleType, TopLevel] = WeakKeyDictionary()  # imported for a task, and not by the DAG file
_CHANGES: WeakKeyDictionary[ModuleType, dict[str, Any]] = WeakKeyDictionary()
_BROUGHT_IN: WeakKeyDictionary[ModuleType, list[str]] = WeakKeyDictionary()  # also by `import_module`
_HELD_BACK: list[bool] = []  # not empty within `imports_held_back`


class HeldBack(Exception):
    pass


@contextmanager
def imports_held_back() -> Iterator[None]:
    """Within the block, `import_as_a_task` raises where it would run a module."""
    _HELD_BACK.append(True)
    try:
        yield
    finally:
        _HELD_BACK.pop()


def import_as_a_task(name: str, wanted: tuple[str, ...]) -> ModuleType:
    """One module at a time, so that what a submodule does is not put down to its package."""
    if name not in sys.modules:
        _import_and_note(name, partial(__import__, name))
    for word in wanted:
        if not hasattr(sys.modules[name], word):
            _import_and_note(f"{name}.{word}", partial(__import__, name, fromlist=[word]))
    return __import__(name, fromlist=wanted)


def _import_and_note(name: str, run_import: Callable[[], object]) -> None:
    if _HELD_BACK and name not in sys.modules:
        raise HeldBack
    side_effects, known, told = SideEffects(), set(sys.modules), len(LIBRARY_CALLS.told)
    run_import()
    LIBRARY_CALLS.restore()
    if not (module := sys.modules.get(name)):  # the task may catch that
        return
    _CHANGES[module] = side_effects.found()
    if calls := LIBRARY_CALLS.told[told:]:
        _CHANGES[module][f"what {name} tells libraries"] = calls
    new = {key: sys.modules[key] for key in sys.modules.keys() - known if type(sys.modules[key]) is ModuleType}
    own = {key: found for key, found in new.items() if is_user_module(found)}
    _LATE.update((found, top_level_of(found)) for found in own.values())
    _BROUGHT_IN[module] = list(own.keys() - _late_modules([name]).keys())


def is_late(module_name: str) -> bool:
    return type(sys.modules.get(module_name)) is ModuleType and sys.modules[module_name] in _LATE


def changes_by(name: str, wanted: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """To the process, which the task inherits."""
    return (pair for module in _named(name, wanted) for pair in _CHANGES.get(sys.modules[module], {}).items())


def _named(name: str, wanted: tuple[str, ...]) -> list[str]:
    return [module for module in (name, *(f"{name}.{word}" for word in wanted)) if module in sys.modules]


def marks_of_import(name: str, wanted: tuple[str, ...]) -> Iterator[str]:
    """For all that it runs on the task's own worker, though here another task may have imported some of it first."""
    named = _named(name, wanted)
    modules = _late_modules([*named, *(more for one in named for more in _BROUGHT_IN.get(sys.modules[one], ()))])
    for module_name, top_level in modules.items():
        # In a circle of imports, the others see only what stands above the import.
        above = {other: defined for other, defined in top_level.imports.items() if defined and other in modules}
        in_a_circle = [above[other] for other in sorted(above) if module_name in _late_modules([other])]
        for text in filter(None, [top_level.acts, *map(" ".join, in_a_circle)]):
            yield _mark_of(text)


def marks_of_a_fresh_import(module_names: Iterable[str]) -> Iterator[str]:
    """Another process runs these modules without the DAG file, so what that did to them proves nothing."""
    pending = list(dict.fromkeys(module_names))
    for name in pending:
        module = sys.modules.get(name)
        if type(module) is not ModuleType or not is_user_module(module) or name.startswith(_DAG_FILE_PREFIX):
            continue
        pending += sorted({name.rpartition(".")[0], *imported_anywhere_in(module)}.difference(pending))
        if text := all_but_functions(module):
            yield _mark_of(text)


def _mark_of(code: str) -> str:
    return f"{RUNS_ON_IMPORT} {sha256(code.encode()).hexdigest()[:24]}"


def _late_modules(names: Iterable[str]) -> dict[str, TopLevel]:
    """Those that importing these runs."""
    pending, found = list(names), {}
    for name in pending:
        if name not in found and is_late(name):
            found[name] = _LATE[sys.modules[name]]
            pending += [name.rpartition(".")[0], *found[name].imports]
    return found


def top_level_code(modules: list[ModuleType]) -> list[Any]:
    """Also of the user's modules that they import, which may register something in turn."""
    codes = []
    for module in modules:
        get_code = getattr(module.__loader__, "get_code", None)
        if code := get_code and get_code(module.__name__):
            codes.append(code)
            for found in imported_by(code, module.__package__):
                if isinstance(found, ModuleType) and found not in modules:
                    modules.append(found)
    return codes
