"""Putting each batch's task under its nodes, once Cosmos has rendered the layers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.batches.batched_plan import node_id_of

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Shape
    from cosmos_shaper.runtime.types import Node


def map_nodes_to_batches(shape: Shape, tasks_maps: Mapping[str, dict[str, Node]]) -> None:
    for unit in (unit for unit in shape.units.values() if unit.kind == "batch"):
        task = tasks_maps[unit.layer].pop(node_id_of(unit), None)
        if task is None:
            raise UsageError(
                f"This Cosmos did not make a task for the batch {unit.tasks[0]}. "
                "Use a version of Cosmos with which this cosmos-shaper is tested, and leave tuning on."
            )
        tasks_maps[unit.layer].update(dict.fromkeys(unit.nodes, task))
