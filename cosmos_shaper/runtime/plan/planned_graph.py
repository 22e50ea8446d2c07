"""A DbtGraph whose nodes come from a plan."""

from __future__ import annotations

import copy
import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

from cosmos.constants import LoadMode
from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper.plan.read import Entry, Plan
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2

if TYPE_CHECKING:
    from cosmos_shaper.plan.format_2 import Format2
    from cosmos_shaper.runtime.batches.batched_plan import BatchedPlan
    from cosmos_shaper.runtime.types import DbtGraph, DbtNodes


def ls_text(entries: Sequence[Entry]) -> str:
    return b"\n".join(b'{"unique_id":%s,%s' % (entry.id_json, entry.record_json[1:]) for entry in entries).decode()


def manifest_json(entries: Sequence[Entry], project: str | None) -> bytes:
    nodes = b",".join(b"%s:%s" % (entry.id_json, entry.record_json) for entry in entries)
    return b'{"metadata":{"project_name":%s},"nodes":{%s}}' % (json.dumps(project).encode(), nodes)


class PlannedGraph(cosmos_graph.DbtGraph):
    """The plan's records go through the loader that the same input would have gone through in plain Cosmos."""

    filtered_nodes: DbtNodes

    def __init__(self, plan: Plan, layer: str, is_deferred: bool, **arguments: object) -> None:
        super().__init__(**arguments)
        self._plan, self._layer = plan, layer
        self._entries = () if is_deferred else plan.entries[layer]
        if is_deferred:  # the rest may be built as the task runs, and on Airflow 2 it often is
            plan.file.hold(in_memory=IS_AIRFLOW_2)

    def focus(self, name: str | None) -> None:
        """Hold only what the nodes of this name need, or with None the whole layer."""
        self._entries = self._plan.around(self._layer, name) if name else self._plan.entries[self._layer]
        self.load(method=self.render_config.load_method, execution_mode=self.execution_config.execution_mode)
        self.rendered()

    @cached_property
    def without_batches(self) -> DbtGraph:
        """What the DAG file gets to see: dbt's nodes, and none that stands for a batch."""
        graph = copy.copy(self)
        graph._plan = cast("BatchedPlan", self._plan).unbatched
        graph.focus(None)
        return graph

    def gets_criteria(self, name: str) -> bool:
        """Whether a task that Cosmos makes for this name is told to leave out a test, once the whole DAG is there."""
        if not self._plan.header.requires:
            return False
        units = cast("Format2", self._plan).units_named(self._layer, name)
        return any(unit.kind != "batch" and (unit.select or unit.exclude) for unit in units)

    def load_from_dbt_manifest(self) -> None:
        from cosmos_shaper.runtime.render.in_memory import reading

        entries, self._entries = self._entries, ()
        with reading(self, manifest_json(entries, self._plan.header.project), unselected=True):
            super().load_from_dbt_manifest()

    def load_via_dbt_ls_file(self) -> None:
        entries, self._entries = self._entries, ()
        self.load_method = LoadMode.DBT_LS_FILE
        project_path = self.render_config.project_path or self.execution_config.project_path
        self.nodes = self.filtered_nodes = cosmos_graph.parse_dbt_ls_output(project_path, ls_text(entries))

    def rendered(self) -> None:
        del self.nodes

    @cached_property
    def nodes(self) -> DbtNodes:
        """From a manifest, Cosmos has the whole project here. WATCHER's producer follows stale sources through it."""
        if self._plan.header.input_kind != "manifest" or not self.project.is_manifest_available():
            return self.filtered_nodes
        from cosmos_shaper.runtime.render.in_memory import reading

        whole: DbtGraph = cosmos_graph.DbtGraph.__new__(cosmos_graph.DbtGraph)
        vars(whole).update(vars(self))
        with reading(whole, None, unselected=True):
            whole.load_from_dbt_manifest()
        whole.update_node_dependency()
        return whole.nodes
