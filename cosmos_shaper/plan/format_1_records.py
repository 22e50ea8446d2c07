"""Comparing dbt's output with a format 1 plan, whose records and digest kept the order in which dbt wrote things."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

import orjson

from cosmos_shaper.model.graph import CAN_BE_TASKS, DbtGraph
from cosmos_shaper.plan import records
from cosmos_shaper.read.decode import loads


def is_same_record(old_json: bytes, new_json: bytes) -> bool:
    old, new = _decoded(old_json), _decoded(new_json)
    if new.get("resource_type") == "test" and len(new["depends_on"]["nodes"]) > 1:
        old["tags"] = new["tags"]  # they may be those of whichever parent dbt listed first; the digest has its own
    return _in_order(old) == new_json


def matches_digest(graph: DbtGraph, planned: Mapping[str, bytes], digest: str | None) -> bool | None:
    hashed = sha256(repr(graph.selectors or None).encode())
    order_is_unknown = False
    for node in graph.nodes.values():
        if node.kind not in CAN_BE_TASKS:
            continue
        record = records.record_of(node)
        if node.id in planned:
            record = _ordered_like(record, _decoded(planned[node.id]))
        elif sum(parent.startswith("source.") for parent in node.parents) > 1:  # dbt lists those in any order
            order_is_unknown = True
        hashed.update(node.id.encode() + orjson.dumps(record))
    if hashed.hexdigest()[:32] == digest:
        return True
    return None if order_is_unknown else False


def _ordered_like(record: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """With the old record's value for each key at which the two differ only in order."""
    expected = _in_order(record)
    return {
        key: old[key] if key in old and _in_order({**record, key: old[key]}) == expected else value
        for key, value in record.items()
    }


def _decoded(record_json: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(record := loads(record_json), dict):
            return record
    return {}


def _in_order(record: dict[str, Any]) -> bytes | None:
    with suppress(AttributeError, KeyError, TypeError):
        return records.encode("A node", record)
    return None
