"""The user's code that runs as each task is made, or as Airflow loads the DAG, and so may count the tasks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from traceback import walk_stack
from types import FunctionType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.compat import DAG, KNOWN_PACKAGES, BaseOperator, TaskGroup
from cosmos_shaper.runtime.user_modules import is_installed
from cosmos_shaper.runtime.wiring.groups import ancestry

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.types import Dag

_PLACE = frozenset({"task_group", "parent_group", "label"})


def hook_into_making(conversion: Conversion) -> str | None:
    """The name of a method that a subclass overrides, or of a function that was put into Cosmos or Airflow."""
    methods = [(conversion.dag, "add_task"), (conversion.group, "__enter__"), (conversion.group, "__exit__")]
    for owner, name in (*methods, *((group, "add") for group in ancestry(conversion.group))):
        if str(getattr(getattr(owner, name), "__module__", "")).partition(".")[0] not in KNOWN_PACKAGES:
            return f"{owner.__class__.__name__}.{name}"
    for maker in _makers(conversion.mode):
        for name, value in vars(maker).items():
            function = value.fget if type(value) is property else value
            if type(function) is FunctionType and _is_own(function):
                return name
    return None


def overridden_method(dag: Dag) -> str | None:
    """The name of one of Airflow's, such as `validate`, that the user's DAG class replaces."""
    for base in type(dag).__mro__:
        if base.__module__.partition(".")[0] not in KNOWN_PACKAGES:
            for name in vars(base):
                if not name.startswith("__") and callable(getattr(DAG, name, None)):
                    return f"{base.__name__}.{name}"
    return None


def reads_a_task_s_place() -> bool:
    """Whether the user's code that is running now has a word for it."""
    running = (frame for frame, _ in walk_stack(sys._getframe()))
    own = (frame.f_code for frame in running if not is_installed(frame.f_globals.get("__name__", "")))
    return any(_PLACE.intersection(code.co_names) for outer in own for code in with_nested(outer))


def _is_own(function: FunctionType) -> bool:
    module = function.__globals__.get("__name__", "")
    if module.startswith(("airflow.", "cosmos.")):  # nearly all, and a worker is in a hurry
        return False
    is_generated = function.__code__.co_filename.startswith("<")  # as by attrs
    return not (is_generated or is_installed(module))


def _makers(mode: str) -> Iterator[object]:
    yield from (DAG, TaskGroup, BaseOperator)
    for name in ("airflow.graph", "core.airflow", "operators.base", "operators.local", f"operators.{mode}"):
        with suppress(ImportError):  # Cosmos reports a missing provider itself
            module = import_module(f"cosmos.{name}")
            yield module
            classes = [value for value in vars(module).values() if isinstance(value, type)]
            yield from (kind for kind in classes if kind.__module__ == module.__name__)
