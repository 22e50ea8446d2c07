"""One side of a join."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.wiring.groups import ancestry, is_group, leaves_of, roots_of

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Group, Node


class Side:
    """The groups and tasks on one side of a `>>`. `tasks` holds their leaves if it is upstream, or else their roots."""

    def __init__(self, nodes: Iterable[Node], *, upstream: bool) -> None:
        self.is_upstream = upstream
        self.nodes = {node.node_id: node for node in nodes}
        tasks_of = leaves_of if upstream else roots_of
        self.tasks = {task.task_id: task for node in self.nodes.values() for task in tasks_of(node)}

    def include(self, other: Side) -> None:
        self.nodes |= other.nodes
        self.tasks |= other.tasks

    def has_same_members(self, other: Side) -> bool:
        return self.nodes.keys() == other.nodes.keys() and self.tasks.keys() == other.tasks.keys()

    @property
    def groups(self) -> dict[str, Group]:
        return {node_id: node for node_id, node in self.nodes.items() if is_group(node)}

    def name(self, scope: Group) -> str | None:
        """The one group that it is or lies in, below the scope, if there is one."""
        if len(self.nodes) == 1:
            (node,) = self.nodes.values()
        else:
            depth = len(ancestry(scope))
            children = [ancestry(member)[depth] for member in self.nodes.values()]
            if len({child.node_id for child in children}) > 1:
                return None
            node = children[0]
        return node.node_id.removeprefix(scope.child_id("")) if is_group(node) else None
