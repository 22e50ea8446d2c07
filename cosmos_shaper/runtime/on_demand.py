"""Dictionaries of tasks that build what a DAG file asks them for."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

# Airflow's own bookkeeping, which wants to know only what is there.
_BOOKKEEPING = frozenset({"__eq__", "__hash__", "add", "add_task", "dag", "get_unique_task_id"})


class OnDemand(dict[str, Any]):
    def __init__(self, items: dict[str, Any], fetch: Callable[[str], None], before_listing: Callable[[], None]) -> None:
        super().__init__(items)
        self._fetch = fetch
        self._before_listing = before_listing

    def __contains__(self, key: object) -> bool:
        if not super().__contains__(key) and isinstance(key, str) and not _is_bookkeeping():
            self._fetch(key)
        return super().__contains__(key)

    def __missing__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        keys: Iterator[str] = iter(self._listed().keys())
        return keys

    def __len__(self) -> int:
        return int(self._listed().__len__())

    def keys(self) -> Any:
        return self._listed().keys()

    def values(self) -> Any:
        return self._listed().values()

    def items(self) -> Any:
        return self._listed().items()

    def present(self) -> dict[str, Any]:
        return dict(super().items())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(super().items())

    def _listed(self) -> Any:
        if not _is_bookkeeping():
            self._before_listing()
        return super()


def _is_bookkeeping() -> bool:
    frame: Any = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith((__name__, "airflow.")):
        if frame.f_code.co_name in _BOOKKEEPING:
            return True
        frame = frame.f_back
    return False
