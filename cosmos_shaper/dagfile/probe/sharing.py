"""Objects that one argument reaches by several ways. An equal copy has the same text, but misses each change."""

from __future__ import annotations

from collections import defaultdict
from datetime import tzinfo
from hashlib import sha256
from itertools import chain
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.contents import contents_of
from cosmos_shaper.dagfile.probe.fields import LITERALS, is_hashed_by_value
from cosmos_shaper.dagfile.probe.origins import is_from_library, is_user_function

_NEVER_CHANGED = (type, FunctionType, CodeType, MethodType, ModuleType, tzinfo)
_CONTAINERS = (list, dict, set)


class Sharing:
    """One graph for all arguments, since thousands may reach the same big table. Every key is an `id()`."""

    def __init__(self) -> None:
        self._values: dict[int, Any] = {}  # holding each keeps its id from being used again
        self._members: dict[int, list[int]] = {}
        self._changeable: set[int] = set()
        self._holders: dict[int, dict[str, list[int]]] = defaultdict(dict)  # by the place in them
        self._held_twice: set[int] = set()  # anywhere in the graph, and changeable
        self._objects_held_twice: set[int] = set()  # of those, all but plain containers
        self._everywhere: dict[int, tuple[set[int], str]] = {}  # all its holders, and its places in them
        self._found: dict[tuple[int, ...], dict[str, list[list[str]]]] = {}

    def within(self, value: Any, *, containers_too: bool) -> dict[str, list[list[str]]]:
        """For each class, a digest of the places that hold each of its shared objects."""
        # Airflow gives each of thousands of tasks a list of its own, around the same callback.
        key = (containers_too, *map(id, value if type(value) is list else [value]))
        if key not in self._found:
            self._add(value)
            self._found[key] = self._search(value, containers_too=containers_too)
        return self._found[key]

    def _search(self, value: Any, *, containers_too: bool) -> dict[str, list[list[str]]]:
        candidates = self._held_twice if containers_too else self._objects_held_twice
        reached = self._reached_from(id(value)) if candidates else set()
        found: dict[type, list[str]] = defaultdict(list)
        for key in candidates & reached:
            if key not in self._everywhere:
                holders = set(chain.from_iterable(self._holders[key].values()))
                self._everywhere[key] = holders, self._places_of(key, holders)
            holders, places = self._everywhere[key]
            if not holders <= reached:
                places = self._places_of(key, reached)
            if places:
                found[type(self._values[key])].append(places)
        return {f"an object of the class {kind.__name__}": [[_digest(shared)]] for kind, shared in found.items()}

    def _add(self, start: Any) -> None:
        pending, held_twice = [start], []
        for value in pending:
            if id(value) in self._values:
                continue
            members, may_change = _opened(value)
            self._values[id(value)], self._members[id(value)] = value, [id(member) for _, member in members]
            if may_change:
                self._changeable.add(id(value))
            for place, member in members:
                self._everywhere.pop(id(member), None)
                holders = self._holders[id(member)]
                holders.setdefault(place, []).append(id(value))
                if len(holders) > 1 or (len(holders[place]) > 1 and not _is_read_by_name(place)):
                    held_twice.append(member)
                pending.append(member)
        held_twice = [value for value in held_twice if id(value) in self._changeable]
        self._held_twice.update(map(id, held_twice))
        self._objects_held_twice.update(id(value) for value in held_twice if type(value) not in _CONTAINERS)

    def _reached_from(self, start: int) -> set[int]:
        reached, last = {start}, {start}
        while last := set(chain.from_iterable(map(self._members.__getitem__, last))) - reached:
            reached |= last
        return reached

    def _places_of(self, key: int, reached: set[int]) -> str:
        """Empty if there is only one."""
        places: list[str] = []
        for place, holders in sorted(self._holders[key].items()):
            count = sum(map(reached.__contains__, holders))
            places += [place] * (min(count, 1) if _is_read_by_name(place) else count)
        return repr(places) if len(places) > 1 else ""


def _digest(places: list[str]) -> str:
    return sha256("".join(sorted(places)).encode(errors="backslashreplace")).hexdigest()[:24]


def _is_read_by_name(place: str) -> bool:
    """The copies of one function, as a loop makes them, count once."""
    return place.startswith("function ") and "(closure " not in place


def _opened(value: Any) -> tuple[list[tuple[str, Any]], bool]:
    """Its members with their places, and whether it may change."""
    if type(value) is CellType:
        return [], True
    contents = contents_of(value)
    members = [
        (contents.opening + (contents.labels[index] if contents.labels else ""), member)
        for index, member in enumerate(contents.members)
        if type(member) not in LITERALS
    ]
    if is_user_function(value):
        members += ((f"a variable of {value.__name__}", cell) for cell in value.__closure__ or ())
    return members, (bool(contents.members) or type(value) in _CONTAINERS) and _is_changeable_class(type(value))


def _is_changeable_class(kind: Any) -> bool:
    if issubclass(kind, _NEVER_CHANGED) or getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return False
    return not (is_hashed_by_value(kind) and (is_from_library(kind) or issubclass(kind, tuple)))
