"""Stand-ins for a DAG's dictionaries and id sets, which say when the DAG file is about to use one.

They extend neither `dict` nor `set`, because Python reads a subclass of those without calling its methods.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from cosmos_shaper.runtime.wiring.groups import GROUP_EDGES, TASK_EDGES, has_another_holder, is_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag

_OPERATIONS = (
    *("iter", "reversed", "len", "contains", "repr", "delitem", "setitem", "ne", "lt", "le", "gt", "ge"),
    *(f"{form}{operator}" for operator in ("and", "or", "sub", "xor") for form in ("", "r", "i")),
)


class Watched:
    """`before_use` gets the name of the method. Then the real container answers."""

    __slots__ = ("_before_use", "real")

    def __init__(self, real: Any, before_use: Callable[[str], None]) -> None:
        self.real = real
        self._before_use = before_use

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance
        return type(self.real)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.real, name)
        self._before_use(name)
        return method

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self._used("__eq__") == other)

    __hash__ = None  # type: ignore[assignment]

    def __deepcopy__(self, memo: dict[int, object]) -> object:
        return copy.deepcopy(self._used("__deepcopy__"), memo)

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return copy.copy, (self._used("__reduce_ex__"),)

    def report_to(self, before_use: Callable[[str], None]) -> None:
        """From now on, every use goes to this."""
        self._before_use = before_use

    def before_replacing(self) -> None:
        self._before_use("=")

    def _used(self, method: str) -> Any:
        self._before_use(method)
        return self.real


def _forwarding(name: str) -> Callable[..., object]:
    def forward(self: Watched, *arguments: object) -> object:
        real = self._used(name)
        others = [other._used(name) if isinstance(other, Watched) else other for other in arguments]
        return getattr(real, name)(*others) if hasattr(real, name) else NotImplemented

    return forward


for _name in _OPERATIONS:
    setattr(Watched, f"__{_name}__", _forwarding(f"__{_name}__"))


class WatchedDict(Watched, Mapping[str, Any]):  # a Mapping for `match`
    """A look-up of one key is told apart. `before_look_up` gets the key, and whether a miss would raise."""

    __slots__ = ("_before_look_up", "_store")
    keys, values, items = map(_forwarding, ("keys", "values", "items"))  # type: ignore[assignment]
    __iter__, __len__ = map(_forwarding, ("__iter__", "__len__"))  # type: ignore[assignment]

    def __init__(
        self,
        real: dict[str, Any],
        before_use: Callable[[str], None],
        before_look_up: Callable[[str, bool], None],
        store: Callable[[str, Any], None] | None = None,
    ) -> None:
        super().__init__(real, before_use)
        self._before_look_up = before_look_up
        self._store = store

    def report_to(self, before_use: Callable[[str], None]) -> None:
        super().report_to(before_use)
        self._before_look_up = lambda *_: before_use("get")

    def __contains__(self, key: object) -> bool:
        return key in self._asked_for(key, must_be_found=False)

    def __getitem__(self, key: str) -> Any:
        return self._asked_for(key, must_be_found=True)[key]

    def get(self, key: str, default: object = None) -> Any:
        return self._asked_for(key, must_be_found=False).get(key, default)

    def __setitem__(self, key: str, value: object) -> None:
        if self._store:
            self._store(key, value)
        else:
            self._used("__setitem__")[key] = value

    def _asked_for(self, key: object, *, must_be_found: bool) -> Any:
        if isinstance(key, str):
            self._before_look_up(key, must_be_found)
        return self.real


def has_kept_container(dag: Dag) -> bool:
    """A stand-in takes a container's place only in its owner, so nothing else may refer to it."""
    places: list[tuple[object, str]] = [(dag, "task_dict"), (dag, "edge_info")]
    places += [(task, name) for task in dag.task_dict.values() for name in TASK_EDGES]
    groups = [dag.task_group]
    for group in groups:
        groups += filter(is_group, group.children.values())
        places += [(group, name) for name in ("children", *GROUP_EDGES)]
    return any(has_another_holder(*place) for place in places) or has_another_holder(
        dag.task_group, "used_group_ids", owners=len(groups)
    )
