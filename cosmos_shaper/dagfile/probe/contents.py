"""What one value holds, a single level deep. An installed library is the same for both files, so a name says it all."""

from __future__ import annotations

import copyreg
import gc
import inspect
import logging
import pkgutil
import re
import struct
import sys
import threading
import types
import weakref
from _abc import _get_dump  # type: ignore[import-not-found]
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import Context, ContextVar
from datetime import date, datetime, time, timedelta, tzinfo
from enum import Enum
from functools import lru_cache
from operator import add
from pathlib import PurePath
from typing import Any, NamedTuple

from cosmos_shaper.dagfile.probe.namesakes import identity_of
from cosmos_shaper.dagfile.probe.origins import (
    CACHED_FUNCTION,
    cosmos_s_fields,
    is_from_library,
    is_generated_by_a_library,
    is_user_function,
    is_user_module,
)
from cosmos_shaper.dagfile.probe.reads import cell_values, looks_up_by_name, named_by_hints, reads_of
from cosmos_shaper.dagfile.probe.reflection import reflection_marks
from cosmos_shaper.runtime.bytecode import instructions_of
from cosmos_shaper.runtime.compat import DAG, DAGNode, TaskGroup
from cosmos_shaper.runtime.templates import is_notifier_class

# Not a doubt in itself: with this and its extensions, a notifier asks for its template files to be compared.
RENDERS = "renders"
# Nor is this: it is named only where the DAG's tasks or edges have changed.
READS_TASKS = "reads its DAG's tasks"
HOLDS_A_TASK = "holds a task"
# Airflow's classes that keep only the name of the code that they run, and the field for it.
_IMPORT_PATHS = {"AsyncCallback": "path", "SyncCallback": "path", "StartTriggerArgs": "trigger_cls"}
_DROP_IN = "cosmos_shaper.runtime.drop_in"  # each class there stands for its last base, which is Cosmos's
_POINTER = struct.calcsize("P")
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
# Where a definition stands in its file, and what Python, Airflow or Pydantic work out from the rest of it.
_NOT_BEHAVIOUR = frozenset(
    {
        *("__doc__", "__module__", "__qualname__", "__firstlineno__", "__dict__", "__weakref__", "__slotnames__"),
        *("__builtins__", "__spec__", "__loader__", "__cached__", "__warningregistry__", "_abc_impl"),
        *("_BaseOperator__serialized_fields", "__pydantic_parent_namespace__", "__pydantic_core_schema__"),
        *("__pydantic_validator__", "__pydantic_serializer__"),
    }
)
# Pydantic's: a class's address, and the whole module in which it has looked up hints.
_OF_PYDANTIC = ("cls_ref", "ns_resolver")
_PLACE_OF_A_GROUP = frozenset(
    {
        *("dag", "children", "parent_group", "task_group", "used_group_ids"),
        *("upstream_group_ids", "downstream_group_ids", "upstream_task_ids", "downstream_task_ids"),
    }
)


class Contents(NamedTuple):
    opening: str
    members: Sequence[Any] = ()
    closing: str = ""
    labels: Sequence[str] | None = None
    is_unordered: bool = False
    doubts: Sequence[str] = ()
    dag: Any = None  # the DAG with which it is compared, if only its id stands here
    is_marker: bool = False

    def text(self, members: list[str]) -> str:
        if self.labels:
            members = list(map(add, self.labels, members))
        return self.opening + ", ".join(sorted(members) if self.is_unordered else members) + self.closing


def contents_of(value: Any) -> Contents:
    kind = type(value)
    if kind is dict:
        if all(type(key) is str for key in value):
            return Contents("{", list(value.values()), "}", [f"{key!r}: " for key in value])
        return Contents("{", list(value.items()), "}")
    if kind is list:
        return Contents("[", value, "]")
    if kind is tuple:
        return Contents("(", value, ")")
    if kind in (set, frozenset):
        return Contents(f"{kind.__name__}(", list(value), ")", is_unordered=True)
    try:
        return _definition(value, kind) or _by_name(value, kind) or _instance(value, kind)
    except Exception:  # it has no reduce protocol, or the user's code behind that raised
        return Contents(f"<{kind.__name__}>", doubts=[f"holds a {_name_of(kind)}, whose state cannot be read"])


def fields_of(owner: Any) -> dict[str, Any]:
    """Read directly, since `__getstate__` and `__getattr__` may hide some."""
    fields = {}
    kind: type = type(owner)
    for slot in _slots_of(kind):
        with suppress(AttributeError):
            fields[slot.__name__] = slot.__get__(owner)
    with suppress(AttributeError):
        fields.update(object.__getattribute__(owner, "__dict__"))
    return fields


