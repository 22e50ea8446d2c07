"""Giving rendered layers the groups, edges and buffers that the plan states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cosmos_shaper.model.group_order import last_groups, without_empty_groups
from cosmos_shaper.model.shape import Shape, Unit
from cosmos_shaper.predict.barriers import buffers_before
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.plan.placing import place
from cosmos_shaper.runtime.wiring.groups import is_empty, is_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Group, Node, Task


def carry_out(
    shape: Shape, groups: Mapping[str, Group], tasks_maps: Mapping[str, Mapping[str, Node]], sensors: Mapping[str, Task]
) -> None:
    """Cosmos has made the units, and its own edges. One of another version may have left a unit out."""
    moved = [unit for unit in shape.units.values() if unit.layer and unit.groups != (unit.layer,)]
    edges = [edge for edge, kind in shape.edges.items() if kind == "lineage"]
    wanted = {unit.id for unit in moved}.union(*edges)
    rendered: dict[str, list[Node]] = {key: [sensor] for key, sensor in sensors.items()}
    rendered |= {key: rendered_nodes(shape.units[key], groups, tasks_maps) for key in wanted - sensors.keys()}
    fills_id_sets = registry.EDGE_IDS.is_on()
    for upstream, downstream in edges:
        if rendered[upstream] and rendered[downstream]:
            last, first = _tasks(rendered[upstream][-1])[-1], _tasks(rendered[downstream][0])[0]
            if fills_id_sets:
                last.downstream_task_ids.add(first.task_id)
                first.upstream_task_ids.add(last.task_id)
            else:
                last.set_downstream([first])
    place([(node, unit) for unit in moved for node in rendered[unit.id]], groups)
    _add_barriers(shape, groups)


def unordered_nodes(shape: Shape, tasks_maps: Mapping[str, Mapping[str, Node]]) -> list[str]:
    """Nodes that Cosmos rendered and the plan lacks. Barriers would order them, but its own edges leave them out."""
    if "lineage" not in shape.edges.values() and _has_every_barrier(shape):
        return []
    rendered = ((layer, node) for layer, tasks_map in tasks_maps.items() for node in tasks_map if node.count(".") >= 2)
    return [node for layer, node in rendered if (layer, node) not in shape.unit_of]


def first_and_last(shape: Shape, groups: Mapping[str, Group], others: set[str]) -> tuple[list[Node], list[Node]]:
    """What a neighbour of the whole plan is joined to: groups where barriers keep their order, and otherwise tasks.

    `others` are the DAG file's own tasks. One whose result is among dbt's arguments is a parent already.
    """
    if _has_every_barrier(shape):
        order = without_empty_groups(shape.group_order, _filled(groups))
        first_groups = [name for name, before in order.items() if not before]
        return [groups[name] for name in first_groups], [groups[name] for name in last_groups(order)]
    tasks = [task for group in groups.values() for task in group]
    first: list[Node] = [task for task in tasks if task.upstream_task_ids <= others]
    last: list[Node] = [task for task in tasks if task.downstream_task_ids <= others]
    return first, last


def _has_every_barrier(shape: Shape) -> bool:
    return all((other, name) in shape.edges for name, before in shape.group_order.items() for other in before)


def _add_barriers(shape: Shape, groups: Mapping[str, Group]) -> None:
    filled, buffers = _filled(groups), buffers_before(shape)
    for name, before in shape.barriers.items():
        upstream = [groups[other] for other in before if other in filled]
        if upstream and name in filled:
            joins = state_of(groups[name].dag).joins
            joins.add_barrier(upstream, [groups[name]], buffer_name=_shared_name(buffers[name]))


def _shared_name(buffers: list[Unit]) -> str | None:
    """The join adds each rule to it again, because the DAG file's own arguments may give the tasks other rules."""
    return buffers[0].tasks[0].removesuffix(f"_{buffers[0].trigger_rule}") if buffers else None


def _filled(groups: Mapping[str, Group]) -> set[str]:
    return {name for name, group in groups.items() if not is_empty(group)}


def rendered_nodes(unit: Unit, groups: Mapping[str, Group], tasks_maps: Mapping[str, Mapping[str, Node]]) -> list[Node]:
    tasks_map, layer = tasks_maps[unit.layer], groups[unit.layer]
    if unit.nodes:
        return [tasks_map[unit.nodes[0]]] if unit.nodes[0] in tasks_map else []
    if unit.kind == "after_all_test":  # it is named after the project's folder, which no plan knows
        of_nodes = {node.node_id for key, node in tasks_map.items() if key.count(".") >= 2}
        return [child for key, child in layer.children.items() if key.endswith("_test") and key not in of_nodes]
    return [layer.children[layer.child_id(task.removeprefix(f"{unit.layer}."))] for task in unit.tasks]


def _tasks(node: Node) -> list[Task]:
    return list(node) if is_group(node) else [node]
