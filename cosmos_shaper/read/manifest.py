"""manifest.json, from dbt 1.3 to 2.0."""

import re
from typing import Any

from cosmos_shaper.errors import InputError
from cosmos_shaper.limits import MAX_NODES
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.read.nodes import BadNode, to_node

# Only the first two hold tasks, but selectors and dependencies pass through the others.
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions")
_FIX = "Run `dbt parse` and pass target/manifest.json."


def read_manifest(document: dict[str, Any], name: str) -> DbtGraph:
    metadata = _section(document, "metadata", name)
    schema = re.search(r"/dbt/([\w-]+)/v\d+", str(metadata.get("dbt_schema_version")))
    if schema and schema[1] != "manifest":
        raise InputError(f"{name} is dbt's {schema[1]} artifact, not a manifest. {_FIX}")
    if "nodes" not in document:
        raise InputError(f"{name} has no 'nodes', so it is not a dbt manifest. {_FIX}")
    sections = [_section(document, key, name) for key in _SECTIONS]
    if sum(map(len, sections)) > MAX_NODES:
        raise InputError(f"{name} holds more nodes than the limit of {MAX_NODES:,}.")
    nodes = []
    for section in sections:
        for unique_id, raw in section.items():
            try:
                node = to_node(unique_id, raw)
            except BadNode as problem:
                raise InputError(f"{name}: node {unique_id} {problem}. {_FIX}") from None
            if node:
                nodes.append(node)
    project = metadata.get("project_name")
    return DbtGraph(
        nodes,
        source=name,
        is_manifest=True,
        project=project if isinstance(project, str) else None,
        selectors=_section(document, "selectors", name),
    )


def _section(document: dict[str, Any], key: str, name: str) -> dict[str, Any]:
    section = document.get(key) or {}
    if not isinstance(section, dict):
        raise InputError(f"{name}: {key!r} is not an object, so this is not a dbt manifest. {_FIX}")
    return section
