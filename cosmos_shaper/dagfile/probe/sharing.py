"""Objects that one argument reaches by several ways. An equal copy has the same text, but misses each change."""

from __future__ import annotations

from datetime import tzinfo
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from cosmos_shaper.dagfile.probe.contents import contents_of
from cosmos_shaper.dagfile.probe.fields import LITERALS
from cosmos_shaper.dagfile.probe.origins import is_from_library, is_user_function

_NEVER_CHANGED = (type, FunctionType, CodeType, MethodType, ModuleType, tzinfo)
_CONTAINERS = (list, dict, set)


class _Opened(NamedTuple):
    value: Any  # holding it keeps its id from being used again
    may_change: bool
    members: list[tuple[str, Any]]  # each with its place


class Sharing:
    def __init__(self) -> None:
        self._known: dict[int, _Opened] = {}
        self._found: dict[tuple[int, ...], dict[str, list[list[str]]]] = {}

    def within(self, value: Any) -> dict[str, list[list[str]]]:
        """For each class, the places that hold each of its shared objects."""
        # Airflow gives each of thousands of tasks a list of its own, around the same callback.
        key = tuple(map(id, value)) if type(value) is list else (id(value),)
        if key not in self._found:
            self._found[key] = self._search(value)
        return self._found[key]

    def _search(self, start: Any) -> dict[str, list[list[str]]]:
        places: dict[int, list[str]] = {id(start): []}
        values = [start]
        for value in values:
            for place, member in self._opened(value).members:
                if id(member) not in places:
                    places[id(member)] = []
                    values.append(member)
                is_read_by_a_copy = type(value) is FunctionType and place in places[id(member)]  # of one function
                if type(member) is CellType or not is_read_by_a_copy:
                    places[id(member)].append(place)
        found: dict[str, list[list[str]]] = {}
        for value in values:
            if len(places[id(value)]) > 1 and self._opened(value).may_change:
                found.setdefault(f"an object of the class {type(value).__name__}", []).append(sorted(places[id(value)]))
        return {name: sorted(shared) for name, shared in found.items()}

    def _opened(self, value: Any) -> _Opened:
        if id(value) not in self._known:
            self._known[id(value)] = _Opened(value, True, []) if type(value) is CellType else _open(value)
        return self._known[id(value)]


def _open(value: Any) -> _Opened:
    contents = contents_of(value)
    members = [
        (contents.opening + (contents.labels[index] if contents.labels else ""), member)
        for index, member in enumerate(contents.members)
        if type(member) not in LITERALS
    ]
    if is_user_function(value):
        members += ((f"function {value.__name__}'s variable", cell) for cell in value.__closure__ or ())
    has_state = bool(contents.members) or type(value) in _CONTAINERS
    return _Opened(value, has_state and _may_change(type(value)), members)


def _may_change(kind: Any) -> bool:
    if issubclass(kind, _NEVER_CHANGED):
        return False
    return kind.__hash__ in (None, object.__hash__) or not (is_from_library(kind) or issubclass(kind, tuple))
