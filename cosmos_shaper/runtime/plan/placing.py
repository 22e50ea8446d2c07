"""Moving what Cosmos has rendered into the groups that the plan states.

A task keeps its id because it is moved after it was made, into a group that adds no prefix.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING
from zlib import crc32

from cosmos_shaper.model.naming import MAX_GROUP_ID
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, IS_AIRFLOW_3_0, TaskGroup
from cosmos_shaper.runtime.wiring.groups import is_group
from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Unit
    from cosmos_shaper.runtime.types import Group, Node


def place(moves: Iterable[tuple[Node, Unit]], top_level: Mapping[str, Group]) -> None:
    target = current_target()
    running = target.task_id if target else None
    groups: dict[tuple[str, ...], Group] = {(name,): group for name, group in top_level.items()}
    moved_groups = []
    for node, unit in moves:
        path = unit.groups
        for depth in range(2, len(path) + 1):
            if path[:depth] not in groups:
                parent = groups[path[: depth - 1]]
                groups[path[:depth]] = _nested_group(path[depth - 1], path[depth - 2], parent, top_level[unit.group])
        if is_group(node):
            moved_groups.append(node)
            if unit.group == unit.layer:  # elsewhere, its label keeps the layer that it came from
                _show_as(node, node.label)
        _move(node, groups[path], running)
    if IS_AIRFLOW_3_0:
        # At run time Cosmos names a dataset alias after the task's group, and a worker reads nothing back.
        renamable = [group for group in moved_groups if running not in group.children]
        _without_dots([*renamable, *groups.values()], top_level.values())


def _nested_group(name: str, parent_name: str, parent: Group, top_level: Group) -> Group:
    # It is made where it gets the prefix of a layer or an enclosing group, so that two copies of a plan do not collide.
    maker = top_level if top_level.prefix_group_id else top_level.parent_group
    group: Group = TaskGroup(group_id=name, prefix_group_id=False, parent_group=maker, dag=parent.dag)
    _show_as(group, name.removeprefix(f"{parent_name}_"))
    if maker is not parent:
        _move(group, parent, None)
    return group


def _without_dots(groups: list[Group], top_level: Iterable[Group]) -> None:
    """Airflow 3.0 refuses to read back a group whose own id has a dot. The ids of the tasks inside stay."""
    renamed: dict[str, str] = {}
    for group in groups:
        parent, old_id = group.task_group, group.group_id
        if parent is None or "." not in group._group_id:
            continue
        new_id = old_id.replace(".", "__")
        if len(new_id) > MAX_GROUP_ID:
            new_id = f"{new_id[: MAX_GROUP_ID - 9]}_{crc32(old_id.encode()):08x}"
        _show_as(group, group.group_display_name or old_id)
        object.__setattr__(group, "_group_id", new_id)
        if group.prefix_group_id:
            child_ids = _ChildIds(group, old_id)
            vars(group).update(add=child_ids.add, child_id=child_ids.child_id)
        parent.children[new_id] = parent.children.pop(old_id)
        renamed[old_id] = new_id
    stack = list(top_level) if renamed else []
    for group in stack:
        stack += filter(is_group, group.children.values())
        for ids in (group.upstream_group_ids, group.downstream_group_ids):
            for old_id in ids & renamed.keys():
                ids.remove(old_id)
                ids.add(renamed[old_id])


class _ChildIds:
    """A task added to a renamed group gets the old prefix. A group gets the new one, as it does when read back."""

    def __init__(self, group: Group, old_id: str) -> None:
        self._group, self._old_id = group, old_id
        self._inner_groups: set[str] = set()

    def add(self, child: Node) -> Node:
        if is_group(child):
            self._inner_groups.add(child._group_id)
        added: Node = TaskGroup.add(self._group, child)
        return added

    def child_id(self, label: str) -> str:
        return f"{self._group.group_id if label in self._inner_groups else self._old_id}.{label}"


def _show_as(group: Group, label: str) -> None:
    if not IS_AIRFLOW_2:
        group.group_display_name = label


def _move(node: Node, group: Group, running: str | None) -> None:
    key, old_group = node.node_id, node.task_group
    assert old_group is not None  # only a DAG's root group has none
    group.children[key] = old_group.children.pop(key)
    if is_group(node):
        if IS_AIRFLOW_2:
            node.prefix_group_id = False  # or it refuses the dots in its id when it is read back
            vars(node)["child_id"] = partial("{}.{}".format, key)  # for a task that the file adds, or asks for
        object.__setattr__(node, "_group_id", key)
        node.task_group = weakref.proxy(group)
    elif key != running:  # at run time, Cosmos names a task's dataset alias after its group
        object.__setattr__(node, "task_group", weakref.proxy(group))
