"""One layer of a plan, as a Cosmos task group."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from cosmos.airflow.task_group import DbtTaskGroup

from cosmos_shaper.plan.header import BATCHES, LINKED_DAGS
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.render.rendered import Rendered, can_supply_graph
from cosmos_shaper.runtime.user_modules import is_known
from cosmos_shaper.runtime.wiring.chaining import Chainable

if TYPE_CHECKING:
    from cosmos_shaper.runtime.plan.layer_file import LayerFile
    from cosmos_shaper.runtime.types import DbtGraph


class LayerGroup(Chainable, Rendered, DbtTaskGroup):
    _layer_file: LayerFile | None = None  # while it renders on the plain path
    _is_as_dbt_dag = False  # Airflow 3's `partial_subset` copies a group without its own attributes
    _no_wait: list[str] | None = None  # in a linked DAG, the ids of those that it does not wait for; `verify` asks

    def __init__(self, plan: Plan, name: str, *, slice_workers: bool = False, **arguments: Any) -> None:
        self._shaper_has_passes = bool(plan.header.passes or plan.header.requires)
        self._shaper_has_batches = BATCHES in plan.header.requires
        self._shaper_has_sensors = LINKED_DAGS in plan.header.requires
        self._is_as_dbt_dag = arguments.pop("as_dbt_dag", False)
        if self._is_as_dbt_dag:
            arguments["prefix_group_id"] = False
        if can_supply_graph():
            from cosmos_shaper.runtime.plan.planned_graph import PlannedGraph

            def make_graph(**given: object) -> DbtGraph:
                return PlannedGraph(plan, name, bool(self._shaper_deferred), **given)

            with self._shaper_rendering(make_graph, slice_workers=slice_workers):
                super().__init__(group_id=name, **arguments)
            return
        from cosmos_shaper.runtime.plan.layer_file import layer_file

        with layer_file(plan, name) as self._layer_file:
            super().__init__(group_id=name, **arguments)
        del self._layer_file

    @property
    def group_id(self) -> str | None:
        """Cosmos names a task's dataset alias, cache and uploads after its group. A DbtDag's have no such part."""
        if self._is_as_dbt_dag and sys._getframe(1).f_globals.get("__name__", "").startswith("cosmos."):
            return None
        own_id: str = super().group_id
        return own_id

    @property
    def dbt_graph(self) -> DbtGraph:
        graph: DbtGraph | None = self.__dict__.get("dbt_graph")
        graph = graph or super().dbt_graph
        if self._shaper_has_batches and not is_known(sys._getframe(1).f_globals.get("__name__", "")):
            return getattr(graph, "without_batches", graph)  # which the plain path lacks
        return graph

    @dbt_graph.setter
    def dbt_graph(self, graph: DbtGraph) -> None:
        self.__dict__["dbt_graph"] = graph
        if self._layer_file:
            self._layer_file.give_to(graph)
