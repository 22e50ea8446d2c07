"""Catching every way in which a DAG file chains one of our groups.

When ours is the receiver (`ours >> x`, `[x] >> ours`), Airflow calls `set_downstream` or `set_upstream`.
Otherwise its `_set_relatives` goes through the other side's tasks, and for each one calls our `update_relative`, then
reads our `roots` or `leaves` to add the edges. We make the join in the first call and answer the second with nothing.
That answer goes only to the very call whose join we have made, so if Airflow changes, the edges are direct.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, cast

from cosmos_shaper.runtime.compat import DAGNode, EdgeModifier, TaskGroup
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.patch import log_plain_path
from cosmos_shaper.runtime.user_modules import is_known
from cosmos_shaper.runtime.wiring.groups import has_own_ends, is_empty, is_group, leaves_of, roots_of, warn_of_empty

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Group, Label, Node, Task


def can_catch_every_join() -> bool:
    if not registry.SET_RELATIVES.is_on():
        return False
    code = _code_of_set_relatives(DAGNode)
    uses = [name for name in code.co_names if name in ("update_relative", "leaves", "roots")] if code else []
    if uses != ["update_relative", "leaves", "roots"]:  # names are listed in the order of their first use
        log_plain_path("this Airflow chains tasks in a way that it does not know")
        return False
    return True


def _code_of_set_relatives(owner: type) -> CodeType | None:
    return getattr(vars(owner).get(registry.SET_RELATIVES.name), "__code__", None)


def hides_own_method(node: Chainable, name: str) -> bool:
    """Whether the user's would run but for ours, as in `class Fast(DbtTaskGroup, CompanyGroup)`."""
    return isinstance(node, TaskGroup) and _is_own(super(Chainable, node), name)


def _is_own(owner: object, method: str) -> bool:
    return not is_known(getattr(getattr(owner, method), "__globals__", {}).get("__name__", ""))


def _has_its_own_way(group: Group, *methods: str) -> bool:
    """A bare TaskGroup has none to respect, and Airflow would hash the whole DAG for each of its leaves."""
    if any(_is_own(group, name) for name in methods):
        return True
    return group.__class__ is not TaskGroup and can_catch_every_join()


def _link(upstream: object, downstream: object, *, forward: bool = True, label: Label | None = None) -> None:
    from cosmos_shaper.runtime.wiring.connect import link  # a plan's worker may make no join

    link(upstream, downstream, forward=forward, label=label)


class _JoinedInCall:
    """The tasks whose join we have made, for one running call of Airflow's."""

    def __init__(self, frame: FrameType, task_ids: set[str]) -> None:
        self.frame, self.task_ids = frame, task_ids

    def __reduce__(self) -> tuple[object, ...]:
        return type(None), ()  # a copy of the DAG is in no call


