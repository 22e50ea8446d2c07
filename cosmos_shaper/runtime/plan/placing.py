"""Moving what Cosmos has rendered into the groups that the plan states.

A task keeps its id because it is moved after it was made, into a group that adds no prefix.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from cosmos_shaper.runtime.wiring.groups import is_group
from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Unit
    from cosmos_shaper.runtime.types import Group, Node


def place(moves: Iterable[tuple[Node, Unit]], top_level: Mapping[str, Group]) -> None:
    target = current_target()
    groups: dict[tuple[str, ...], Group] = {(name,): group for name, group in top_level.items()}
    for node, unit in moves:
        path = unit.groups
        for depth in range(2, len(path) + 1):
            if path[:depth] not in groups:
                parent = groups[path[: depth - 1]]
                groups[path[:depth]] = _nested_group(path[depth - 1], path[depth - 2], parent, top_level[unit.group])
        if unit.group == unit.layer and is_group(node):  # elsewhere, its label keeps the layer that it came from
            _show_as(node, node.label)
        _move(node, groups[path], target and target.task_id)


def _nested_group(name: str, parent_name: str, parent: Group, top_level: Group) -> Group:
    # It is made where it gets the prefix of a layer or an enclosing group, so that two copies of a plan do not collide.
    maker = top_level if top_level.prefix_group_id else top_level.parent_group
    group: Group = TaskGroup(group_id=name, prefix_group_id=False, parent_group=maker, dag=parent.dag)
    _show_as(group, name.removeprefix(f"{parent_name}_"))
    if maker is not parent:
        _move(group, parent, None)
    return group


def _show_as(group: Group, label: str) -> None:
    if not IS_AIRFLOW_2:
        object.__setattr__(group, "group_display_name", label)


def _move(node: Node, group: Group, running: str | None) -> None:
    key, old_group = node.node_id, node.task_group
    assert old_group is not None  # only a DAG's root group has none
    group.children[key] = old_group.children.pop(key)
    if is_group(node):
        if IS_AIRFLOW_2:
            node.prefix_group_id = False  # or it refuses the dots in its id when it is read back
        object.__setattr__(node, "_group_id", key)
        node.task_group = weakref.proxy(group)
    elif key != running:  # at run time, Cosmos names a task's dataset alias after its group
        object.__setattr__(node, "task_group", weakref.proxy(group))
