"""Where the plan has moved a test to another task, taking it from the one that Cosmos gave it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.plan.carry_out import rendered_nodes
from cosmos_shaper.runtime.wiring.groups import ancestry, is_group

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Shape
    from cosmos_shaper.runtime.types import Group, Node, Task


def give_criteria(shape: Shape, groups: Mapping[str, Group], tasks_maps: Mapping[str, Mapping[str, Node]]) -> None:
    for unit in shape.units.values():
        if unit.kind == "batch" or not (unit.select or unit.exclude):
            continue
        for node in rendered_nodes(unit, groups, tasks_maps):
            last = vars(list(node)[-1] if is_group(node) else node)
            last["exclude"] = with_criteria(last.get("exclude"), unit.exclude)
            if unit.select:
                last.update(select=" ".join(unit.select), selector=None, indirect_selection="cautious")


def remove_stray_tests(shape: Shape, whole: Shape, tasks_maps: Mapping[str, dict[str, Node]]) -> None:
    """Beside a node, Cosmos makes a task for each of its detached tests, even where a batch or another DAG runs it."""
    placed = {test for unit in whole.units.values() for test in (*unit.tests, *unit.nodes)}
    for layer, tasks_map in tasks_maps.items():
        for test in [key for key in tasks_map if key in placed and (layer, key) not in shape.unit_of]:
            if not is_group(task := tasks_map.pop(test)):
                _remove(task)


def with_criteria(given: str | list[str] | None, added: Collection[str]) -> str | None:
    return " ".join([*([given] if isinstance(given, str) else given or ()), *added]).strip() or None


def _remove(task: Task) -> None:
    for parent in task.upstream_task_ids:
        for node in ancestry(task.dag.task_dict[parent]):  # the graph view also draws a group's edges
            node.downstream_task_ids.discard(task.task_id)
    del task.dag.task_dict[task.task_id], task.task_group.children[task.task_id]
