"""A worker's load is a trial on real files, so it may remove only what it has made or the full parse removes."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path


class WouldRemove(BaseException):
    """Stops a worker's load, also through the file's own `except Exception`."""


class RemovalGuard:
    def __init__(self, removable: Collection[str] | None) -> None:
        """`removable` is None in a full parse, which may remove anything."""
        self.removed: set[str] = set()
        self.stop: WouldRemove | None = None  # also if the file has caught it
        self._removable = removable
        self._made: set[str] = set()

    def note_made(self, path: str) -> None:
        self._made.add(path)

    def allow_removal(self, path: str) -> None:
        is_own = not self._made.isdisjoint([path, *map(str, Path(path).parents)])
        if os.path.lexists(path) and not (is_own or self._removable is None or path in self._removable):
            self.stop = WouldRemove(path)
            raise self.stop
        self.removed.add(path)
