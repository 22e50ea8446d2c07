"""The plain path for a plan's layer: Cosmos's own DbtGraph reads it from a temporary manifest or ls file.

Only the graph is told of the file. The operators are made from the DAG file's own configs, so they keep its
manifest path and its selection.
"""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from cosmos.constants import LoadMode
from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper.errors import UsageError
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.plan.planned_graph import ls_text, manifest_json
from cosmos_shaper.runtime.render.in_memory import without_selection

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import DbtGraph, DbtNodes, ProjectConfig, RenderConfig


@contextmanager
def layer_file(plan: Plan, layer: str) -> Iterator[LayerFile]:
    with TemporaryDirectory() as folder:
        file = LayerFile(plan, layer, Path(folder, "layer.json"))
        yield file
        file.take_back()


class LayerFile:
    def __init__(self, plan: Plan, layer: str, path: Path) -> None:
        self._layer, self._path = layer, path
        self._entries = plan.entries[layer]
        self._is_manifest = plan.header.input_kind == "manifest"
        self._reader: tuple[DbtGraph, ProjectConfig, RenderConfig] | None = None  # with its own configs
        if self._is_manifest:
            path.write_bytes(manifest_json(self._entries, plan.header.project))
        else:
            path.write_text(ls_text(self._entries), encoding="utf-8")

    def give_to(self, graph: DbtGraph) -> None:
        self._reader = graph, graph.project, graph.render_config
        graph.render_config = without_selection(graph.render_config)
        if self._is_manifest:
            graph.project = copy.copy(graph.project)
            graph.project.manifest_path = self._path
        else:
            graph.render_config.dbt_ls_path = self._path
            graph.render_config.project_path = graph.render_config.project_path or graph.execution_config.project_path

    def take_back(self) -> None:
        if self._reader is None or not self._was_read_by(self._reader[0]):
            raise UsageError(
                f"DbtLayers, layer {self._layer!r}: this Cosmos did not load the plan's nodes. "
                "Use a version of Cosmos with which this cosmos-shaper is tested."
            )
        graph, project, render_config = self._reader
        graph.project, graph.render_config = project, render_config
        watches = str(graph.execution_config.execution_mode.value).startswith("watcher")
        if watches and self._is_manifest and project.is_manifest_available():
            graph.nodes = _whole_project(graph)  # the producer follows stale sources through it

    def _was_read_by(self, graph: DbtGraph) -> bool:
        records = {json.loads(entry.id_json): json.loads(entry.record_json) for entry in self._entries}
        with_a_file = {unique_id for unique_id, record in records.items() if record.get("original_file_path")}
        return with_a_file <= graph.filtered_nodes.keys() <= records.keys()  # Cosmos may skip the others


def _whole_project(graph: DbtGraph) -> DbtNodes:
    whole: DbtGraph = cosmos_graph.DbtGraph(
        project=graph.project,
        render_config=without_selection(graph.render_config),
        execution_config=graph.execution_config,
    )
    whole.load(method=LoadMode.DBT_MANIFEST)
    return whole.nodes
