"""A variable's value as Python source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from enum import Enum
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

_SCALARS = (str, int, float, bool, type(None))
_MOST_ITEMS = 300
_DEEPEST = 3
_SECRET_NAME = re.compile(r"PASS|SECRET|TOKEN|KEY|AIRFLOW_CONN_")
_SHORTEST_SECRET = 6


class _NoSource(Exception):
    pass


class Speller:
    def __init__(self, module: dict[str, Any]) -> None:
        """`module` holds the globals by which a value may be named."""
        self._secrets = [
            text for name, text in os.environ.items() if _SECRET_NAME.search(name) and len(text) >= _SHORTEST_SECRET
        ]
        self._paths: dict[int, str] = {}
        for name, value in list(module.items()):  # in order of definition, so a list comes before its loop's variable
            if not name.startswith("__"):
                for path, inner in islice(_reached(name, value, _DEEPEST), _MOST_ITEMS):
                    self._paths.setdefault(id(inner), path)

    def describe(self, value: Any) -> dict[str, Any]:
        self._imports: set[str] = set()
        self._items = 0
        try:
            literal = self._literal(value)
        except _NoSource:
            literal = None
        path = self._paths.get(id(value))
        return {"identity": id(value), "path": path, "literal": literal, "imports": sorted(self._imports)}

    def _literal(self, value: Any) -> str:
        self._items += 1
        kind = type(value)
        if self._items > _MOST_ITEMS or (kind is str and any(secret in value for secret in self._secrets)):
            raise _NoSource
        if kind in _SCALARS:
            return repr(value)
        if kind is dict:
            return "{" + ", ".join(f"{self._literal(key)}: {self._literal(item)}" for key, item in value.items()) + "}"
        if kind in (list, tuple):
            items = "".join(f"{self._literal(item)}, " for item in value)
            return f"[{items}]" if kind is list else f"({items})"
        if kind is timedelta:
            self._imports.add("from datetime import timedelta")
            return repr(value).replace("datetime.", "")
        if id(value) in self._paths:
            return self._paths[id(value)]
        if issubclass(kind, Enum):
            self._imports.add(f"from {kind.__module__} import {kind.__name__}")
            return f"{kind.__name__}.{value.name}"
        if issubclass(kind, PurePath):
            self._imports.add("from pathlib import Path")
            return f"Path({str(value)!r})"
        raise _NoSource


def _reached(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if kind in _SCALARS or issubclass(kind, Enum):  # equal ones are one object, wherever they come from
        return
    yield path, value
    if kind is partial:
        yield from _reached(f"{path}.keywords", value.keywords, depth)
    elif depth and kind in (dict, list, tuple):
        for key, item in islice(value.items() if kind is dict else enumerate(value), _MOST_ITEMS):
            if type(key) in _SCALARS:
                yield from _reached(f"{path}[{key!r}]", item, depth - 1)
