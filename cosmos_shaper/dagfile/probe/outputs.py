"""What a DAG file writes as it runs, which its tasks may read: files, Variables, pools and connections."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any

from airflow import settings
from sqlalchemy import event
from sqlalchemy.orm import Session

from cosmos_shaper.dagfile.probe.inputs import asks_airflow, comes_from_the_user, is_the_user_s
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.runtime.user_modules import is_known

_VARIABLES = ("airflow.models.variable", "airflow.sdk.definitions.variable")
# Python's audit events, and which of their arguments is the path.
_ON_A_PATH = {
    **dict.fromkeys(("open", "os.mkdir", "os.chmod", "os.remove", "os.rmdir", "shutil.rmtree"), 0),
    **dict.fromkeys(("os.rename", "os.symlink", "os.link"), 1),
}
_MODE_OR_TARGET = {"os.chmod": 1, "os.mkdir": 1, "os.symlink": 0, "os.link": 0}
_OF_PYTHON = ("importlib", "logging", "linecache")
_REMOVALS = ("os.remove", "os.rmdir", "shutil.rmtree")
_TABLES = {"slot_pool": ("the pool", "pool"), "connection": ("the connection", "conn_id")}  # and the key of a row
_ONE_ROW = re.compile(r"""\.("?key"?|pool|conn_id) = """)
IN_THE_DATABASE = ("the Variable", "the table", *(kind for kind, _ in _TABLES.values()))


class WouldRemove(BaseException):
    """Stops a worker's load, also through the file's own `except Exception`."""


class Outputs:
    def __init__(self, removable: Collection[str] | None) -> None:
        """A worker's load is a trial on real files, so it may remove only those that it made and the `removable`."""
        self.removed: set[str] = set()
        self.stop: WouldRemove | None = None  # also if the file has caught it
        self.uses_the_database = self.lists_rows = False
        self._removable = removable
        self._made: set[str] = set()
        self._paths: set[str] = set()
        self._added_to: dict[str, int] = {}  # with the bytes that each had
        self._read_paths: set[str] = set()
        self._changed_paths: dict[str, dict[str, str | None]] = {}  # in another way than by writing
        self._writes: dict[str, list[Any]] = {}  # by what they change in Airflow's database

    def install(self) -> None:
        sys.addaudithook(self._note_path)
        event.listen(Session, "before_flush", self._note_rows)
        event.listen(Session, "do_orm_execute", self._note_statement)
        for module in _VARIABLES:
            with suppress(ImportError):
                variable = import_module(module).Variable
                for name in {"set", "setdefault", "update", "delete"}.intersection(dir(variable)):
                    setattr(variable, name, staticmethod(self._noting(getattr(variable, name))))

    def files(self) -> list[str]:
        return list(filter(os.path.isfile, sorted(self._paths)))

    def written(self, walk: Walk, of_the_full_parse: Collection[str]) -> dict[str, str]:
        """A worker may have cleared a folder of the files that only the full parse writes."""
        found = {name: walk.describe(writes).text for name, writes in self._writes.items()}
        found.update((_file(path, walk), "gone") for path in of_the_full_parse if not os.path.exists(path))
        for path in self.files():
            name = f"the end of {_file(path, walk)}" if path in self._added_to else _file(path, walk)
            text = Path(path).read_bytes()[self._added_to.get(path, 0) :].decode(errors="backslashreplace")
            found[name] = walk.describe([text]).text
        parents = set(map(os.path.dirname, self._changed_paths))  # made only where they were missing
        for path, changes in self._changed_paths.items():
            is_temporary = not os.path.lexists(path) and (path in self._paths or "os.mkdir" in changes)
            if not (is_temporary or (path in parents and changes.keys() == {"os.mkdir"})):
                found[f"the path {walk.describe(path).text}"] = walk.describe(changes).text
        return found

    def read_files(self, walk: Walk) -> list[str]:
        return sorted(_file(path, walk) for path in self._read_paths)

    def _note_rows(self, session: Any, *_: object) -> None:
        for row in (*session.new, *session.dirty, *session.deleted):
            table = getattr(row, "__tablename__", "")
            if table == "variable" and not row.key.startswith("cosmos_cache"):
                self._writes[f"the Variable {row.key}"] = [row in session.deleted, row.val]
            elif table in _TABLES:
                kind, key = _TABLES[table]
                columns = {column.name: getattr(row, column.name) for column in row.__table__.columns}
                self._writes[f"{kind} {columns[key]}"] = [row in session.deleted, columns]

    def _note_statement(self, call: Any) -> None:
        """It may change many rows at once, of which this database has none."""
        if call.session.bind is not settings.engine:
            return
        if call.is_select and asks_airflow(sys._getframe(1)):
            self.lists_rows |= not _ONE_ROW.search(str(call.statement.compile(settings.engine)))
        if not _is_for_the_user(sys._getframe(1)):
            return
        self.uses_the_database = True
        compiled = call.statement.compile(settings.engine)
        if not str(compiled).lstrip().lower().startswith("select"):
            change = str(compiled), repr(compiled.params), repr(call.parameters)
            self._writes.setdefault("the tables of Airflow", []).append(change)

    def _note_path(self, action: str, arguments: tuple[Any, ...]) -> None:
        if action not in _ON_A_PATH:
            return
        path = arguments[_ON_A_PATH[action]]
        if not (isinstance(path, (str, os.PathLike)) and _is_for_the_user(sys._getframe(1))):
            return
        path = os.path.abspath(path)
        is_whole = action == "open" or len(arguments) == 1 or arguments[-1] in (-1, None)  # or a step of `rmtree`
        if action == "os.rename" and isinstance(arguments[0], (str, os.PathLike)):
            self._allow_removal(os.path.abspath(arguments[0]))
        if action in _REMOVALS and is_whole:
            self._allow_removal(path)
        elif not os.path.lexists(path):
            self._made.add(path)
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

    def _allow_removal(self, path: str) -> None:
        is_own = not self._made.isdisjoint([path, *map(str, Path(path).parents)])
        if os.path.lexists(path) and not (is_own or self._removable is None or path in self._removable):
            self.stop = WouldRemove(path)
            raise self.stop
        self.removed.add(path)

    def _noting(self, write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def note_and_write(*positional: Any, **named: Any) -> Any:
            if is_the_user_s(sys._getframe(1)):
                given = [*positional, *named.values()]
                key = named.get("key", given[0])
                self._writes[f"the Variable {key}"] = [write.__name__, repr(given)]  # the last stands
            return write(*positional, **named)

        return note_and_write


def _file(path: str, walk: Walk) -> str:
    return f"the file {walk.describe(path).text}"


def _is_for_the_user(caller: FrameType) -> bool:
    """Also through a library that the user's code has called, but not through an import, a logger or Airflow."""
    return comes_from_the_user(caller, unless_through=lambda module: is_known(module) or module.startswith(_OF_PYTHON))
