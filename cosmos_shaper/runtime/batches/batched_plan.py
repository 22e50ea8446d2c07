"""A plan as Cosmos gets to see it: without the nodes that are in batches, and with one made-up node for each batch."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from cosmos_shaper.model.naming import node_name
from cosmos_shaper.plan.read import Entry, Plan

if TYPE_CHECKING:
    from cosmos_shaper.model.graph import DbtGraph
    from cosmos_shaper.model.shape import Shape, Unit
    from cosmos_shaper.plan.format_2 import Format2
    from cosmos_shaper.runtime.linked.dag_part import DagPart

RESOURCE_TYPE = "batch"


def node_id_of(batch: Unit) -> str:
    return f"{RESOURCE_TYPE}.{batch.tasks[0]}"


class BatchedPlan(Plan):
    def __init__(self, plan: Format2 | DagPart) -> None:
        super().__init__(plan.file, plan.header)
        self.unbatched = plan
        self._prunes = {layer.name for layer in plan.header.layers if layer.rendering.source_pruning}

    def around(self, layer: str, name: str) -> list[Entry]:
        units, entries = self.unbatched.units_named(layer, name), self.unbatched.around(layer, name)
        alone = {node for unit in units if unit.kind != "batch" for node in unit.nodes}
        kept = [
            entry
            for entry in (entries if alone else ())
            if entry.id in alone or entry.id.startswith("test.") or node_name(entry.id) != name
        ]
        return [*kept, *self._batch_entries(units)]

    def units_named(self, layer: str, name: str) -> list[Unit]:
        return self.unbatched.units_named(layer, name)

    def shape(self) -> Shape:
        return self.unbatched.shape()

    def is_made_from(self, graph: DbtGraph, layer: str = "") -> bool | None:
        return self.unbatched.is_made_from(graph, layer)

    def _read_entries(self) -> dict[str, list[Entry]]:
        units = self.shape().units.values()
        return {
            layer: self._of_layer(layer, entries, [unit for unit in units if unit.layer == layer])
            for layer, entries in self.unbatched.entries.items()
        }

    def _of_layer(self, layer: str, entries: Sequence[Entry], units: Sequence[Unit]) -> list[Entry]:
        by_id = {entry.id: entry for entry in entries}
        alone = {node for unit in units if unit.kind != "batch" for node in unit.nodes}
        hidden = {node for unit in units if unit.kind == "batch" for node in unit.nodes}
        if layer in self._prunes:  # Cosmos would prune the sources that only batches read
            hidden |= {key for key in by_id if key.startswith("source.")} - alone
        shown = by_id.keys() - hidden
        for key, entry in by_id.items() if hidden else ():
            if key.startswith("test.") and key not in alone:
                parents = json.loads(entry.record_json)["depends_on"]["nodes"]
                if shown.isdisjoint(parents):
                    hidden.add(key)
        return [*(entry for key, entry in by_id.items() if key not in hidden), *self._batch_entries(units)]

    def _batch_entries(self, units: Iterable[Unit]) -> list[Entry]:
        return [self._entry(unit) for unit in units if unit.kind == "batch"]

    def _entry(self, batch: Unit) -> Entry:
        record = {
            "resource_type": RESOURCE_TYPE,
            "package_name": self.header.project or "",
            "original_file_path": "dbt_project.yml",
            "depends_on": {"nodes": []},
            "tags": [],
            "config": {
                "meta": json.loads(batch.meta or "{}"),
                "select": batch.select,
                "exclude": batch.exclude,
                "batch": {"plan": self.path, "id": batch.id, "nodes": batch.nodes, "tests": batch.tests},
            },
        }
        return Entry(json.dumps(node_id_of(batch)).encode(), json.dumps(record).encode())
