"""The objects that a group's tasks are made from, as they were when the DAG file made the group.

A copy would not do. An operator keeps some of them, and so sees later changes, and copies others, and so does not.
Only making it from the very objects, put back for a moment, gives both.
"""

from __future__ import annotations

import operator
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta, tzinfo
from enum import Enum
from functools import partial
from io import IOBase
from logging import Logger
from os import PathLike
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from cosmos import settings

from cosmos_shaper.runtime.compat import DAG, DAGNode, DependencyMixin
from cosmos_shaper.runtime.slicing.watched import Watched

_NOT_ENTERED = (
    *(str, bytes, int, float, type(None), date, timedelta, tzinfo, Enum, PathLike),
    *(type, FunctionType, ModuleType, Logger, DAG, DependencyMixin),
)
_PLAIN = frozenset({str, int, bool, type(None)})
_UNSET = object()


class Inputs:
    """A place is a dictionary, list, set or deque, or an object with the name of one of its attributes."""

    def __init__(self, values: Iterable[object], attributes: Iterable[tuple[object, str]]) -> None:
        self._places: dict[tuple[int, str], tuple[Any, str, tuple[object, ...]]] = {}
        self.hold_part_of_a_dag = self.hold_an_iterator = False
        self._keep(vars(settings), "")
        self.add(values, attributes)

    def add(self, values: Iterable[object], attributes: Iterable[tuple[object, str]]) -> None:
        pending = [*values, *(value for owner, name in attributes for value in self._keep(owner, name))]
        seen = set()
        while pending:
            value = pending.pop()
            if type(value) in _PLAIN:
                continue
            self.hold_part_of_a_dag |= not {DAG, DAGNode}.isdisjoint(type(value).__mro__)  # quicker than an ABC's check
            if not isinstance(value, _NOT_ENTERED) and id(value) not in seen:
                seen.add(id(value))
                pending += self._enter(value)

    @contextmanager
    def as_they_were(self) -> Iterator[None]:
        changed = []
        for owner, name, then in self._places.values():
            now = _read(owner, name)
            if len(now) != len(then) or not all(map(operator.is_, now, then)):
                changed.append((owner, name, now))
                _write(owner, name, then)
        try:
            yield
        finally:
            for owner, name, now in changed:
                _write(owner, name, now)

    def _enter(self, value: object) -> Iterator[object]:
        if isinstance(value, (dict, list, set, deque)):
            yield from self._keep(value, "")
        elif isinstance(value, (tuple, frozenset)):
            yield from value
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, MethodType):
            yield value.__self__
        else:
            self.hold_an_iterator |= hasattr(type(value), "__next__") and not isinstance(value, IOBase)
            yield getattr(value, "__dict__", None)
            for base in type(value).__mro__:
                if "__slots__" in vars(base):
                    for name, member in vars(base).items():
                        if isinstance(member, MemberDescriptorType):
                            yield from self._keep(value, name)

    def _keep(self, owner: object, name: str) -> tuple[object, ...]:
        contents = _read(owner, name)
        self._places.setdefault((id(owner), name), (owner, name, contents))  # the file may have changed it since
        return contents


def _read(owner: Any, name: str) -> tuple[object, ...]:
    if name:
        return (getattr(owner, name, _UNSET),)
    return (*owner, *owner.values()) if isinstance(owner, dict) else tuple(owner)


def _write(owner: Any, name: str, contents: tuple[object, ...]) -> None:
    if name and contents[0] is _UNSET:
        with suppress(AttributeError):
            object.__delattr__(owner, name)
    elif name:
        object.__setattr__(owner, name, contents[0])
    elif isinstance(owner, list):
        owner[:] = contents
    elif isinstance(owner, deque):
        owner.clear()
        owner.extend(contents)
    elif isinstance(owner, set):
        owner.clear()
        owner.update(contents)
    else:  # a subclass's own methods may count or merge, as those of `Counter` do
        owner = owner.real if issubclass(type(owner), Watched) else owner
        kind: Any = OrderedDict if isinstance(owner, OrderedDict) else dict
        half = len(contents) // 2
        kind.clear(owner)
        for key, value in zip(contents[:half], contents[half:], strict=True):
            kind.__setitem__(owner, key, value)
