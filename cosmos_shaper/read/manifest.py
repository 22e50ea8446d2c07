"""manifest.json, from dbt 1.3 to 2.0."""

import re
from collections.abc import Iterator
from typing import Any

from cosmos_shaper.errors import InputError
from cosmos_shaper.limits import MAX_NODES
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.read.nodes import BadNode, to_node
from cosmos_shaper.read.root_project import root_with_id

# Only the first two hold tasks, but selectors and dependencies pass through the others.
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions", "unit_tests")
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
    nodes, disabled = [], []
    for section in sections:
        for unique_id, raw in section.items():
            try:
                node = to_node(unique_id, raw)
            except BadNode as problem:
                raise InputError(f"{name}: node {unique_id} {problem}. {_FIX}") from None
            if node:
                nodes.append(node)
            else:
                disabled.append(raw)
    project = metadata.get("project_name")
    return DbtGraph(
        nodes,
        source=name,
        is_manifest=True,
        project=project if isinstance(project, str) else None,
        root=None if project else root_with_id(metadata.get("project_id"), nodes),
        other_files=set(_other_files(document, disabled)),
        selectors=_section(document, "selectors", name),
    )


def _other_files(document: dict[str, Any], disabled: list[Any]) -> Iterator[tuple[str, str]]:
    records = list(disabled)
    for key in ("disabled", "docs", "groups", "macros"):
        if isinstance(section := document.get(key), dict):
            for entry in section.values():
                records += entry if isinstance(entry, list) else [entry]
    for record in records:
        if isinstance(record, dict):
            for file in filter(None, (record.get("original_file_path"), record.get("patch_path"))):
                yield str(record.get("package_name")), str(file).rpartition("://")[2].replace("\\", "/")


def _section(document: dict[str, Any], key: str, name: str) -> dict[str, Any]:
    section = document.get(key) or {}
    if not isinstance(section, dict):
        raise InputError(f"{name}: {key!r} is not an object, so this is not a dbt manifest. {_FIX}")
    return section
