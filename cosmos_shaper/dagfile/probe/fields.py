"""An object's fields, and the form in which the walk is told what a value holds."""

from __future__ import annotations

import re
import struct
import types
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import add
from typing import Any, NamedTuple

LITERALS = frozenset({str, bytes, int, float, complex, bool, type(None)})
_POINTER = struct.calcsize("P")
# Where a definition stands in its file, and what Python, Airflow or Pydantic work out from the rest of it.
_NOT_BEHAVIOUR = frozenset(
    {
        *("__doc__", "__module__", "__qualname__", "__firstlineno__", "__dict__", "__weakref__", "__slotnames__"),
        *("__builtins__", "__spec__", "__loader__", "__cached__", "__warningregistry__", "_abc_impl"),
        *("_BaseOperator__serialized_fields", "__pydantic_parent_namespace__", "__pydantic_core_schema__"),
        *("__pydantic_validator__", "__pydantic_serializer__"),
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


def record(name: str, fields: Mapping[str, Any], doubts: Sequence[str] = ()) -> Contents:
    names = sorted(fields, key=str)
    return Contents(f"{name}(", [fields[key] for key in names], ")", [f"{key}=" for key in names], doubts=doubts)


def name_of(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__qualname__}"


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


def behaviour(attributes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in attributes.items() if name not in _NOT_BEHAVIOUR}
    if not kept.get("__annotations__", True):  # looking at them makes an empty one
        del kept["__annotations__"]
    return kept


def with_order(fields: dict[str, Any]) -> dict[str, Any]:
    """`vars` gives them in the order in which they were set. A submodule is set when it is first imported."""
    names = [name for name, field in fields.items() if type(field) is not types.ModuleType]
    return {**fields, "its order": names} if len(names) > 1 else fields


def is_hashed_by_value(kind: type) -> bool:
    """Read directly, since a `MagicMock` makes one more mock whenever it is asked."""
    method = next(vars(base)["__hash__"] for base in kind.__mro__ if "__hash__" in vars(base))
    return method is not None and method is not vars(object)["__hash__"]


def has_native_state(kind: type) -> bool:
    """Whether an instance is larger than its Python fields, which is how `pickle` tells."""
    pointers = len(_slots_of(kind)) + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return bool(kind.__itemsize__) or kind.__basicsize__ > object.__basicsize__ + pointers * _POINTER


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def _slots_of(kind: type) -> list[Any]:
    with_slots = (base for base in kind.__mro__ if "__slots__" in vars(base))
    return [slot for base in with_slots for slot in vars(base).values() if type(slot) is types.MemberDescriptorType]


def without_addresses(schema: Any, key: object = None) -> Any:
    """Pydantic's schema names each class with its module and its `id`."""
    if type(schema) is dict:
        return {name: without_addresses(part, name) for name, part in schema.items()}
    if type(schema) in (list, tuple):
        return type(schema)(map(without_addresses, schema))
    return re.sub(r":\d+|[\w<>]+\.", "", schema) if type(schema) is str and key in ("ref", "schema_ref") else schema
