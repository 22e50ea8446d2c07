"""The variables that pandas, DuckDB and Polars take from their caller, by a name in a query's text."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from cosmos_shaper.dagfile.probe.marks import NAMED_IN_A_QUERY, RUNS_A_QUERY
from cosmos_shaper.dagfile.probe.origins import user_modules

_RUN_SQL = frozenset({"sql", "execute", "executemany", "query", "table", "duckdb", "_duckdb", "sqldf", "SQLContext"})
_OF_A_TABLE = ("__array__", "__arrow_c_stream__", "collect_schema", "to_batches")


def globals_for_queries(words: set[str], texts: list[str], namespace: dict[str, Any]) -> dict[str, Any]:
    """Those that a function with these words may hand over. SQL may come from anywhere, so every table counts."""
    names = re.findall(r"\w+", " ".join(texts)) if words & {"eval", "evaluate"} else []
    if words & _RUN_SQL:
        names += [name for name, value in namespace.items() if _is_a_table(value)]
    return {name: namespace[name] for name in names if name in namespace}


def named_in_queries(marks: Collection[str]) -> list[tuple[str, Any]]:
    """pandas's `@name`, which may stand in any of a task's texts."""
    if RUNS_A_QUERY not in marks:
        return []
    names = sorted(mark.rpartition(" ")[2] for mark in marks if mark.startswith(NAMED_IN_A_QUERY))
    namespaces = list(map(vars, user_modules())) if names else []
    found = {(name, id(one[name])): (name, one[name]) for name in names for one in namespaces if name in one}
    return list(found.values())


def _is_a_table(value: Any) -> bool:
    """Or a dictionary of columns."""
    kind = type(next(iter(value.values()), None) if type(value) is dict else value)
    return any(name in vars(base) for base in kind.__mro__ for name in _OF_A_TABLE)