def is_marker(value: Any) -> bool:
    kind = type(value)
    return kind is object or not (is_from_library(kind) or _has_native_state(kind) or fields_of(value))


def renders_mark(extensions: Sequence[str]) -> str:
    return " ".join([RENDERS, *extensions])


def is_logger(kind: type) -> bool:
    return issubclass(kind, logging.Logger) or (
        str(kind.__module__).startswith("structlog.") and "Logger" in kind.__name__
    )


def patches_of(kind: type) -> dict[str, Any]:
    """The user's functions that were put into a library's class, and not those that a library has generated."""
    members = (pair for base in kind.__mro__[::-1] for pair in vars(base).items())
    return {name: value for name, value in members if is_user_function(value) and not is_generated_by_a_library(value)}


def _record(name: str, fields: Mapping[str, Any], doubts: Sequence[str] = ()) -> Contents:
    names = sorted(fields, key=str)
    return Contents(f"{name}(", [fields[key] for key in names], ")", [f"{key}=" for key in names], doubts=doubts)


def _name_of(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__qualname__}"


def _behaviour(attributes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in attributes.items() if name not in _NOT_BEHAVIOUR}
    if not kept.get("__annotations__", True):  # looking at them makes an empty one
        del kept["__annotations__"]
    return kept


def _with_order(fields: dict[str, Any]) -> dict[str, Any]:
    """`vars` gives them in the order in which they were set. A submodule is set when it is first imported."""
    names = [name for name, field in fields.items() if type(field) is not types.ModuleType]
    return {**fields, "its order": names} if len(names) > 1 else fields


def _definition(value: Any, kind: type) -> Contents | None:
    """Code, and the parts of the language that hold it and have no reduce protocol."""
    if kind is types.FunctionType:
        return _function(value)
    if kind is types.CodeType:
        return Contents("code(", instructions_of(value), ")")
    if issubclass(kind, type):
        return _class(value, kind)
    if issubclass(kind, types.ModuleType):
        fields = _with_order(_behaviour(vars(value))) if is_user_module(value) else {}
        return _record(f"module {value.__name__}", fields)
    if kind is types.BuiltinFunctionType and isinstance(value.__self__, (types.ModuleType, type(None))):
        return _library_function(value)
    if kind is types.MethodType:
        return Contents("method(", [value.__self__, value.__func__], ")")
    if issubclass(kind, property):
        return Contents("property(", [kind, value.fget, value.fset, value.fdel, _behaviour(fields_of(value))], ")")
    if issubclass(kind, (staticmethod, classmethod)):
        return Contents("method(", [kind, value.__func__], ")")
    if kind is types.GetSetDescriptorType:
        return Contents(repr(value))
    if kind is types.MappingProxyType:
        return Contents("mappingproxy(", [dict(value)], ")")
    if kind in _VIEWS:
        return Contents(f"{kind.__name__}(", list(value), ")")
    if kind is ContextVar:  # a new thread gets its default
        return Contents("ContextVar(", [value.name, _value_of(value), Context().run(_value_of, value)], ")")
    if issubclass(kind, weakref.ref):
        return Contents("weakref(", [value()], ")")
    return None


def _value_of(variable: ContextVar[Any]) -> list[Any]:
    with suppress(LookupError):
        return [variable.get()]
    return []


def _class(value: Any, kind: type) -> Contents:
    doubts = [renders_mark(getattr(value, "template_ext", ()))] if is_notifier_class(value) else []
    if is_from_library(value):
        doubts += ["looks up code with ImportString"] if value.__name__ == "ImportString" else []
        patches = patches_of(value)
        return _record(_name_of(value), patches, doubts) if patches else Contents(_name_of(value), doubts=doubts)
    bases = tuple(base.__bases__[-1] if base.__module__ == _DROP_IN else base for base in value.__bases__)
    fields = {**_behaviour(vars(value)), **named_by_hints(value), "its bases": bases, "its type": kind}
    if defaults := getattr(value, "__struct_defaults__", None):  # msgspec keeps them outside the class's dictionary
        fields["its defaults"] = [getattr(default, "factory", default) for default in defaults]
    if config := getattr(value, "__struct_config__", None):
        options = {name: getattr(config, name) for name in dir(config) if not name.startswith("_")}
        fields["its options"] = [options, value.__struct_encode_fields__]
    if hasattr(value, "serialize"):  # Airflow finds a trigger or a timetable again by its import path
        fields["its module"] = value.__module__
    if "_abc_impl" in vars(value) and (registered := _get_dump(value)[0]):
        fields["its virtual subclasses"] = registered
    if "__pydantic_core_schema__" in vars(value):
        fields["its descriptions"] = _descriptions_in(value)
        methods = filter(is_user_function, vars(value).values())  # a serializer's says how its result is written
        fields["its hints of results"] = [method.__annotations__.get("return") for method in methods]
    marks = [identity_of(value.__name__, value), *reflection_marks(value)]
    return _record(f"class {value.__name__}", fields, [*doubts, *marks])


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
    return Contents(_name_of(function), doubts=doubts)


