"""One layer of a plan, as a Cosmos task group."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cosmos.airflow.task_group import DbtTaskGroup
from cosmos.constants import LoadMode

from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.plan.planned_graph import PlannedGraph, ls_text
from cosmos_shaper.runtime.render import rendered as render
from cosmos_shaper.runtime.wiring.chaining import Chainable


class LayerGroup(Chainable, render.Rendered, DbtTaskGroup):
    def __init__(self, plan: Plan, name: str, *, slice_workers: bool = False, **arguments: Any) -> None:
        def make_graph(**given: Any) -> PlannedGraph:
            return PlannedGraph(plan, name, bool(self._deferred), **given)

        if render.CAN_SUPPLY_GRAPH:
            with self._rendering(make_graph, slice_workers=slice_workers):
                super().__init__(group_id=name, **arguments)
            return
        with TemporaryDirectory() as folder:  # the plain path: slower, and through Cosmos's public options alone
            config = arguments["render_config"]
            config.load_method, config.dbt_ls_path = LoadMode.DBT_LS_FILE, Path(folder, "layer.jsonl")
            config.dbt_ls_path.write_text(ls_text(plan.entries[name]), encoding="utf-8")
            super().__init__(group_id=name, **arguments)
