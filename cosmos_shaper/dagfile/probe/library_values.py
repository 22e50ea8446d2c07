"""Libraries' objects whose fields would mislead: they hold caches, or they leave out what the object does."""

from __future__ import annotations

import gc
import inspect
import logging
import re
import sys
import threading
import types
import weakref
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from typing import Any, ForwardRef

from cosmos_shaper.dagfile.probe.fields import Contents, fields_of, is_hashed_by_value, name_of, without_addresses
from cosmos_shaper.dagfile.probe.named_code import with_named_code
from cosmos_shaper.dagfile.probe.origins import CACHED_FUNCTION, is_from_library, is_user_function, is_user_module
from cosmos_shaper.dagfile.probe.reads import hint_of_result, named_by_a_reference, named_by_hints

# Airflow's classes that keep only the name of the code that they run, and the field for it.
_IMPORT_PATHS = {
    "AsyncCallback": "path",
    "SyncCallback": "path",
    "StartTriggerArgs": "trigger_cls",
    "RetryRule": "exception",
}
_OF_A_LOGGER = frozenset({"manager", *vars(logging.Logger(""))})
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
# Pydantic's: a class's address, and the whole module in which it has looked up hints.
_OF_PYDANTIC = ("cls_ref", "ns_resolver")


def library_value(value: Any, kind: type) -> Contents | None:
    """None, if its fields tell."""
    if not is_from_library(kind):
        return _library_global(value, kind)
    if issubclass(kind, logging.Logger):
        is_listed = value in (logging.root, logging.root.manager.loggerDict.get(value.name))  # those are compared apart
        held = [] if is_listed else [value.level, value.handlers, value.filters, value.disabled, value.propagate]
        added = {name: field for name, field in vars(value).items() if name not in _OF_A_LOGGER and name[0] != "_"}
        return Contents(f"<logger {value.name} ", [*held, added] if added else held, ">")
    if is_logger(kind):  # structlog's
        return Contents("<logger ", _given_to_structlog(fields_of(value)), ">")
    if issubclass(kind, (datetime, time)):
        fold = " repeated" if value.fold and value.utcoffset() is None else ""
        unit = getattr(value, "unit", "")  # pandas's
        return Contents(f"{kind.__name__}({value.isoformat()}{fold}{unit}, ", [value.tzinfo], ")")
    if issubclass(kind, timedelta) and hasattr(kind, "unit"):  # pandas's
        return Contents(f"{value!r} in {value.unit}")
    if issubclass(kind, timedelta) and hasattr(kind, "start"):  # pendulum's, whose text lacks the time zone
        return Contents(f"{kind.__name__}(", [value.start, value.end, repr(value)], ")")
    if issubclass(kind, timedelta) and (given := getattr(value, "_signature", None)):  # a day may have 23 hours
        return Contents(f"{value!r}, of which {given['weeks'] * 7 + given['days']} days by the calendar")
    if name_of(kind) == "sqlalchemy.orm.state.InstanceState":  # it leads to every table; the row holds its own values
        doubts = ["holds a row that reads its values from the database"] if value.expired_attributes else []
        return Contents("<a row's state ", [value.identity, value.detached], ">", doubts=doubts)
    if name_of(kind) == "pydantic_core._pydantic_core.SchemaValidator":  # what Pydantic has made of the hints
        return Contents("SchemaValidator(", [without_addresses(value.__reduce__()[1][0])], ")")
    if kind.__module__.startswith("pandas.") and kind.__name__.endswith(("BlockValuesRefs", "HashTable")):
        return Contents("<pandas's bookkeeping>")
    if kind.__name__ == "_GeneratorContextManager" and "func" in vars(value):  # not entered, so its generator is new
        return Contents("contextmanager(", [value.func, value.args, value.kwds, _start_of(value.gen)], ")")
    if kind.__module__ == "rpds":  # jsonschema's containers
        members = value.items() if hasattr(kind, "items") else value
        return Contents(f"{kind.__name__}(", list(members), ")", is_unordered="Hash" in kind.__name__)
    if kind.__name__ == "tzstr":  # dateutil's, whose text does not say which way its offset counts
        return Contents(f"{value!r} at {value.utcoffset(datetime(2025, 1, 1))}")
    if issubclass(kind, (date, timedelta, tzinfo, Enum)) and not re.search(r" at 0x|\(\.\.\.\)", repr(value)):
        return Contents(repr(value))
    if issubclass(kind, PurePath) or hasattr(kind, "storage_options"):
        options = dict(getattr(value, "storage_options", {}))
        return Contents(f"{kind.__name__}(", [str(value), options] if options else [str(value)], ")")
    return _library_global(value, kind)