def _function(function: types.FunctionType) -> Contents:
    code = function.__code__
    if not is_user_function(function) and is_from_library(function):
        return _library_function(function)
    held = {
        "its defaults": function.__defaults__,
        "its keyword defaults": function.__kwdefaults__,
        "its attributes": _behaviour(vars(function)),
    }
    fields = {**cell_values(function), **{name: value for name, value in held.items() if value}}
    if is_user_function(function):
        values, doubts = reads_of(function)
        fields = {**fields, **values, "its code": code}
        if aliases := _aliases(fields):
            fields["its names for one object"] = aliases
        return _record(f"function {function.__name__}", fields, [*doubts, *reflection_marks(function)])
    # A library made it around the user's values, as a decorator does, and may act on the annotations.
    place = f"{function.__globals__.get('__name__')}.{code.co_name}:{code.co_firstlineno}"
    if (
        place.startswith("airflow.")
        and function.__name__ in ("__init__", "execute")
        and "__wrapped__" in vars(function)
    ):
        return _record(f"function {place}", {"its attributes": held["its attributes"]})  # an operator's, without hints
    hints = named_by_hints(function) if is_user_function(inspect.unwrap(function)) else {}
    return _record(f"function {place}", {**fields, **hints, "its annotations": function.__annotations__})


def _aliases(values: Mapping[str, Any]) -> list[list[str]]:
    """A change through one of these shows through the others."""
    names: dict[int, list[str]] = {}
    for name in sorted(values):
        if type(values[name]) in (list, dict, set):
            names.setdefault(id(values[name]), []).append(name)
    return [same for same in names.values() if len(same) > 1]


def _by_name(value: Any, kind: type) -> Contents | None:
    """What is compared in its own place, and a library's values whose fields hold caches."""
    if issubclass(kind, DAG):
        return Contents(f"<DAG {value.dag_id}>", dag=value)
    if issubclass(kind, TaskGroup):
        return _group(value, kind)
    if issubclass(kind, DAGNode) and value.has_dag():
        return Contents(f"<{value.node_id} of {value.dag_id}>", doubts=[HOLDS_A_TASK], dag=value.dag)
    if str(kind.__module__).startswith("cosmos_shaper.dagfile."):  # a hook among the DAG file's globals
        return Contents("<the probe>")
    if not is_from_library(kind):
        return _library_global(value, kind)
    if issubclass(kind, logging.Logger):
        is_listed = value in (logging.root, logging.root.manager.loggerDict.get(value.name))  # those are compared apart
        return Contents(
            f"<logger {value.name} ", [] if is_listed else [value.level, value.handlers, value.filters], ">"
        )
    if is_logger(kind):  # structlog's
        return Contents("<logger ", _given_to_structlog(fields_of(value)), ">")
    if issubclass(kind, (datetime, time)):
        fold = " repeated" if value.fold and value.utcoffset() is None else ""
        return Contents(f"{kind.__name__}({value.isoformat()}{fold}, ", [value.tzinfo], ")")
    if issubclass(kind, timedelta) and hasattr(kind, "start"):  # pendulum's, whose text lacks the time zone
        return Contents(f"{kind.__name__}(", [value.start, value.end, repr(value)], ")")
    if kind.__module__ == "rpds":  # jsonschema's containers
        members = value.items() if hasattr(kind, "items") else value
        return Contents(f"{kind.__name__}(", list(members), ")", is_unordered="Hash" in kind.__name__)
    if issubclass(kind, (date, timedelta, tzinfo, Enum)) and not re.search(r" at 0x|\(\.\.\.\)", repr(value)):
        return Contents(repr(value))
    if issubclass(kind, PurePath) or hasattr(kind, "storage_options"):
        options = dict(getattr(value, "storage_options", {}))
        return Contents(f"{kind.__name__}(", [str(value), options] if options else [str(value)], ")")
    return _library_global(value, kind)


