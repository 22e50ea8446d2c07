"""What a plan keeps of each node: the keys that Cosmos reads, as dbt wrote them."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.model.graph import CAN_BE_TASKS, Node

_KEPT_IF_PRESENT = ("fqn", "package_name", "freshness")


def encode_record(node: Node, tags: list[str] | None = None) -> bytes:
    raw = node.raw
    record: dict[str, Any] = {
        "resource_type": node.kind,
        "original_file_path": raw.get("original_file_path") or node.path,
        "depends_on": {"nodes": node.parents},
        "tags": (raw.get("tags") or ()) if tags is None else tags,
        "config": raw.get("config") or {},
    }
    for key in _KEPT_IF_PRESENT:
        if key in raw:
            record[key] = raw[key]
    try:
        return bytes(memoryview(orjson.dumps(record)))  # orjson's own result keeps kilobytes of spare room
    except orjson.JSONEncodeError:
        raise InputError(f"The config of {node.id} nests deeper than the limit of 250 levels. Flatten it.") from None


def digest(records: Iterable[tuple[str, bytes]], selectors: object = None) -> str:
    """Of records in order of id. It ignores time stamps, SQL and the order of lines."""
    hashed = sha256(repr(selectors or None).encode())
    for unique_id, record in records:
        hashed.update(unique_id.encode() + record)
    return hashed.hexdigest()[:32]


def digest_nodes(nodes: Iterable[Node], selectors: object = None) -> str:
    return digest(((node.id, encode_record(node)) for node in nodes if node.kind in CAN_BE_TASKS), selectors)
