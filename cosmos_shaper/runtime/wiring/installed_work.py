"""A company's operators and callables often come in a package, which no search of the user's code enters."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import gc
import sys
from collections import ChainMap, UserDict, deque
from collections.abc import Iterable, Iterator
from operator import attrgetter
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.imported_modules import code_of_module, imported_names
from cosmos_shaper.runtime.user_modules import is_among_packages, is_known, module_of

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

HOOKS = ("_pre_execute_hook", "_post_execute_hook", "interceptors")  # `skip_if` and `run_if` are among these
_CONTAINERS = (dict, list, tuple, set, frozenset, deque, ChainMap, UserDict, MappingProxyType, SimpleNamespace)
# What a callable holds is searched for each task, and may be a big config that all of them share.
_MOST_STEPS, _MOST_MEMBERS = 8, 50
# Weak, so that a class that a DAG file defines does not outlive its parse.
_OF_CLASSES: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()
_OF_FUNCTIONS: dict[tuple[CodeType, str], set[str]] = {}


def words_in_installed_work(task: Task) -> set[str]:
    """The names and texts that its operator's class, its `python_callable` and its hooks reach in their packages."""
    words = set(_words_from(task.__class__))
    values = [work for name in ("python_callable", *HOOKS) if (work := getattr(task, name, None)) is not None]
    for _ in range(_MOST_STEPS):
        held: dict[int, Any] = {}
        for value in values:
            words.update(_words_from(value) if _is_class(value) or _is_installed(value) else _texts_in(value))
            if not _is_class(value) and len(members := _held_by(value)) <= _MOST_MEMBERS:
                held.update((id(member), member) for member in members)
        if not (values := list(held.values())):
            break
    return words


def _words_from(start: Any) -> set[str]:
    """A class, or a function's code without what its closure holds."""
    if _is_class(start):
        if start not in _OF_CLASSES:
            members = (member for base in start.__mro__ if not module_of(base) for member in vars(base).values())
            parts = [*start.__mro__, *(member for member in members if type(member) is FunctionType)]
            own = set(map(_package_of, filter(_is_installed_module, {str(part.__module__) for part in parts})))
            _OF_CLASSES[start] = _search([start], own)
        return _OF_CLASSES[start]
    code = start.__code__
    if (code, code.co_filename) not in _OF_FUNCTIONS:
        own = {_package_of(start.__globals__.get("__name__"))}
        _OF_FUNCTIONS[code, code.co_filename] = _search([code, *_named_by(start, own)], own)
    return _OF_FUNCTIONS[code, code.co_filename]


def _search(pending: list[Any], packages: set[str]) -> set[str]:
    seen: set[int] = set()
    words: set[str] = set()
    for value in pending:
        if id(value) in seen:
            continue
        seen.add(id(value))
        words.update(_texts_in(value))
        pending += _held_by(value)
        if _is_installed(value):
            pending.append(value.__code__)
            if _package_of(value.__globals__.get("__name__")) in packages:
                pending += _named_by(value, packages)
        elif _package_of(type(value).__module__) in packages and not _is_class(value):
            pending += gc.get_referents(value)
    return words


def _held_by(value: Any) -> list[Any]:
    """Not what any object holds: a client or a logger leads to much of the process."""
    kind = type(value)
    if kind is FunctionType:
        cells = gc.get_referents(*value.__closure__ or ())
        return [*cells, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *vars(value).values()]
    if _is_class(value):
        own = (base for base in value.__mro__ if not _is_standard(module_of(base)))
        return [member for base in own for name, member in vars(base).items() if name != "__doc__"]
    is_a_wrapper = callable(value) or hasattr(kind, "__get__")
    if not (is_a_wrapper or issubclass(kind, _CONTAINERS)) or kind is type(len):
        return []
    its_class = [type(value.__self__)] if kind is MethodType else []  # whose other methods it may call
    return [*gc.get_referents(value), *its_class]


def _named_by(function: FunctionType, packages: set[str]) -> Iterator[Any]:
    """The globals and imports that it uses. Of another package's function, only what that holds, as a decorator's."""
    words = set(_texts_in(function.__code__))
    imported = imported_names(function.__code__, function.__globals__.get("__package__"))
    named = [function.__globals__[word] for word in words & function.__globals__.keys()]
    named += [sys.modules.get(name) or code_of_module(name) for name in imported if _package_of(name) in packages]
    modules = set()
    for value in named:
        if type(value) is ModuleType:
            if _package_of(value.__name__) in packages and value not in modules:
                modules.add(value)
                named += map(vars(value).get, words)
        elif not (_is_class(value) or type(value) is FunctionType) or _package_of(value.__module__) in packages:
            yield value
        elif type(value) is FunctionType:
            yield from (held for held in _held_by(value) if not _is_class(held))


def _texts_in(value: Any) -> Iterable[str]:
    if type(value) is str:
        return [value] if value.replace(".", "").isidentifier() or "{" in value else []
    if type(value) is CodeType:
        parts = [part for code in with_nested(value) for part in (*code.co_names, *code.co_consts)]
        parts += [member for part in parts if type(part) in (tuple, frozenset) for member in part]
        return [text for part in parts if type(part) is str for text in _texts_in(part)]
    return [repr(value).replace("'", ".")] if type(value) is attrgetter else []


def _is_class(value: object) -> bool:
    return issubclass(type(value), type)


def _is_installed(value: Any) -> bool:
    if type(value) is not FunctionType:
        return False
    return is_among_packages(value.__code__.co_filename) and not _is_airflows(value.__globals__.get("__name__"))


def _is_installed_module(name: str) -> bool:
    return is_among_packages(getattr(sys.modules.get(name), "__file__", None) or "") and not _is_airflows(name)


def _is_standard(module: str) -> bool:
    return _is_airflows(module) or module in ("builtins", "abc", "typing", "functools")


def _is_airflows(module: object) -> bool:
    """Or Cosmos's. Anyone may write a provider, but the standard one holds Airflow's own operators."""
    name = str(module)
    return is_known(name) and (name.startswith("airflow.providers.standard.") or "airflow.providers." not in name)


def _package_of(module: object) -> str:
    """Each provider is one."""
    parts = str(module).split(".")
    return ".".join(parts[:3] if parts[:2] == ["airflow", "providers"] else parts[:1])