def _given_to_structlog(fields: dict[str, Any]) -> list[Any]:
    """Once a logger is bound, it also holds the processors of Airflow's own setup."""
    if "_initial_values" in fields:
        return [fields.get(name) for name in ("_initial_values", "_processors", "_wrapper_class")]
    return [fields.get("_context"), *filter(is_user_function, fields.get("_processors") or ())]


def _library_global(value: Any, kind: type) -> Contents | None:
    """Such as `os.environ`, or Airflow's `Session`."""
    home = sys.modules.get(kind.__module__)
    for module in (kind.__module__, "sys", "airflow.settings") if home and not is_user_module(home) else ():
        if name := _globals_of(module).get(id(value)):
            return Contents(f"{module}.{name[0]}")
    return None


def _group(group: Any, kind: type) -> Contents:
    """Without its tasks. A subclass may hold settings and methods that they use."""
    left_out = _PLACE_OF_A_GROUP | cosmos_s_fields(kind)
    fields = {name: field for name, field in fields_of(group).items() if name not in left_out}
    own_classes = [base for base in kind.__mro__ if not is_from_library(base)]
    doubts = [READS_TASKS]  # a loop over it needs no word by which it would show
    return _record(f"group {group.node_id}", {**fields, "its classes": own_classes}, doubts)


def _instance(value: Any, kind: type) -> Contents:
    fields = _behaviour(fields_of(value))
    if is_from_library(kind) and not kind.__name__.endswith("Namespace"):
        fields = {name: field for name, field in fields.items() if not (_is_idle(field) or name in _OF_PYDANTIC)}
    else:
        fields = _with_order(fields)
    if issubclass(kind, logging.Handler):
        fields.pop("lock", None)
    if kind is CACHED_FUNCTION and (results := _changeable_results(value)):
        fields["its cached results"] = results
    if kind.__module__.startswith("airflow.") and (path := fields.get(_IMPORT_PATHS.get(kind.__name__, ""))):
        fields["its code"] = pkgutil.resolve_name(path)
    if kind.__module__ == "pydantic.functional_serializers" and is_user_function(function := fields.get("func")):
        fields["its hint of a result"] = getattr(function, "__annotations__", {}).get("return")
    if _has_native_state(kind):
        if any(is_user_function(getattr(kind, name)) for name in ("__reduce__", "__reduce_ex__")):
            raise TypeError("its own reduce may leave state out")
        fields["its state"] = _reduced(value, kind)
    return _record(kind.__name__, {**fields, "its class": kind})._replace(is_marker=not fields and is_marker(value))


def _changeable_results(function: Any) -> list[Any]:
    """What a `functools` cache holds that the file may have changed since, or that no argument accounts for."""
    held = [part for part in gc.get_referents(function) if part is not vars(function)]
    cache = [part for part in held if type(part) is dict][-1]
    results = cache.values() if function.cache_info().maxsize is None else (part for part in held if part is not cache)
    if is_user_function(function.__wrapped__) and not inspect.signature(function).parameters:
        return [result for result in results if type(result) not in (type, types.FunctionType, object)]
    return list(filter(_may_change, results))


def _may_change(value: Any) -> bool:
    kind: Any = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return any(map(_may_change, value))
    if value is None or kind is object or issubclass(kind, (type, types.FunctionType)):  # also the cache's own parts
        return False
    return kind.__hash__ in (None, object.__hash__) or not is_from_library(kind)


def _is_idle(field: Any) -> bool:
    """What a library keeps for threads that are yet to run."""
    return type(field) in _LOCKS or (type(field) is threading.local and not vars(field))


def _reduced(value: Any, kind: type) -> Any:
    reduce = copyreg.dispatch_table.get(kind)
    reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        if "__wrapped__" not in fields_of(value) and not is_from_library(kind):
            raise TypeError("it gives only a name")
        return reduced
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if type(state) is dict and state.keys() == fields_of(value).keys():
        state = None
    return [make, arguments, state, list(items or ()), list(pairs or ())]


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def _slots_of(kind: type) -> list[Any]:
    with_slots = (base for base in kind.__mro__ if "__slots__" in vars(base))
    return [slot for base in with_slots for slot in vars(base).values() if type(slot) is types.MemberDescriptorType]


def _has_native_state(kind: type) -> bool:
    """Whether an instance is larger than its Python fields, which is how `pickle` tells."""
    pointers = len(_slots_of(kind)) + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return bool(kind.__itemsize__) or kind.__basicsize__ > object.__basicsize__ + pointers * _POINTER


@lru_cache(maxsize=None)  # noqa: UP033
def _globals_of(module: str) -> dict[int, tuple[str, Any]]:
    return {id(value): (name, value) for name, value in getattr(sys.modules.get(module), "__dict__", {}).items()}
