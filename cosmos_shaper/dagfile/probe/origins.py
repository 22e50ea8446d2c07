"""Which code is the user's own, and which of its lines made each DAG."""

from __future__ import annotations

import inspect
import os
import re
import sys
import traceback
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from cosmos_shaper.runtime.compat import TaskGroup

CACHED_FUNCTION = type(lru_cache(maxsize=None)(print))
_LIBRARIES = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[2]}{os.sep}")
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
_MADE_BY_A_LIBRARY = re.compile(r"\.|^__|cython|swig")  # among the names of modules that have no file
_MADE_BY_PYTHON_CODE = 1 << 9  # the flag of a heap type


def is_library_file(file: str) -> bool:
    return file.startswith((*_LIBRARIES, "<frozen ")) or any(folder in file for folder in _INSTALLED)


def is_user_code(file: str) -> bool:
    return file.endswith(".py") and not is_library_file(file)


def is_user_function(value: Any) -> bool:
    """Code that was made from text counts, since a dataclass's methods and an `eval` hold the user's choices."""
    if type(value) is not FunctionType or _is_ours(value.__globals__.get("__name__")):
        return False
    return not is_library_file(value.__code__.co_filename)


def is_generated_by_a_library(function: FunctionType) -> bool:
    home = sys.modules.get(function.__globals__.get("__name__", ""))
    return function.__code__.co_filename.startswith("<") and not (home and is_user_module(home))


def is_user_module(module: ModuleType) -> bool:
    attributes = vars(module)
    if _is_ours(attributes.get("__name__")):
        return False
    if file := attributes.get("__file__"):
        return not is_library_file(file)
    if folders := attributes.get("__path__"):
        return not all(map(is_library_file, folders))
    is_listed = sys.modules.get(module.__name__) is module
    return attributes.get("__spec__") is None and not (is_listed and _MADE_BY_A_LIBRARY.search(module.__name__))


def is_from_library(definition: Any) -> bool:
    """Whether a class or function is the one that an installed library has under its name."""
    if isinstance(definition, type) and not definition.__flags__ & _MADE_BY_PYTHON_CODE:
        return True
    found: Any = sys.modules.get(definition.__module__)
    if found is None or is_user_module(found) or "[" in definition.__qualname__:  # Pydantic may list `RootModel[Row]`
        return False
    for name in definition.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found is definition or (type(found) in (staticmethod, classmethod) and found.__func__ is definition)


def _is_ours(module_name: object) -> bool:
    return str(module_name).partition(".")[0] == "cosmos_shaper"


def note_origins(file: str, kept: list[Any] | None) -> dict[int, list[int]]:
    """Fills as DAGs are made: by a DAG's `id()`, the lines of the file that were running, outermost first.

    The DAGs themselves go into `kept`.
    """
    origins: dict[int, list[int]] = {}
    create_root = TaskGroup.create_root

    def noting(dag: Any) -> Any:
        stack = traceback.walk_stack(sys._getframe())
        origins[id(dag)] = [line for frame, line in stack if frame.f_code.co_filename == file][::-1]
        if kept is not None:
            kept.append(dag)
        return create_root(dag)

    TaskGroup.create_root = staticmethod(noting)
    return origins


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def cosmos_s_fields(kind: type) -> frozenset[str]:
    """What Cosmos and we keep on a dbt group or DAG. It differs with how that was rendered."""
    bases = [base for base in kind.__mro__ if is_from_library(base)]
    if not any(base.__module__.startswith(("cosmos.", "cosmos_shaper.")) for base in bases):
        return frozenset()
    methods = [member for base in bases for member in vars(base).values() if type(member) is FunctionType]
    names = [*(name for base in bases for name in vars(base)), *(name for one in methods for name in words_of(one))]
    return frozenset({"tasks_map", "dbt_graph", *(name for name in names if name.startswith("_"))})


def words_of(method: Any) -> tuple[str, ...]:
    """The attributes and globals that it names, under any decorators."""
    return getattr(getattr(inspect.unwrap(method), "__code__", None), "co_names", ())


def user_modules() -> list[ModuleType]:
    return [module for module in list(sys.modules.values()) if type(module) is ModuleType and is_user_module(module)]
