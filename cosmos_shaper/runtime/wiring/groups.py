"""A group's roots, leaves and place in the DAG. A task is its own root and leaf."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import sys
import warnings
from types import SimpleNamespace
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.compat import MappedTaskGroup, TaskGroup
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.user_modules import is_known

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from cosmos_shaper.runtime.types import Group, Node, Task

TASK_EDGES = ("upstream_task_ids", "downstream_task_ids")
GROUP_EDGES = (*TASK_EDGES, "upstream_group_ids", "downstream_group_ids")


def is_group(node: object) -> TypeIs[Group]:
    return isinstance(node, TaskGroup)


def roots_of(node: Node) -> list[Task]:
    return _outermost(node, "get_roots", "upstream_task_ids")


def leaves_of(node: Node) -> list[Task]:
    return _outermost(node, "get_leaves", "downstream_task_ids")


def _outermost(node: Node, method: str, relatives: str) -> list[Task]:
    if not is_group(node):
        return [node]
    tasks = list(node)
    is_overridden = getattr(node.__class__, method) is not getattr(TaskGroup, method)
    if is_overridden or any(map(is_teardown, tasks)) or not registry.GROUP_LEAVES.is_on():
        return list(getattr(node, method)())
    # The same answer as Airflow's, which on 2.6 takes a scan of every subgroup for each edge.
    inside = {task.task_id for task in tasks}
    return [task for task in tasks if getattr(task, relatives).isdisjoint(inside)]


def is_empty(node: object) -> bool:
    return is_group(node) and next(iter(node), None) is None


def has_own_ends(node: object, ends: str) -> bool:
    """Whether the user's class replaces what Airflow asks of the argument of a join. `ends` is roots or leaves."""
    for base in node.__class__.__mro__:
        is_own = not is_known(base.__module__)
        if is_own and (ends in vars(base) or "update_relative" in vars(base)):
            return True
    return False


def warn_of_empty(name: str) -> None:
    warnings.warn(
        f"The task group {name!r} is empty. Airflow 2 does not connect the groups around it; "
        "Airflow 3 does, and fails if nothing comes before it. Check its selection.",
        stacklevel=2,
    )


def is_teardown(task: Task) -> bool:
    return bool(getattr(task, "is_teardown", False))


def is_branch(task: Task) -> bool:
    return any("Branch" in base.__name__ for base in task.__class__.__mro__)


def enclosing_groups(node: Node) -> list[Group]:
    """From the DAG's root group down to the node's parent."""
    groups = []
    group = node.task_group
    while group is not None:
        groups.append(group)
        group = group.task_group
    return groups[::-1]


def ancestry(node: Node) -> list[Node]:
    """From the DAG's root group down to the node itself."""
    return [*enclosing_groups(node), node]


def in_mapped_group(node: Node) -> bool:
    member: Node | None = node
    while member is not None and not isinstance(member, MappedTaskGroup):
        member = member.task_group
    return member is not None


def has_another_holder(owner: object, name: str, owners: int = 1) -> bool:
    """Whether a variable or an iterator refers to that attribute's container too."""
    return _references(owner, name) - owners >= _references(SimpleNamespace(ids=set()), "ids")


def _references(owner: object, name: str) -> int:
    return sys.getrefcount(getattr(owner, name))
