"""What a DAG file changes in Airflow's database as it runs, which its tasks may read."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Any

from airflow import settings
from sqlalchemy import event
from sqlalchemy.orm import Session

from cosmos_shaper.dagfile.probe.callers import asks_airflow, is_done_for_the_user, is_the_user_s
from cosmos_shaper.dagfile.probe.walk import Walk

ROW = "row"
_VARIABLES = ("airflow.models.variable", "airflow.sdk.definitions.variable")
_TABLES = {"slot_pool": ("the pool", "pool"), "connection": ("the connection", "conn_id")}  # and the key of a row
_ONE_ROW = re.compile(r"""\.("?key"?|pool|conn_id) = """)


class WrittenRows:
    def __init__(self) -> None:
        self.uses_the_database = self.lists_rows = False
        self._writes: dict[str, list[Any]] = {}  # by what they change, in words

    def install(self) -> None:
        event.listen(Session, "before_flush", self._note_rows)
        event.listen(Session, "do_orm_execute", self._note_statement)
        for module in _VARIABLES:
            with suppress(ImportError):
                variable = import_module(module).Variable
                for name in {"set", "setdefault", "update", "delete"}.intersection(dir(variable)):
                    setattr(variable, name, staticmethod(self._noting(getattr(variable, name))))

    def describe(self, walk: Walk) -> Iterator[tuple[str, tuple[str, str]]]:
        """Each in words, with its kind and content."""
        return ((name, (ROW, walk.describe(writes).text)) for name, writes in self._writes.items())

    def _note_rows(self, session: Any, *_: object) -> None:
        if session.bind is not settings.engine:
            return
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
        if not is_done_for_the_user(sys._getframe(1)):
            return
        self.uses_the_database = True
        compiled = call.statement.compile(settings.engine)
        if not str(compiled).lstrip().lower().startswith("select"):
            change = str(compiled), repr(compiled.params), repr(call.parameters)
            self._writes.setdefault("the tables of Airflow", []).append(change)

    def _noting(self, write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def note_and_write(*positional: Any, **named: Any) -> Any:
            if is_the_user_s(sys._getframe(1)):
                given = [*positional, *named.values()]
                key = named.get("key", given[0])
                self._writes[f"the Variable {key}"] = [write.__name__, repr(given)]  # the last stands
            return write(*positional, **named)

        return note_and_write