def _start_of(generator: Any) -> Any:
    """One that has begun is left as it is, to be named as not compared."""
    is_new = inspect.isgenerator(generator) and inspect.getgeneratorstate(generator) == inspect.GEN_CREATED
    return [generator.gi_code, inspect.getgeneratorlocals(generator)] if is_new else generator


def is_logger(kind: type) -> bool:
    return issubclass(kind, logging.Logger) or (
        str(kind.__module__).startswith("structlog.") and "Logger" in kind.__name__
    )


def without_bookkeeping(fields: dict[str, Any]) -> dict[str, Any]:
    if "core_schema" in fields:  # a TypeAdapter, which makes the other two from it
        fields = {**fields, "core_schema": without_addresses(fields["core_schema"]), "validator": 0, "serializer": 0}
    return {name: field for name, field in fields.items() if not (_is_idle(field) or name in _OF_PYDANTIC)}


def held_out_of_sight(value: Any, kind: type, fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if kind is CACHED_FUNCTION and (results := _changeable_results(value)):
        yield "its cached results", results
    for base in kind.__mro__:
        if base.__name__ in _IMPORT_PATHS and base.__module__.startswith("airflow."):
            given = fields.get(_IMPORT_PATHS[base.__name__])
            yield "its code", with_named_code(given, is_imported_apart=base.__name__ != "RetryRule")
    if (kind is ForwardRef or name_of(kind) == "types.GenericAlias") and (named := named_by_a_reference(value)):
        yield "what it names", named
    if kind is weakref.finalize:
        yield "its call", value.peek()
    if hasattr(kind, "__factory__"):  # a lazy proxy, which reduces to the result that it has here
        yield "its factory", value.__factory__
    if kind.__module__ == "pydantic.functional_serializers" and is_user_function(function := fields.get("func")):
        yield "its hint of a result", hint_of_result(function)
    if kind.__name__ == "ValidateCallWrapper" and is_user_function(function := fields.get("schema_type")):
        yield "its validator", getattr(value, "__pydantic_validator__", None)
        yield "its hints", named_by_hints(function, outer_locals=value.ns_resolver.types_namespace.locals)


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


@lru_cache(maxsize=None)  # noqa: UP033
def _globals_of(module: str) -> dict[int, tuple[str, Any]]:
    return {id(value): (name, value) for name, value in getattr(sys.modules.get(module), "__dict__", {}).items()}


def _changeable_results(function: Any) -> list[Any]:
    """What a `functools` cache holds that the file may have changed since, or that no argument accounts for."""
    held = [part for part in gc.get_referents(function) if part is not vars(function)]
    cache = [part for part in held if type(part) is dict][-1]
    results = cache.values() if function.cache_info().maxsize is None else (part for part in held if part is not cache)
    if is_user_function(function.__wrapped__) and not inspect.signature(function).parameters:
        return [result for result in results if type(result) not in (type, types.FunctionType, object)]
    return list(filter(_is_changeable_result, results))


def _is_changeable_result(value: Any) -> bool:
    kind: Any = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return any(map(_is_changeable_result, value))
    if value is None or kind is object or issubclass(kind, (type, types.FunctionType)):  # also the cache's own parts
        return False
    return not (is_hashed_by_value(kind) and is_from_library(kind))


def _is_idle(field: Any) -> bool:
    """What a library keeps for threads that are yet to run."""
    return type(field) in _LOCKS or (type(field) is threading.local and not vars(field))
