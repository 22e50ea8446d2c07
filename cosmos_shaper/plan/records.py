"""What a plan keeps of each node: the keys that Cosmos reads, in an order that does not depend on dbt's."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.model.graph import CAN_BE_TASKS, DbtGraph, Node

_KEPT_IF_PRESENT = ("fqn", "package_name", "freshness")


def of(nodes: Mapping[str, Node]) -> dict[str, bytes]:
    return {key: encode(node.id, record_of(node)) for key, node in nodes.items() if node.kind in CAN_BE_TASKS}


def record_of(node: Node) -> dict[str, Any]:
    """With its lists as dbt wrote them."""
    raw = node.raw
    record: dict[str, Any] = {
        "resource_type": node.kind,
        "original_file_path": raw.get("original_file_path") or node.path,
        "depends_on": {"nodes": node.parents},
        "tags": raw.get("tags") or (),
        "config": raw.get("config") or {},
    }
    for key in _KEPT_IF_PRESENT:
        if key in raw:
            record[key] = raw[key]
    return record


def encode(unique_id: str, record: Mapping[str, Any]) -> bytes:
    parents, tags, config = record["depends_on"]["nodes"], record["tags"], record["config"]
    if len(parents) > 1:
        record = {**record, "depends_on": {"nodes": sorted(parents)}}
    if len(tags) > 1:
        record = {**record, "tags": sorted(tags)}
    if type(config_tags := config.get("tags")) is list and len(config_tags) > 1:
        record = {**record, "config": {**config, "tags": sorted(config_tags, key=str)}}
    try:
        return encode_json(record)
    except orjson.JSONEncodeError:
        raise InputError(f"The config of {unique_id} nests deeper than the limit of 250 levels. Flatten it.") from None


def encode_json(value: object) -> bytes:
    # orjson's own result keeps kilobytes of spare room.
    return bytes(memoryview(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)))


def digest(data: bytes) -> bytes:
    return sha256(data).hexdigest()[:16].encode()


def selectors_digest(graph: DbtGraph) -> str:
    try:
        return digest(encode_json(graph.selectors)).decode() if graph.selectors else ""
    except orjson.JSONEncodeError:
        raise InputError(f"{graph.source}: the selectors nest deeper than the limit of 250 levels.") from None


def inherited_tags(test: Node, graph: DbtGraph) -> Sequence[str]:
    """Cosmos's selector gives a test its first parent's tags. dbt lists sources first, then refs in order."""
    refs = test.raw.get("refs")
    first_ref = refs[0].get("name") if isinstance(refs, list) and refs and isinstance(refs[0], dict) else None

    def rank(parent: str) -> tuple[bool, bool, str]:
        return not parent.startswith("source."), parent.split(".")[2:3] != [first_ref], parent

    parent = graph.nodes.get(min(test.parents, key=rank))
    return parent.tags if parent else ()
