"""One layer of a plan, as a Cosmos task group."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cosmos.airflow.task_group import DbtTaskGroup
from cosmos.constants import LoadMode

from cosmos_shaper.plan.format import Header
from cosmos_shaper.plan.read import Entry
from cosmos_shaper.runtime import render
from cosmos_shaper.runtime.chaining import Chainable
from cosmos_shaper.runtime.planned_graph import PlannedGraph, ls_text


class LayerGroup(Chainable, DbtTaskGroup):
    def __init__(self, name: str, header: Header, entries: Sequence[Entry], arguments: dict[str, Any]) -> None:
        convert = partial(super().__init__, group_id=name, **arguments)
        if render.CAN_SUPPLY_GRAPH:
            render.render(convert, arguments, partial(PlannedGraph, header, entries))
            return
        with TemporaryDirectory() as folder:  # the plain path: slower, and through Cosmos's public options alone
            config = arguments["render_config"]
            config.load_method, config.dbt_ls_path = LoadMode.DBT_LS_FILE, Path(folder, "layer.jsonl")
            config.dbt_ls_path.write_text(ls_text(entries), encoding="utf-8")
            convert()
