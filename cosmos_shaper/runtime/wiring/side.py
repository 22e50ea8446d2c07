"""One side of a join."""

from collections.abc import Iterable
from typing import Any

from cosmos_shaper.runtime.compat import TaskGroup
from cosmos_shaper.runtime.wiring.ends import ancestry, leaves_of, roots_of


class Side:
    """The groups and tasks on one side of a `>>`, with the tasks at which they were joined."""

    def __init__(self, nodes: Iterable[Any], *, upstream: bool) -> None:
        self.upstream = upstream
        self.nodes = {node.node_id: node for node in nodes}
        self.ends = {key: leaves_of(node) if upstream else roots_of(node) for key, node in self.nodes.items()}
        self.tasks = {task.task_id: task for tasks in self.ends.values() for task in tasks}

    def include(self, other: "Side") -> None:
        self.nodes |= other.nodes
        self.tasks |= other.tasks
        for key, tasks in other.ends.items():
            self.ends[key] = list({task.task_id: task for task in (*self.ends.get(key, ()), *tasks)}.values())

    @property
    def groups(self) -> dict[str, Any]:
        return {key: node for key, node in self.nodes.items() if isinstance(node, TaskGroup)}

    def name(self, scope: Any) -> str | None:
        """The one group that it is or lies in, below the scope, if there is one."""
        depth = len(ancestry(scope))
        if len(self.nodes) == 1:
            group = next(iter(self.nodes.values()))
        else:
            chains = [ancestry(node) for node in self.nodes.values()]
            if len({chain[depth].node_id for chain in chains}) > 1:
                return None
            group = chains[0][depth]
        return str(group.node_id).removeprefix(scope.child_id("")) if isinstance(group, TaskGroup) else None