class Chainable:
    """For a group, or for anything with `_shaper_first_nodes` and `_shaper_last_nodes`."""

    __joined_task: _JoinedInCall | None = None
    __joined_group: _JoinedInCall | None = None

    def set_downstream(self, *positional: Any, **named: Any) -> Any:
        if hides_own_method(self, "set_downstream"):  # which may have any parameters, and a result
            return super().set_downstream(*positional, **named)  # type: ignore[misc]
        return self.__set_downstream(*positional, **named)

    def set_upstream(self, *positional: Any, **named: Any) -> Any:
        if hides_own_method(self, "set_upstream"):
            return super().set_upstream(*positional, **named)  # type: ignore[misc]
        return self.__set_upstream(*positional, **named)

    def __set_downstream(self, task_or_task_list: object, edge_modifier: Label | None = None) -> None:
        if others := self.__without_labels(task_or_task_list, upstream=False):
            _link(self, others, label=edge_modifier)

    def __set_upstream(self, task_or_task_list: object, edge_modifier: Label | None = None) -> None:
        if others := self.__without_labels(task_or_task_list, upstream=True):
            _link(others, self, forward=False, label=edge_modifier)

    # If our class extends that of the group on the left, Python calls these first. The plain path has no other way in.
    def __rrshift__(self, other: object) -> Chainable:
        if not is_group(other) or (hides_own_method(self, "__rrshift__") and not _is_own(other, "__rrshift__")):
            return super().__rrshift__(other)  # type: ignore[misc, no-any-return]
        if _has_its_own_way(other, "__rshift__", "set_downstream"):
            return NotImplemented
        _link(other, self)
        return self

    def __rlshift__(self, other: object) -> Chainable:
        if not is_group(other) or (hides_own_method(self, "__rlshift__") and not _is_own(other, "__rlshift__")):
            return super().__rlshift__(other)  # type: ignore[misc, no-any-return]
        if _has_its_own_way(other, "__lshift__", "set_upstream"):
            return NotImplemented
        _link(self, other, forward=False)
        return self

    def update_relative(self, other: Node, upstream: bool = True, edge_modifier: Label | None = None) -> None:
        caller = sys._getframe(1)
        if caller.f_code is _code_of_set_relatives(DAGNode):
            if is_group(self) and is_empty(self):
                warn_of_empty(self.group_id)
            elif can_catch_every_join() and not has_own_ends(self, "roots" if upstream else "leaves"):
                self.__join_task(other, caller, upstream, edge_modifier)
                self.__joined_task = _JoinedInCall(caller, {other.node_id})
                return
        super().update_relative(other, upstream, edge_modifier)  # type: ignore[misc]

    @property
    def roots(self) -> list[Task]:
        return [] if self.__has_joined_for(sys._getframe(1)) else self._shaper_roots()

    @property
    def leaves(self) -> list[Task]:
        return [] if self.__has_joined_for(sys._getframe(1)) else self._shaper_leaves()

    def _shaper_roots(self) -> list[Task]:
        return roots_of(cast("Group", self))

    def _shaper_leaves(self) -> list[Task]:
        return leaves_of(cast("Group", self))

    def __has_joined_for(self, caller: FrameType) -> bool:
        joined, self.__joined_task = self.__joined_task, None
        return joined is not None and joined.frame is caller

    def __without_labels(self, others: object, *, upstream: bool) -> list[object]:
        nodes = []
        for other in others if isinstance(others, Sequence) else [others]:
            if not isinstance(other, EdgeModifier):
                nodes.append(other)
            elif registry.LABEL_SIDES.is_on():
                self.__join_label(other, upstream=upstream)
            else:
                self.__leave_label_to_airflow(other, upstream=upstream)
        return nodes

    def __join_label(self, label: Label, *, upstream: bool) -> None:
        if upstream:
            label.roots.append(_BehindLabel(self))
            for node in label.leaves:
                _link(getattr(node, "group", node), self, forward=False, label=label)
        else:
            label.leaves.append(_BehindLabel(self))
            for node in label.roots:
                _link(self, getattr(node, "group", node), label=label)

    def __leave_label_to_airflow(self, label: Label, *, upstream: bool) -> None:
        if not is_group(self):
            label.update_relative(self, upstream=not upstream)
        elif upstream:
            TaskGroup.set_upstream(self, label)
        else:
            TaskGroup.set_downstream(self, label)

    def __join_task(self, task: Node, caller: FrameType, upstream: bool, label: Label | None) -> None:
        others = [task]
        outer = caller.f_back and caller.f_back.f_back  # past the task's set_downstream or set_upstream
        if outer and outer.f_code.co_name == "postpone_or_join":  # another DAG's slice is open
            outer = outer.f_back
        if outer and outer.f_code is _code_of_set_relatives(TaskGroup) and is_group(outer.f_locals.get("self")):
            if self.__was_joined_with_its_group(task, outer):
                return
            others, label = self.__group_around(task, outer, upstream), outer.f_locals.get("edge_modifier")
        if upstream:
            _link(others, self, label=label)
        else:
            _link(self, others, forward=False, label=label)

    def __was_joined_with_its_group(self, task: Node, call: FrameType) -> bool:
        joined = self.__joined_group
        if joined is None or joined.frame is not call or task.node_id not in joined.task_ids:
            return False
        joined.task_ids.remove(task.node_id)
        if not joined.task_ids:
            self.__joined_group = None
        return True

    def __group_around(self, task: Node, call: FrameType, upstream: bool) -> list[Node]:
        """The task is the first of a group's leaves or roots. Join the whole group, and let the other calls pass."""
        group: Group = call.f_locals["self"]
        if is_empty(group):  # Airflow 3 hands on what came before it
            tasks = [group.dag.get_task(task_id) for task_id in sorted(group.upstream_task_ids)]
        else:
            tasks = leaves_of(group) if upstream else roots_of(group)
        if all(member is not task for member in tasks):
            return [task]
        still_to_come = {member.task_id for member in tasks if member is not task}
        self.__joined_group = _JoinedInCall(call, still_to_come) if still_to_come else None
        if is_empty(group):
            return list(tasks)
        self.__forget_direct_join(group, upstream)
        return [group]

    def __forget_direct_join(self, group: Group, upstream: bool) -> None:
        """Airflow has just noted a direct join on the group, which the graph view would draw beside the buffer."""
        if not is_group(self):
            noted = group.downstream_task_ids if upstream else group.upstream_task_ids
            noted.difference_update(root.task_id for root in self._shaper_roots())
        elif upstream:
            self.upstream_group_ids.discard(group.group_id)
            group.downstream_group_ids.discard(self.group_id)
        else:
            self.downstream_group_ids.discard(group.group_id)
            group.upstream_group_ids.discard(self.group_id)


class _BehindLabel:
    """Takes our place in a Label, which would otherwise swap a nested group for its parent."""

    def __init__(self, group: Chainable) -> None:
        self.group = group
        self.set_downstream, self.set_upstream = group.set_downstream, group.set_upstream
