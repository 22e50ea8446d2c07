"""One all-to-all connection between groups or tasks, through a buffer where that pays and is exact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from cosmos_shaper.predict.buffers import buffer_id, buffer_pays
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.wiring.buffer_safety import buffer_rule, may_precede_buffer
from cosmos_shaper.runtime.wiring.buffer_task import add_buffer, can_add_buffer, cut_edges, remove_task
from cosmos_shaper.runtime.wiring.groups import is_group
from cosmos_shaper.runtime.wiring.side import Side

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Group, Label, Node, Task


class Join:
    """What it adds to Airflow's id sets is logged, so that it can be taken out."""

    def __init__(
        self,
        scope: Group | None,
        upstream: Side,
        downstream: Side,
        *,
        forward: bool = True,
        label: Label | None = None,
        buffer_name: str | None = None,
    ) -> None:
        self.scope = scope  # the group that would hold a buffer; None forbids one
        self.upstream, self.downstream = upstream, downstream
        self.forward = forward  # written with `>>`, not `<<`
        self.label = label
        self._given_name = buffer_name
        self._added: list[tuple[set[str], set[str]]] = []
        self._buffers: dict[str, Task] = {}  # by trigger rule
        self._removed: list[Task] = []
        self._buffered_leaves: dict[str, Task] = {}
        self._buffered_roots: dict[str, Task] = {}

    def wire(self) -> None:
        leaves, roots = self.upstream.tasks, self.downstream.tasks
        if self.scope is not None and buffer_pays(len(leaves), len(roots)) and can_add_buffer():
            self._add_buffers(self.scope)
        self._connect(leaves, {task_id: root for task_id, root in roots.items() if task_id not in self._buffered_roots})
        self._connect(
            {task_id: leaf for task_id, leaf in leaves.items() if task_id not in self._buffered_leaves},
            self._buffered_roots,
        )
        if not self._buffers:
            self._record_direct()
        elif self._all_buffered():
            self._record_buffers()
        if self.label is not None:
            self._add_labels(self.label)

    def side(self, *, upstream: bool) -> Side:
        return self.upstream if upstream else self.downstream

    def unwire(self) -> None:
        for buffer in self._buffers.values():
            remove_task(buffer)
            self._removed.append(buffer)
        for ids, added in self._added:
            ids -= added
        self._added, self._buffers, self._buffered_leaves, self._buffered_roots = [], {}, {}, {}

    def extend(self, more: Side) -> None:
        """Take in more groups or tasks on one side, as when `>>` stands in a loop."""
        side = self.side(upstream=more.is_upstream)
        if len(side.nodes) > 1 and not more.groups and self._attach(more):
            side.include(more)
            return
        self.unwire()
        side.include(more)
        self.wire()

    def is_untouched(self) -> bool:
        """False once the user has wired something of their own to a buffer, or taken something off."""
        buffers = self._buffers.values()
        if any(len(buffer.upstream_task_ids) != len(self._buffered_leaves) for buffer in buffers):
            return False
        return sum(len(buffer.downstream_task_ids) for buffer in buffers) == len(self._buffered_roots)

    def recheck_buffers(self) -> None:
        """The file has run. Files do set trigger rules and the like after wiring, which can leave a buffer inexact."""
        for buffer in self._removed:  # the file may have kept it in a list, and wired that later
            cut_edges(buffer)
        if self._is_exact():
            return
        if not self.is_untouched():
            self._leave_buffers_to_the_file()
        self.unwire()
        self.wire()

    def _leave_buffers_to_the_file(self) -> None:
        """A buffer that the file's own tasks wait for stays for them, but no longer stands before our roots."""
        for rule, buffer in list(self._buffers.items()):
            if buffer.downstream_task_ids - self._buffered_roots.keys():
                for task_id in buffer.downstream_task_ids & self._buffered_roots.keys():
                    self._buffered_roots[task_id].upstream_task_ids.discard(buffer.task_id)
                    buffer.downstream_task_ids.discard(task_id)
                self._added = [
                    (ids, added - {buffer.task_id}) for ids, added in self._added if ids is not buffer.upstream_task_ids
                ]
                del self._buffers[rule]

    def _is_exact(self) -> bool:
        """False if a task was changed after it was wired, in a way that its buffer does not follow."""
        return all(map(may_precede_buffer, self._buffered_leaves.values())) and all(
            buffer_rule(self._buffered_roots[task_id]) == rule
            for rule, buffer in self._buffers.items()
            for task_id in buffer.downstream_task_ids & self._buffered_roots.keys()
        )

    def _add_buffers(self, scope: Group) -> None:
        leaves = {task_id: leaf for task_id, leaf in self.upstream.tasks.items() if may_precede_buffer(leaf)}
        by_rule: dict[str | None, dict[str, Task]] = {}
        for task_id, root in self.downstream.tasks.items():
            by_rule.setdefault(buffer_rule(root), {})[task_id] = root
        paying = sorted(rule for rule, roots in by_rule.items() if rule and buffer_pays(len(leaves), len(roots)))
        for rule in paying:
            roots = by_rule[rule]
            name = self._given_name or self._buffer_name(scope)
            if len(paying) > 1 and rule != "all_success":
                name = f"{name}_{rule}"
            buffer = self._buffers[rule] = add_buffer(scope, name, rule, list(roots.values()))
            self._connect(leaves, {buffer.task_id: buffer})
            self._connect({buffer.task_id: buffer}, roots)
            self._buffered_leaves = leaves
            self._buffered_roots |= roots

    def _attach(self, more: Side) -> bool:
        """The cheap way to extend: the one buffer stays, and only the new tasks are wired."""
        if len(self._buffers) != 1 or not self._all_buffered():
            return False
        ((rule, buffer),) = self._buffers.items()
        side, other = self.side(upstream=more.is_upstream), self.side(upstream=not more.is_upstream)
        parent = next(iter(side.nodes.values())).task_group
        parent_id = None if parent is None else parent.node_id
        if len(other.groups) != 1 or any(task.task_group.node_id != parent_id for task in more.tasks.values()):
            return False  # the buffer's name might change
        if more.is_upstream and all(map(may_precede_buffer, more.tasks.values())):
            self._connect(more.tasks, {buffer.task_id: buffer})
            self._buffered_leaves |= more.tasks
        elif not more.is_upstream and all(
            (buffer_rule(root), root.start_date, root.end_date) == (rule, buffer.start_date, buffer.end_date)
            for root in more.tasks.values()
        ):
            self._connect({buffer.task_id: buffer}, more.tasks)
            self._buffered_roots |= more.tasks
        else:
            return False
        return True

    def _all_buffered(self) -> bool:
        return len(self._buffered_leaves) == len(self.upstream.tasks) and len(self._buffered_roots) == len(
            self.downstream.tasks
        )

    def _buffer_name(self, scope: Group) -> str:
        before, after = self.upstream.name(scope), self.downstream.name(scope)
        name = buffer_id(before or _kind_of(self.upstream), after or _kind_of(self.downstream))
        if before or after:
            return name
        members = "\n".join([*sorted(self.upstream.nodes), "", *sorted(self.downstream.nodes)])
        return f"{name}_{crc32(members.encode()):08x}"

    def _add(self, ids: set[str], more: Iterable[str]) -> None:
        if added := set(more) - ids:
            ids |= added
            self._added.append((ids, added))

    def _connect(self, leaves: dict[str, Task], roots: dict[str, Task]) -> None:
        if not (leaves and roots):
            return
        for leaf in leaves.values():
            self._add(leaf.downstream_task_ids, roots)
        for root in roots.values():
            self._add(root.upstream_task_ids, leaves)
        if not registry.EDGE_IDS.is_on():  # the sets may no longer be all that makes an edge
            _connect_through_airflow(list(leaves.values()), list(roots.values()))

    def _record_direct(self) -> None:
        """What Airflow notes on the groups themselves, for the graph view and its sort."""
        groups_before, groups_after = self.upstream.groups, self.downstream.groups
        # The side that Airflow was called on notes the other's lone tasks; the other side notes every task.
        tasks_before = self.upstream.tasks.keys() if self.forward else self.upstream.nodes.keys() - groups_before.keys()
        tasks_after = (
            self.downstream.nodes.keys() - groups_after.keys() if self.forward else self.downstream.tasks.keys()
        )
        for group in groups_before.values():
            self._add(group.downstream_group_ids, groups_after)
            self._add(group.downstream_task_ids, tasks_after)
        for group in groups_after.values():
            self._add(group.upstream_group_ids, groups_before)
            self._add(group.upstream_task_ids, tasks_before)

    def _record_buffers(self) -> None:
        ids = [buffer.task_id for buffer in self._buffers.values()]
        for group in self.upstream.groups.values():
            self._add(group.downstream_task_ids, ids)
        if len(ids) == 1:
            for group in self.downstream.groups.values():
                self._add(group.upstream_task_ids, ids)

    def _add_labels(self, label: Label) -> None:
        sources: Sequence[Node] = list(self._buffers.values() or self.upstream.nodes.values())
        for source in sources:
            for target in self.downstream.nodes.values():
                start = source.downstream_join_id if is_group(source) else source.task_id
                end = target.upstream_join_id if is_group(target) else target.task_id
                label.add_edge_info(source.dag, start, end)


def _connect_through_airflow(leaves: list[Task], roots: list[Task]) -> None:
    if len(leaves) <= len(roots):
        for leaf in leaves:
            leaf.set_downstream(roots)
    else:
        for root in roots:
            root.set_upstream(leaves)


def _kind_of(side: Side) -> str:
    return "groups" if side.groups else "tasks"
