"""What a DAG file writes as it runs, which its tasks may read: files, Variables, pools and connections."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import Session

from cosmos_shaper.dagfile.probe.inputs import is_the_user_s
from cosmos_shaper.dagfile.probe.walk import Walk

_VARIABLES = ("airflow.models.variable", "airflow.sdk.definitions.variable")
_TABLES = {"slot_pool": "a pool", "connection": "a connection"}


class Outputs:
    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._writes: dict[str, list[Any]] = {}  # by what they change in Airflow's database

    def install(self) -> None:
        sys.addaudithook(self._note_path)
        event.listen(Session, "before_flush", self._note_rows)
        for module in _VARIABLES:
            with suppress(ImportError):
                variable = import_module(module).Variable
                for name in {"set", "setdefault", "update", "delete"}.intersection(dir(variable)):
                    setattr(variable, name, staticmethod(self._noting(getattr(variable, name))))

    def written(self, walk: Walk) -> dict[str, str]:
        found = {name: walk.describe(writes).text for name, writes in self._writes.items()}
        for path in filter(os.path.isfile, sorted(self._paths)):
            name = walk.describe(path).text
            found[f"the file {name}"] = walk.describe([Path(path).read_text("utf-8", "backslashreplace")]).text
        return found

    def _note_rows(self, session: Any, *_: object) -> None:
        for row in (*session.new, *session.dirty, *session.deleted):
            if name := _TABLES.get(getattr(row, "__tablename__", "")):
                columns = {column.name: getattr(row, column.name) for column in row.__table__.columns}
                self._writes.setdefault(name, []).append((row in session.deleted, columns))

    def _note_path(self, action: str, arguments: tuple[Any, ...]) -> None:
        if action == "os.rename" or (action == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            path = arguments[1] if action == "os.rename" else arguments[0]
            if isinstance(path, (str, os.PathLike)) and is_the_user_s(sys._getframe(1)):
                self._paths.add(os.path.abspath(path))

    def _noting(self, write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def note_and_write(*positional: Any, **named: Any) -> Any:
            if is_the_user_s(sys._getframe(1)):
                self._writes.setdefault("a Variable", []).append((write.__name__, [*positional, *named.values()]))
            return write(*positional, **named)

        return note_and_write
