"""What a function, a class or a module holds. A library's is the same for both files, so its name says it all."""

from __future__ import annotations

import gc
import inspect
import types
import weakref
from _abc import _get_dump  # type: ignore[import-not-found]
from contextlib import suppress
from contextvars import Context, ContextVar
from typing import Any

from cosmos_shaper.dagfile.probe.fields import (
    Contents,
    behaviour,
    fields_of,
    name_of,
    record,
    with_order,
    without_addresses,
)
from cosmos_shaper.dagfile.probe.imports import marks_of_a_fresh_import
from cosmos_shaper.dagfile.probe.instructions import instructions_of
from cosmos_shaper.dagfile.probe.marks import REFLECTION, RUNS_OWN_CODE, renders_mark
from cosmos_shaper.dagfile.probe.namesakes import identity_of
from cosmos_shaper.dagfile.probe.origins import (
    is_from_library,
    is_generated_by_a_library,
    is_user_function,
    is_user_module,
)
from cosmos_shaper.dagfile.probe.reads import cell_values, hint_of_result, looks_up_by_name, named_by_hints, reads_of
from cosmos_shaper.dagfile.probe.reflection import reflection_marks
from cosmos_shaper.runtime.compat import BaseOperator
from cosmos_shaper.runtime.templates import is_notifier_class

_DROP_IN = "cosmos_shaper.runtime.drop_in"  # each class there stands for its last base, which is Cosmos's
_WRAPPED = (staticmethod, classmethod)
_OF_WRAPT = ("FunctionWrapper", "BoundFunctionWrapper")  # as its C extension has them
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))


def definition_contents(value: Any, kind: type) -> Contents | None:
    """Code, and the parts of the language that hold it and have no reduce protocol."""
    if kind is types.FunctionType:
        return _function(value)
    if kind is types.CodeType:
        return Contents("code(", instructions_of(value), ")")
    if issubclass(kind, type):
        return _class(value, kind)
    if issubclass(kind, types.ModuleType):
        fields = with_order(behaviour(vars(value))) if is_user_module(value) else {}
        return record(f"module {value.__name__}", fields)
    if kind is types.BuiltinFunctionType and isinstance(value.__self__, (types.ModuleType, type(None))):
        return _library_function(value)
    if kind is types.MethodType:
        return Contents("method(", [value.__self__, value.__func__], ")")
    if issubclass(kind, property):
        return Contents("property(", [kind, value.fget, value.fset, value.fdel, behaviour(fields_of(value))], ")")
    if issubclass(kind, _WRAPPED):
        return Contents("method(", [kind, value.__func__], ")")
    if kind.__name__ in _OF_WRAPT and kind.__module__ in ("_wrappers", "builtins"):
        held = (part for part in gc.get_referents(value) if part is not kind)
        return Contents("wrapt(", [behaviour(part) if type(part) is dict else part for part in held], ")")
    if kind is types.GetSetDescriptorType:
        return Contents(repr(value))
    if kind is types.MappingProxyType:
        return Contents("mappingproxy(", gc.get_referents(value), ")")
    if kind in _VIEWS:
        return Contents(f"{kind.__name__}(", list(value), ")")
    if kind is ContextVar:  # a new thread gets its default
        return Contents("ContextVar(", [value.name, _value_of(value), Context().run(_value_of, value)], ")")
    if kind in weakref.ProxyTypes:  # as a task's `task_group` is
        return Contents("weakref(", [value.__repr__.__self__], ")")
    if issubclass(kind, weakref.ref):
        return Contents("weakref(", [value()], ")")
    return None


def patches_of(kind: type) -> dict[str, Any]:
    """The user's functions that were put into a library's class, and not those that a library has generated."""
    members = (pair for base in kind.__mro__[::-1] for pair in vars(base).items())
    return {name: value for name, value in members if is_user_function(value) and not is_generated_by_a_library(value)}


def _value_of(variable: ContextVar[Any]) -> list[Any]:
    with suppress(LookupError):
        return [variable.get()]
    return []


