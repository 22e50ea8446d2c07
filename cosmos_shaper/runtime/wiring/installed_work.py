"""A company's operators and callables often come in a package, which no search of the user's code enters."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import gc
from collections.abc import Iterable, Iterator
from functools import cached_property, partial, partialmethod
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.user_modules import is_among_packages, is_known

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

HOOKS = ("_pre_execute_hook", "_post_execute_hook")  # `skip_if` and `run_if` are among these
_HOLD_FUNCTIONS = (property, staticmethod, classmethod, cached_property, partial, partialmethod, MethodType)
# Weak, so that a class that a DAG file defines does not outlive its parse.
_OF_OPERATORS: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()


def words_in_installed_work(task: Task) -> set[str]:
    """The names and templates in its operator's own methods, its `python_callable` and its hooks."""
    operator = task.__class__
    if operator not in _OF_OPERATORS:
        _OF_OPERATORS[operator] = _words_in(_members_of(operator))
    return _OF_OPERATORS[operator] | _words_in(getattr(task, name, None) for name in ("python_callable", *HOOKS))


def _words_in(members: Iterable[Any]) -> set[str]:
    pending, seen = [member for member in members if member is not None], set()
    words: set[str] = set()
    for member in pending:
        if id(member) not in seen:
            seen.add(id(member))
            pending += _held_by(member)
            if type(member) is FunctionType and _is_installed(member):
                words.update(word for code in with_nested(member.__code__) for word in _words_of(code))
    return words


def _held_by(member: Any) -> list[Any]:
    """What a decorator, a `partial` or a callable object stands for."""
    kind = type(member)
    if kind is FunctionType:
        return gc.get_referents(*member.__closure__ or ())
    if issubclass(kind, _HOLD_FUNCTIONS) or kind.__name__ == "_lru_cache_wrapper":
        return [getattr(member, "func", None), *gc.get_referents(member)]
    return _members_of(kind) if callable(member) and not issubclass(kind, type) else []


def _members_of(kind: type) -> list[Any]:
    return [member for base in kind.__mro__[:-1] if not _is_airflows(base.__module__) for member in vars(base).values()]


def _words_of(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from (text for text in code.co_consts if type(text) is str and (text.isidentifier() or "{" in text))


def _is_installed(function: FunctionType) -> bool:
    return is_among_packages(function.__code__.co_filename) and not _is_airflows(function.__globals__.get("__name__"))


def _is_airflows(module: object) -> bool:
    """Or Cosmos's. Anyone may write a provider, but the standard one holds Airflow's own operators."""
    name = str(module)
    return is_known(name) and (name.startswith("airflow.providers.standard.") or "airflow.providers." not in name)
