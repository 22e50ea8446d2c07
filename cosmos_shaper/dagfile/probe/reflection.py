"""Docstrings, hints, a definition's place and the order of its members count only to code that asks for them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from cosmos_shaper.dagfile.probe.marks import REFLECTION
from cosmos_shaper.runtime.bytecode import with_nested

_READERS = {
    "__dict__": {"__dict__", "vars"},
    "__module__": {"__module__"},
    "__qualname__": {"__qualname__"},
    "__doc__": {"__doc__", "getdoc", "json_schema"},
    "__annotations__": {
        *("__annotations__", "get_type_hints", "get_annotations", "annotation", "return_annotation"),
        *("TypeAdapter", "validate_call", "getfullargspec", "PlainSerializer", "WrapSerializer"),
    },
}


def attributes_read(attributes: set[str], words: set[str]) -> list[str]:
    """A global `__doc__` is only the module's."""
    if "signature" in words and not attributes & {"parameters", "bind", "bind_partial"}:  # it may be printed
        words = words | {"annotation"}
    return [name for name, readers in _READERS.items() if attributes & readers or words & readers - {name}]


def reflection_marks(definition: Any) -> Iterator[str]:
    shown = {name: getattr(definition, name) for name in ("__doc__", "__module__", "__qualname__")}
    if isinstance(definition, type):
        shown["__dict__"] = [name for name in vars(definition) if name[:2] != "__"]
    else:
        shown["__annotations__"] = definition.__annotations__
        # The first constant of a function inside it is that one's docstring.
        if inner := [code.co_consts[:1] for code in with_nested(definition.__code__)[1:]]:
            shown["__doc__"] = [definition.__doc__, *(first for first in inner if type(next(iter(first), None)) is str)]
    for attribute, value in shown.items():
        if value:
            yield f"{REFLECTION} {attribute} {definition.__name__} {re.sub(' at 0x[0-9a-f]+', '', repr(value))}"


def reflected_among(marks: Collection[str]) -> list[str]:
    """What the readers among these can see of the definitions among them."""
    readers = tuple(f"{reader} " for name in _READERS if (reader := f"{REFLECTION} {name}") in marks)
    return sorted(mark.partition(" ")[2] for mark in marks if mark.startswith(readers)) if readers else []