def _class(value: Any, kind: type) -> Contents:
    doubts = [renders_mark(getattr(value, "template_ext", None) or ())] if is_notifier_class(value) else []
    if is_from_library(value):
        doubts += ["looks up code with ImportString"] if value.__name__ == "ImportString" else []
        patches = patches_of(value)
        return record(name_of(value), patches, doubts) if patches else Contents(name_of(value), doubts=doubts)
    bases = tuple(base.__bases__[-1] if base.__module__ == _DROP_IN else base for base in value.__bases__)
    fields = {**behaviour(vars(value)), "its bases": bases, "its type": kind}
    if issubclass(value, BaseOperator):  # as on `template_fields`; Airflow reads none of a subclass's
        fields.pop("__annotations__", None)
    else:
        fields.update(named_by_hints(value))
    if defaults := getattr(value, "__struct_defaults__", None):  # msgspec keeps them outside the class's dictionary
        fields["its defaults"] = [getattr(default, "factory", default) for default in defaults]
    if config := getattr(value, "__struct_config__", None):
        options = {name: getattr(config, name) for name in dir(config) if not name.startswith("_")}
        fields["its options"] = [options, value.__struct_encode_fields__]
    if hasattr(value, "serialize"):  # Airflow finds a trigger or a timetable again by its import path
        fields["its module"] = value.__module__
    if "_abc_impl" in vars(value) and (registered := _get_dump(value)[0]):
        fields["its virtual subclasses"] = registered
    if "__schema_cache__" in vars(value):  # Pydantic 1
        fields["its description"] = value.__doc__
    if "__pydantic_core_schema__" in vars(value):
        fields["its descriptions"] = _descriptions_in(value)
        fields["its hints of results"] = _hints_of_results(value)
        if type(schema := value.__pydantic_core_schema__) is dict:
            fields["its schema"] = without_addresses(schema)  # a hint may name a variable that is gone, or set anew
    marks = [identity_of(value.__name__, value), *reflection_marks(value)]
    if any(base.__name__ == "BaseTrigger" for base in value.__mro__):  # the triggerer imports it
        marks += marks_of_a_fresh_import([value.__module__])
    return record(f"class {value.__name__}", fields, [*doubts, *marks])


def _hints_of_results(model: type) -> list[Any]:
    members = (member.__func__ if type(member) in _WRAPPED else member for member in vars(model).values())
    return list(map(hint_of_result, filter(is_user_function, members)))


def _descriptions_in(model: Any) -> list[str | None]:
    """Pydantic puts the docstrings of a model, and of its fields' enums and dataclasses, into its JSON schema."""
    parts, seen = [model, vars(model)["__pydantic_core_schema__"]], set()
    for part in parts:
        if type(part) in (dict, list, tuple) and id(part) not in seen:
            seen.add(id(part))
            parts += part.values() if type(part) is dict else part
    return [part.__doc__ for part in parts if isinstance(part, type) and not is_from_library(part)]


def _library_function(function: Any) -> Contents:
    doubts = [f"looks up code with {function.__name__}"] if looks_up_by_name(function) else []
    doubts += [f"{REFLECTION} __dict__"] if function is vars else []  # as a macro, it stands in no code
    return Contents(name_of(function), doubts=doubts)


def _function(function: types.FunctionType) -> Contents:
    code = function.__code__
    if not is_user_function(function) and is_from_library(function):
        return _library_function(function)
    held = {
        "its defaults": function.__defaults__,
        "its keyword defaults": function.__kwdefaults__,
        "its attributes": behaviour(vars(function)),
    }
    fields = {**cell_values(function), **{name: value for name, value in held.items() if value}}
    if is_user_function(function):
        values, doubts = reads_of(function)
        fields = {**fields, **values, "its code": code}
        return record(f"function {function.__name__}", fields, [*doubts, RUNS_OWN_CODE, *reflection_marks(function)])
    # A library made it around the user's values, as a decorator does, and may act on the annotations.
    place = f"{function.__globals__.get('__name__')}.{code.co_name}:{code.co_firstlineno}"
    if (
        place.startswith("airflow.")
        and function.__name__ in ("__init__", "execute")
        and "__wrapped__" in vars(function)
    ):
        return record(f"function {place}", {"its attributes": held["its attributes"]})  # an operator's, without hints
    hints = named_by_hints(function) if is_user_function(inspect.unwrap(function)) else {}
    return record(f"function {place}", {**fields, **hints, "its annotations": function.__annotations__})
