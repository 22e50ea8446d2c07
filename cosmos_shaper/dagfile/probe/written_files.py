"""The files and folders that a DAG file changes as it runs, which its tasks may read."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from cosmos_shaper.dagfile.probe.callers import is_done_for_the_user
from cosmos_shaper.dagfile.probe.removals import RemovalGuard
from cosmos_shaper.dagfile.probe.walk import Walk

# Python's audit events, and which of their arguments is the path.
_ON_A_PATH = {
    **dict.fromkeys(("open", "os.mkdir", "os.chmod", "os.remove", "os.rmdir", "shutil.rmtree"), 0),
    **dict.fromkeys(("os.rename", "os.symlink", "os.link"), 1),
}
_MODE_OR_TARGET = {"os.chmod": 1, "os.mkdir": 1, "os.symlink": 0, "os.link": 0}
_REMOVALS = ("os.remove", "os.rmdir", "shutil.rmtree")


class WrittenFiles:
    def __init__(self, guard: RemovalGuard) -> None:
        self._guard = guard
        self._paths: set[str] = set()
        self._added_to: dict[str, int] = {}  # with the bytes that each had
        self._read_paths: set[str] = set()
        self._changed_paths: dict[str, dict[str, str | None]] = {}  # in another way than by writing

    def install(self) -> None:
        sys.addaudithook(self._note_path)

    def paths(self) -> list[str]:
        return list(filter(os.path.isfile, sorted(self._paths)))

    def describe(self, walk: Walk, of_the_full_parse: Collection[str]) -> Iterator[tuple[str, tuple[str, str]]]:
        """Each in words, with its kind and content. A worker may have cleared away what only the full parse writes."""
        for path in of_the_full_parse:
            if not os.path.exists(path):
                yield _file(path, walk), ("file", "gone")
        for path in self.paths():
            text = Path(path).read_bytes()[self._added_to.get(path, 0) :].decode(errors="backslashreplace")
            if path in self._added_to:
                yield f"the end of {_file(path, walk)}", ("addition", walk.describe([text]).text)
            else:
                yield _file(path, walk), ("file", walk.describe([text]).text)
        parents = set(map(os.path.dirname, self._changed_paths))  # made only where they were missing
        for path, changes in self._changed_paths.items():
            is_temporary = not os.path.lexists(path) and (path in self._paths or "os.mkdir" in changes)
            if not (is_temporary or (path in parents and changes.keys() == {"os.mkdir"})):
                yield f"the path {walk.describe(path).text}", ("file", walk.describe(changes).text)

    def read_files(self, walk: Walk) -> list[str]:
        return sorted(_file(path, walk) for path in self._read_paths)

    def _note_path(self, action: str, arguments: tuple[Any, ...]) -> None:
        if action not in _ON_A_PATH:
            return
        path = arguments[_ON_A_PATH[action]]
        if not (isinstance(path, (str, os.PathLike)) and is_done_for_the_user(sys._getframe(1))):
            return
        path = os.path.abspath(path)
        is_whole = action == "open" or len(arguments) == 1 or arguments[-1] in (-1, None)  # or a step of `rmtree`
        if action == "os.rename" and isinstance(arguments[0], (str, os.PathLike)):
            self._guard.allow_removal(os.path.abspath(arguments[0]))
        if action in _REMOVALS and is_whole:
            self._guard.allow_removal(path)
        elif not os.path.lexists(path):
            self._guard.note_made(path)
        if action == "os.rename" or (action == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            is_new = path not in self._paths and path not in self._changed_paths
            if action == "open" and arguments[2] & os.O_APPEND and is_new:
                self._added_to[path] = os.path.getsize(path) if os.path.isfile(path) else 0
            self._paths.add(path)
        elif action == "open":
            self._read_paths.add(path)
        elif is_whole:
            detail = str(arguments[_MODE_OR_TARGET[action]]) if action in _MODE_OR_TARGET else None
            self._changed_paths.setdefault(path, {})[action] = detail


def _file(path: str, walk: Walk) -> str:
    return f"the file {walk.describe(path).text}"
