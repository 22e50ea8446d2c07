"""One record of dbt's, checked and turned into a node."""

from typing import Any

from cosmos_shaper.model.graph import Node

OUTPUT_KEYS = (
    "name unique_id resource_type package_name depends_on original_file_path patch_path tags config freshness fqn"
)
KEYS_FLAG = f'--output-keys "{OUTPUT_KEYS}"'  # dbt 1.4 takes them only as one argument
LS_COMMAND = f"dbt ls --output json {KEYS_FLAG}"

_NEED_DEPENDS_ON = frozenset({"model", "snapshot", "test"})


class BadNode(Exception):
    """Says what is wrong; the reader adds where."""


def to_node(unique_id: Any, raw: Any) -> Node | None:
    """None for a disabled node."""
    if type(raw) is not dict:
        raise BadNode("is not a JSON object")
    parts = unique_id.split(".", 2) if type(unique_id) is str else ()
    if len(parts) != 3 or "" in parts:
        raise BadNode("has no 'unique_id' of the form type.package.name")
    get = raw.get
    config = get("config") or {}
    if type(config) is not dict:
        raise BadNode("has a 'config' that is not an object")
    if config.get("enabled") is False:
        return None
    kind = get("resource_type")
    if type(kind) is not str:
        raise BadNode("lacks the key 'resource_type'")
    depends_on = get("depends_on")
    if depends_on is None and kind in _NEED_DEPENDS_ON:
        raise BadNode("lacks the key 'depends_on', so its edges are unknown")
    if depends_on is not None and type(depends_on) is not dict:
        raise BadNode("has a 'depends_on' that is not an object")
    parents = (depends_on and depends_on.get("nodes")) or []
    try:  # the quickest proof that all three are lists of text
        "".join([] + parents + (get("tags") or []) + (get("fqn") or []))
    except TypeError:
        raise BadNode("has 'depends_on.nodes', 'tags' or 'fqn' that is not a list of strings") from None
    path = get("original_file_path") or ""
    if not path and "original_file_path" not in raw:
        path = get("path") or ""
        if "path" not in raw and kind in _NEED_DEPENDS_ON:
            raise BadNode("lacks the key 'original_file_path', and Cosmos drops a node without it")
    package = get("package_name") or parts[1]
    if type(path) is not str or type(package) is not str:
        raise BadNode("has a path or 'package_name' that is not a string")
    if kind == "source" and type(get("freshness") or {}) is not dict:
        raise BadNode("has a 'freshness' that is not an object")
    return Node(unique_id, kind, tuple(parents), path.replace("\\", "/"), package, raw)
