"""Carrying out a plan's passes on layers that Cosmos has rendered: moving nodes, and adding edges.

A task keeps its id because it is moved after it was made, into a group that adds no prefix.
"""

import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from cosmos_shaper.layers.order import LATE
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from cosmos_shaper.runtime.worker import current_target


def regroup(plan: Plan, groups: Mapping[str, Any]) -> None:
    target = current_target()
    parts: dict[tuple[str, str], Any] = {}
    moved_late: list[Any] = []
    for layer, node, links in _linked(plan, groups):
        for other_layer, other in links.get("waits_for", ()):
            _add_edge(groups[other_layer].tasks_map[other], node)
        home = LATE if links.get("late") else layer
        group = groups[home]
        if part := links.get("part"):
            if (home, part) not in parts:
                parts[home, part] = _new_part(part, group, part.removeprefix(f"{home}_"))
            group = parts[home, part]
        if home == LATE:
            moved_late.append(node)  # its label keeps the layer that it came from
        elif part and isinstance(node, TaskGroup):
            _show_as(node, node.label)
        if group is not groups[layer]:
            _move(node, group, target and target.task_id)
    late_ids = {task.task_id for node in moved_late for task in _tasks(node)}
    for key in sorted({key for node in moved_late for key in _tasks(node)[-1].downstream_task_ids} - late_ids):
        _move(groups[LATE].dag.task_dict[key], groups[LATE], target and target.task_id)  # a layer's AFTER_ALL test


def _linked(plan: Plan, groups: Mapping[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    for layer, entries in plan.entries.items():
        tasks_map = groups[layer].tasks_map
        for key, links in plan.decoded_links(entries):
            if key in tasks_map:
                yield layer, tasks_map[key], links


def _tasks(node: Any) -> list[Any]:
    return list(node.children.values()) if isinstance(node, TaskGroup) else [node]


def _add_edge(upstream: Any, downstream: Any) -> None:
    last, first = _tasks(upstream)[-1], _tasks(downstream)[0]
    last.downstream_task_ids.add(first.task_id)
    first.upstream_task_ids.add(last.task_id)


def _new_part(name: str, group: Any, label: str) -> Any:
    # `late` adds no prefix, so its parts are made beside it, where they get that of an enclosing group.
    parent = group if group.prefix_group_id else group.parent_group
    part = TaskGroup(group_id=name, prefix_group_id=False, parent_group=parent, dag=group.dag)
    _show_as(part, label)
    if parent is not group:
        _move(part, group, None)
    return part


def _show_as(group: Any, label: str) -> None:
    if not IS_AIRFLOW_2:
        group.group_display_name = label


def _move(node: Any, group: Any, running: str | None) -> None:
    key = node.node_id
    group.children[key] = node.task_group.children.pop(key)
    if isinstance(node, TaskGroup):
        if IS_AIRFLOW_2:
            node.prefix_group_id = False  # or it refuses the dots in its id when it is read back
        object.__setattr__(node, "_group_id", key)
        node.task_group = weakref.proxy(group)
    elif key != running:  # at run time, Cosmos names a task's dataset alias after its group
        object.__setattr__(node, "task_group", weakref.proxy(group))
