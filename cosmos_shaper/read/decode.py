"""JSON as dbt writes it."""

import json
import re
from typing import Any

import orjson

# YAML's .inf and .nan reach dbt's output as Python spells them. Kept as they are, they go on to Cosmos unchanged.
_PYTHON_NUMBERS = {text: orjson.Fragment(text) for text in ("NaN", "Infinity", "-Infinity")}
_AT_ONE = re.compile(r"-?(NaN|Infinity)")


def loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if not _AT_ONE.match(error.doc, error.pos):
            raise
        try:
            return json.loads(data, parse_constant=_PYTHON_NUMBERS.get)
        except (RecursionError, ValueError):
            raise error from None
