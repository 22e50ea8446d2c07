"""A company's operators and callables often come in a package, which no search of the user's code enters."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import gc
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, partial, partialmethod
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.imported_modules import code_of_module, imported_names
from cosmos_shaper.runtime.user_modules import is_among_packages, is_known

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

HOOKS = ("_pre_execute_hook", "_post_execute_hook")  # `skip_if` and `run_if` are among these
_HOLD_FUNCTIONS = (property, staticmethod, classmethod, cached_property, partial, partialmethod, MethodType)
# Weak, so that a class or function that a DAG file defines does not outlive its parse.
_KNOWN_WORDS: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


def words_in_installed_work(task: Task) -> set[str]:
    """The names and templates in its operator's own methods, its `python_callable` and its hooks."""
    given = (getattr(task, name, None) for name in ("python_callable", *HOOKS))
    return _words_of_work(task.__class__).union(*(_words_of_work(work) for work in given if work is not None))


def _words_of_work(work: Any) -> set[str]:
    is_class = issubclass(type(work), type)
    if not (is_class or type(work) is FunctionType):
        return _words_in([work])
    if work not in _KNOWN_WORDS:
        _KNOWN_WORDS[work] = _words_in(_members_of(work) if is_class else [work])
    return _KNOWN_WORDS[work]


def _words_in(members: Iterable[Any]) -> set[str]:
    pending, seen = list(members), set()
    words: set[str] = set()
    for member in pending:
        if id(member) not in seen:
            seen.add(id(member))
            pending += _held_by(member)
            if type(member) is FunctionType and _is_installed(member):
                own_words = _words_of(member.__code__).union(_texts_among(_defaults_of(member)))
                words |= own_words
                pending += _helpers_of(member, own_words)
            elif type(member) is partial:
                words.update(_texts_among([*member.args, *member.keywords.values()]))
            elif type(member) is MethodType and isinstance(member.__self__, type):
                pending += _members_of(member.__self__)
            elif type(member) is CodeType:
                words |= _words_of(member)
            else:
                words.update(_texts_among([member]))
    return words


def _held_by(member: Any) -> list[Any]:
    """What a decorator, a `partial` or a callable object stands for."""
    kind = type(member)
    if kind is FunctionType:
        registered = vars(member).get("registry")  # by `singledispatch`
        others = registered.values() if type(registered) is MappingProxyType else ()
        return [*gc.get_referents(*member.__closure__ or ()), *others]
    if _wraps_a_function(kind):
        return [getattr(member, "func", None), *gc.get_referents(member)]
    return _members_of(kind) if callable(member) and not issubclass(kind, type) else []


def _defaults_of(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _helpers_of(function: FunctionType, words: set[str]) -> Iterator[Any]:
    """The functions of its own package that it names, imports, or has as a default."""
    package, modules = _package_of(function.__globals__.get("__name__")), []
    named = [*map(function.__globals__.get, words), *_defaults_of(function)]
    for name in imported_names(function.__code__, function.__globals__.get("__package__")):
        if _package_of(name) == package:
            named.append(sys.modules.get(name) or code_of_module(name))
    for value in named:
        if type(value) is ModuleType:
            if _package_of(value.__name__) == package and value not in modules:
                modules.append(value)
                named += map(vars(value).get, words)
        elif type(value) is CodeType or (_wraps_a_function(type(value)) and _is_of(package, value)):
            yield value


def _wraps_a_function(kind: type) -> bool:
    return kind is FunctionType or issubclass(kind, _HOLD_FUNCTIONS) or kind.__name__ == "_lru_cache_wrapper"


def _is_of(package: str, helper: Any) -> bool:
    """Also under another package's decorator."""
    functions = (held for held in (helper, *_held_by(helper)) if type(held) is FunctionType)
    return any(_package_of(function.__module__) == package for function in functions)


def _package_of(module: object) -> str:
    """Each provider is one."""
    parts = str(module).split(".")
    return ".".join(parts[:3] if parts[:2] == ["airflow", "providers"] else parts[:1])


def _members_of(kind: type) -> list[Any]:
    return [member for base in kind.__mro__[:-1] if not _is_airflows(base.__module__) for member in vars(base).values()]


def _words_of(outer: CodeType) -> set[str]:
    return {word for code in with_nested(outer) for word in (*code.co_names, *_texts_among(code.co_consts))}


def _texts_among(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if type(value) is str and (value.isidentifier() or "{" in value):
            yield value
        elif isinstance(value, (tuple, frozenset)):
            yield from _texts_among(value)


def _is_installed(function: FunctionType) -> bool:
    return is_among_packages(function.__code__.co_filename) and not _is_airflows(function.__globals__.get("__name__"))


def _is_airflows(module: object) -> bool:
    """Or Cosmos's. Anyone may write a provider, but the standard one holds Airflow's own operators."""
    name = str(module)
    return is_known(name) and (name.startswith("airflow.providers.standard.") or "airflow.providers." not in name)
