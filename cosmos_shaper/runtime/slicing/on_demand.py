"""Dictionaries of tasks that build what a DAG file asks them for."""

import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, TypeVar

_Item = TypeVar("_Item")

# Airflow's own bookkeeping, which wants to know only what is there.
_BOOKKEEPING = frozenset({"__eq__", "__hash__", "add", "add_task", "dag", "get_unique_task_id"})
_INSISTING = frozenset({"__missing__", "get_task"})


class OnDemand(dict[str, _Item]):
    """`fetch` is told whether a miss would raise; `before_listing`, which of Airflow's functions are asking."""

    def __init__(
        self, items: dict[str, _Item], fetch: Callable[[str, bool], None], before_listing: Callable[[set[str]], None]
    ) -> None:
        super().__init__(items)
        self._fetch = fetch
        self._before_listing = before_listing

    def __contains__(self, key: object) -> bool:
        if not super().__contains__(key) and isinstance(key, str) and not (callers := _callers()) & _BOOKKEEPING:
            self._fetch(key, bool(callers & _INSISTING))
        return super().__contains__(key)

    def __missing__(self, key: str) -> _Item:
        if key not in self:
            raise KeyError(key)
        return self[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        keys: Iterator[str] = iter(self._listed().keys())
        return keys

    def __len__(self) -> int:
        return len(self._listed().keys())

    def keys(self) -> Any:
        return self._listed().keys()

    def values(self) -> Any:
        return self._listed().values()

    def items(self) -> Any:
        return self._listed().items()

    def copy(self) -> dict[str, _Item]:
        return dict(self.items())

    def __or__(self, other: Any) -> Any:
        return {**self, **other}

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}

    def present(self) -> dict[str, _Item]:
        return dict(super().items())

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (), None, None, iter(super().items())

    def _listed(self) -> Any:
        if not (callers := _callers()) & _BOOKKEEPING:
            self._before_listing(callers)
        return super()


def _callers() -> set[str]:
    """The functions of Airflow's and ours between the DAG file's code and here."""
    names = set()
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(("airflow.", "cosmos_shaper.runtime.")):
        names.add(frame.f_code.co_name)
        frame = frame.f_back
    return names
