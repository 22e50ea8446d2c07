"""Catching every way in which a DAG file chains one of our groups.

When ours is the receiver (`ours >> x`, `[x] >> ours`), Airflow calls `set_downstream` or `set_upstream`.
Otherwise it goes through the other side's tasks, and for each one calls our `update_relative`, then reads our
`roots` or `leaves` to add the edges. We make the join in the first call and answer the second with nothing.
That relies on the name and the call order of Airflow's `_set_relatives`; if they change, the edges are direct.
"""

import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any

from cosmos_shaper.runtime.compat import DAGNode, EdgeModifier, TaskGroup
from cosmos_shaper.runtime.wiring.connect import link, warn_of_empty
from cosmos_shaper.runtime.wiring.groups import is_empty, leaves_of, roots_of

_FOR_A_TASK = getattr(vars(DAGNode).get("_set_relatives"), "__code__", None)
_FOR_A_GROUP = getattr(vars(TaskGroup).get("_set_relatives"), "__code__", None)


class Chainable:
    """For a group, or for anything with `_first_nodes` and `_last_nodes`."""

    def set_downstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        if others := self._without_labels(task_or_task_list, upstream=False):
            link(self, others, label=edge_modifier)

    def set_upstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        if others := self._without_labels(task_or_task_list, upstream=True):
            link(others, self, forward=False, label=edge_modifier)

    def update_relative(self, other: Any, upstream: bool = True, edge_modifier: Any = None) -> None:
        caller = sys._getframe(1)
        if caller.f_code is _FOR_A_TASK and (getattr(self, "_deferred", None) or not is_empty(self)):
            self._join_for(other, caller, upstream, edge_modifier)
            self._just_joined = True
        else:
            if caller.f_code is _FOR_A_TASK and isinstance(self, TaskGroup):
                warn_of_empty(self.group_id)
            super().update_relative(other, upstream, edge_modifier)  # type: ignore[misc]

    @property
    def roots(self) -> list[Any]:
        return [] if vars(self).pop("_just_joined", False) else self._root_tasks()

    @property
    def leaves(self) -> list[Any]:
        return [] if vars(self).pop("_just_joined", False) else self._leaf_tasks()

    def _root_tasks(self: Any) -> list[Any]:
        return roots_of(self)

    def _leaf_tasks(self: Any) -> list[Any]:
        return leaves_of(self)

    def _without_labels(self, others: Any, *, upstream: bool) -> list[Any]:
        nodes = []
        for other in others if isinstance(others, Sequence) else [others]:
            if not isinstance(other, EdgeModifier):
                nodes.append(other)
                continue
            near, far = (other.roots, other.leaves) if upstream else (other.leaves, other.roots)
            near.append(_BehindLabel(self))
            for node in far:
                ends = (getattr(node, "group", node), self)
                link(*(ends if upstream else ends[::-1]), forward=not upstream, label=other)
        return nodes

    def _join_for(self, task: Any, caller: FrameType, upstream: bool, label: Any) -> None:
        if (upstream, task.node_id) in vars(self).get("_already_joined", ()):
            self._already_joined.remove((upstream, task.node_id))
            return
        others = [task]
        outer = caller.f_back and caller.f_back.f_back
        if outer and outer.f_code is _FOR_A_GROUP:
            others, label = self._whole_of(outer.f_locals["self"], task, upstream), outer.f_locals.get("edge_modifier")
        link(*((others, self) if upstream else (self, others)), forward=upstream, label=label)

    def _whole_of(self, group: Any, task: Any, upstream: bool) -> list[Any]:
        """The task is the first of a group's ends. Join the group at once, and let the calls for the rest pass."""
        if is_empty(group):  # Airflow 3 hands on what came before it
            nodes = ends = [group.dag.get_task(key) for key in sorted(group.upstream_task_ids)]
        else:
            nodes, ends = [group], leaves_of(group) if upstream else roots_of(group)
        if all(end is not task for end in ends):
            return [task]
        self._already_joined: set[tuple[bool, str]] = {(upstream, end.task_id) for end in ends if end is not task}
        if nodes is not ends:
            self._forget_record(group, upstream)
        return nodes

    def _forget_record(self, group: Any, upstream: bool) -> None:
        """Airflow has just noted a direct join on the group, which the graph view would draw beside the buffer."""
        mine, theirs = ("upstream", "downstream") if upstream else ("downstream", "upstream")
        if isinstance(self, TaskGroup):
            getattr(self, f"{mine}_group_ids").discard(group.group_id)
            getattr(group, f"{theirs}_group_ids").discard(self.group_id)
        else:
            getattr(group, f"{theirs}_task_ids").difference_update(end.task_id for end in self._root_tasks())


class _BehindLabel:
    """Takes our place in a Label, which would otherwise swap a nested group for its parent."""

    def __init__(self, group: Chainable) -> None:
        self.group = group
        self.set_downstream, self.set_upstream = group.set_downstream, group.set_upstream
