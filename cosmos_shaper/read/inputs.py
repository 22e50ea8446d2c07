"""INPUT on the command line: a manifest, one ls file, or one ls file a layer."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import orjson

from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.files import STDIN, as_utf8, display_name, read_bytes
from cosmos_shaper.model.graph import BUILDABLE, DbtGraph, Node
from cosmos_shaper.read.decode import loads
from cosmos_shaper.read.ls import collect_nodes, is_node, read_ls
from cosmos_shaper.read.manifest import read_manifest
from cosmos_shaper.read.nodes import LS_COMMAND
from cosmos_shaper.read.root_project import RootProject, root_beside

_UNKNOWN = RootProject()
_STARTS_AS_ARTIFACT = re.compile(rb'\s*\{\s*"(metadata|nodes|child_map|disabled|macros|results)"\s*:')
_HOLDS_ARTIFACT = re.compile(rb'^\{\s*"metadata"\s*:\s*\{\s*"dbt_schema_version"', re.MULTILINE)


def read_inputs(paths: Sequence[str]) -> DbtGraph:
    graph = _read_one(paths[0]) if len(paths) == 1 else _read_layer_files(paths)
    if not any(node.kind in BUILDABLE or node.kind == "source" for node in graph.nodes.values()):
        raise InputError(
            f"{graph.source}: no nodes to run: no enabled model, seed, snapshot or source. "
            f"Check the selection, then run: {LS_COMMAND}"
        )
    return graph


def read_graph(data: bytes, name: str, root: RootProject = _UNKNOWN) -> DbtGraph:
    data = as_utf8(data, name)
    try:
        document = loads(data)
    except orjson.JSONDecodeError as error:
        if _STARTS_AS_ARTIFACT.match(data):
            raise InputError(
                f"{name}, line {error.lineno}: the manifest is cut short or damaged ({error.msg}). "
                "Run `dbt parse` again, and copy the whole file."
            ) from None
        if _HOLDS_ARTIFACT.search(data, 0, 10_000):
            raise InputError(f"{name} has other text before the manifest. Pass the file as dbt wrote it.") from None
        document = None
    if isinstance(document, dict) and ("metadata" in document or "nodes" in document) and not is_node(document):
        return read_manifest(document, name)
    if isinstance(document, list) and document and all(map(is_node, document)):  # as `jq --slurp` leaves it
        nodes = collect_nodes(enumerate(document, 1), name, "item")
    else:
        nodes = read_ls(data, name)
    return DbtGraph(nodes, source=name, root=root.name, has_analyses=root.has_analyses)


def _read_one(path: str) -> DbtGraph:
    return read_graph(read_bytes(path), display_name(path), _UNKNOWN if path == STDIN else root_beside(path))


def _read_layer_files(paths: Sequence[str]) -> DbtGraph:
    if STDIN in paths:
        raise UsageError("'-' cannot be one of several inputs, because each file's name names its layer.")
    files: dict[str, list[Node]] = {}
    for path in paths:
        layer = PurePath(path).stem
        if layer in files:
            raise UsageError(f"Two inputs would both be the layer {layer!r}. Rename one of the files.")
        graph = read_graph(read_bytes(path), path)
        if graph.is_manifest:
            raise UsageError(f"{path} is a manifest, so it must be the only input. Name layers with --layer.")
        files[layer] = list(graph.nodes.values())
    return DbtGraph((node for nodes in files.values() for node in nodes), source=", ".join(paths), files=files)
