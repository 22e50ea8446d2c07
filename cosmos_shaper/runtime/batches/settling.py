"""What is left to do once Cosmos has rendered the layers of a plan with batches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.batches.batched_plan import node_id_of
from cosmos_shaper.runtime.batches.converter import with_criteria
from cosmos_shaper.runtime.wiring.groups import is_group

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Shape
    from cosmos_shaper.runtime.types import Node, Task


def settle_batches(shape: Shape, tasks_maps: Mapping[str, dict[str, Node]]) -> None:
    for unit in shape.units.values():
        if unit.kind == "batch":
            task = tasks_maps[unit.layer].pop(node_id_of(unit), None)
            if task is None:
                raise UsageError(
                    f"This Cosmos did not make a task for the batch {unit.tasks[0]}. "
                    "Use a version of Cosmos with which this cosmos-shaper is tested."
                )
            tasks_maps[unit.layer].update(dict.fromkeys(unit.nodes, task))
        elif unit.exclude and (node := tasks_maps[unit.layer].get(unit.nodes[0])) is not None:
            last = vars(list(node)[-1] if is_group(node) else node)
            last["exclude"] = with_criteria(last.get("exclude"), unit.exclude)
    # Beside a node that stays alone, Cosmos makes a task for a detached test even where another unit runs it.
    placed = {test for unit in shape.units.values() for test in (*unit.tests, *unit.nodes)}
    for layer, tasks_map in tasks_maps.items():
        for test in [key for key in tasks_map if key in placed and (layer, key) not in shape.unit_of]:
            if not is_group(task := tasks_map.pop(test)):
                _remove(task)


def _remove(task: Task) -> None:
    for parent in task.upstream_task_ids:
        task.dag.task_dict[parent].downstream_task_ids.discard(task.task_id)
    del task.dag.task_dict[task.task_id], task.task_group.children[task.task_id]
