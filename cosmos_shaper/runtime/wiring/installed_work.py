"""A company's operators and callables often come in a package, which no search of the user's code enters."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import inspect
from types import FunctionType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.user_modules import is_among_packages, is_known

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task


def names_in_installed_work(task: Task) -> set[str]:
    """Those in its operator's own methods and its `python_callable`."""
    classes = (base for base in task.__class__.__mro__[:-1] if not is_known(base.__module__))
    members = [getattr(task, "python_callable", None), *(member for base in classes for member in vars(base).values())]
    functions = (inspect.unwrap(member) for member in members if type(member) is FunctionType)
    codes = (code for function in filter(_is_installed, functions) for code in with_nested(function.__code__))
    return {name for code in codes for name in code.co_names}


def _is_installed(function: object) -> bool:
    """But not Airflow's, which puts its own `__init__` into a subclass that has none."""
    if type(function) is not FunctionType or is_known(str(function.__module__)):
        return False
    return is_among_packages(function.__code__.co_filename)
