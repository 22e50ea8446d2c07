"""One all-to-all connection between groups or tasks, through a buffer where that pays and is exact."""

from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

from cosmos_shaper.predict.buffers import buffer_id, buffer_pays
from cosmos_shaper.runtime.compat import TaskGroup
from cosmos_shaper.runtime.wiring.buffer_task import add_buffer, cut_edges, remove_task
from cosmos_shaper.runtime.wiring.ends import buffer_rule, may_precede_buffer
from cosmos_shaper.runtime.wiring.side import Side


class Join:
    """Edges are put straight into Airflow's id sets, at constant cost, and logged so that they can be taken out."""

    def __init__(self, scope: Any, ups: Side, downs: Side, *, forward: bool, label: Any, name: str | None) -> None:
        self.scope = scope  # the group that would hold a buffer; None forbids one
        self.ups, self.downs = ups, downs
        self.forward = forward  # written with `>>`, not `<<`
        self.label = label
        self._name = name
        self._added: list[tuple[set[str], set[str]]] = []
        self._buffers: dict[str, Any] = {}  # by trigger rule
        self._removed: list[Any] = []
        self._shared_leaves: dict[str, Any] = {}
        self._shared_roots: dict[str, Any] = {}

    def wire(self) -> None:
        leaves, roots = self.ups.tasks, self.downs.tasks
        if self.scope is not None and buffer_pays(len(leaves), len(roots)):
            self._add_buffers()
        self._connect(leaves, {key: root for key, root in roots.items() if key not in self._shared_roots})
        self._connect({key: leaf for key, leaf in leaves.items() if key not in self._shared_leaves}, self._shared_roots)
        if not self._buffers:
            self._record_direct()
        elif self._all_buffered():
            self._record_buffers()
        if self.label is not None:
            self._add_labels()

    def unwire(self) -> None:
        for buffer in self._buffers.values():
            remove_task(buffer)
            self._removed.append(buffer)
        for ids, added in self._added:
            ids -= added
        self._added, self._buffers, self._shared_leaves, self._shared_roots = [], {}, {}, {}

    def extend(self, more: Side) -> None:
        """Take in more groups or tasks on one side, as when `>>` stands in a loop."""
        side = self.ups if more.upstream else self.downs
        if len(side.nodes) > 1 and not more.groups and self._attach(more):
            side.include(more)
            return
        self.unwire()
        side.include(more)
        self.wire()

    def is_untouched(self) -> bool:
        """False once the user has wired something of their own to a buffer, or taken something off."""
        buffers = self._buffers.values()
        return all(len(buffer.upstream_task_ids) == len(self._shared_leaves) for buffer in buffers) and sum(
            len(buffer.downstream_task_ids) for buffer in buffers
        ) == len(self._shared_roots)

    def settle(self) -> None:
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
            if buffer.downstream_task_ids - self._shared_roots.keys():
                for key in buffer.downstream_task_ids & self._shared_roots.keys():
                    self._shared_roots[key].upstream_task_ids.discard(buffer.task_id)
                    buffer.downstream_task_ids.discard(key)
                self._added = [
                    (ids, added - {buffer.task_id}) for ids, added in self._added if ids is not buffer.upstream_task_ids
                ]
                del self._buffers[rule]

    def _is_exact(self) -> bool:
        """False if a task was changed after it was wired, in a way that its buffer does not follow."""
        return all(map(may_precede_buffer, self._shared_leaves.values())) and all(
            buffer_rule(self._shared_roots[key]) == rule
            for rule, buffer in self._buffers.items()
            for key in buffer.downstream_task_ids & self._shared_roots.keys()
        )

    def _add_buffers(self) -> None:
        leaves = {key: leaf for key, leaf in self.ups.tasks.items() if may_precede_buffer(leaf)}
        by_rule: dict[str | None, dict[str, Any]] = {}
        for key, root in self.downs.tasks.items():
            by_rule.setdefault(buffer_rule(root), {})[key] = root
        paying = sorted(rule for rule, roots in by_rule.items() if rule and buffer_pays(len(leaves), len(roots)))
        for rule in paying:
            roots = by_rule[rule]
            name = self._buffer_name() + ("" if len(paying) == 1 or rule == "all_success" else f"_{rule}")
            buffer = self._buffers[rule] = add_buffer(self.scope, name, rule, list(roots.values()))
            self._connect(leaves, {buffer.task_id: buffer})
            self._connect({buffer.task_id: buffer}, roots)
            self._shared_leaves = leaves
            self._shared_roots |= roots

    def _attach(self, more: Side) -> bool:
        """The cheap way to extend: the one buffer stays, and only the new tasks are wired."""
        if len(self._buffers) != 1 or not self._all_buffered():
            return False
        ((rule, buffer),) = self._buffers.items()
        side, other = (self.ups, self.downs) if more.upstream else (self.downs, self.ups)
        known = next(iter(side.nodes.values()))
        if len(other.groups) != 1 or any(
            task.task_group.node_id != known.task_group.node_id for task in more.tasks.values()
        ):
            return False  # the buffer's name might change
        if more.upstream and all(map(may_precede_buffer, more.tasks.values())):
            self._connect(more.tasks, {buffer.task_id: buffer})
            self._shared_leaves |= more.tasks
        elif not more.upstream and all(
            (buffer_rule(root), root.start_date, root.end_date) == (rule, buffer.start_date, buffer.end_date)
            for root in more.tasks.values()
        ):
            self._connect({buffer.task_id: buffer}, more.tasks)
            self._shared_roots |= more.tasks
        else:
            return False
        return True

    def _all_buffered(self) -> bool:
        return len(self._shared_leaves) == len(self.ups.tasks) and len(self._shared_roots) == len(self.downs.tasks)

    def _buffer_name(self) -> str:
        if self._name:
            return self._name
        sides = (self.ups, self.downs)
        names = [side.name(self.scope) for side in sides]
        name = buffer_id(
            *(each or ("groups" if side.groups else "tasks") for each, side in zip(names, sides, strict=True))
        )
        if any(names):
            return name
        members = "\n".join([*sorted(self.ups.nodes), "", *sorted(self.downs.nodes)])
        return f"{name}_{crc32(members.encode()):08x}"

    def _add(self, ids: set[str], more: Iterable[str]) -> None:
        if added := set(more) - ids:
            ids |= added
            self._added.append((ids, added))

    def _connect(self, leaves: dict[str, Any], roots: dict[str, Any]) -> None:
        if leaves and roots:
            for leaf in leaves.values():
                self._add(leaf.downstream_task_ids, roots)
            for root in roots.values():
                self._add(root.upstream_task_ids, leaves)

    def _record_direct(self) -> None:
        """What Airflow notes on the groups themselves, for the graph view and its sort."""
        for side, other, mine in ((self.ups, self.downs, "downstream"), (self.downs, self.ups, "upstream")):
            groups = other.groups
            tasks: Iterable[str] = other.nodes.keys() - groups.keys()
            if self.forward != side.upstream:
                tasks = other.tasks
            for group in side.groups.values():
                self._add(getattr(group, f"{mine}_group_ids"), groups)
                self._add(getattr(group, f"{mine}_task_ids"), tasks)

    def _record_buffers(self) -> None:
        ids = [buffer.task_id for buffer in self._buffers.values()]
        for group in self.ups.groups.values():
            self._add(group.downstream_task_ids, ids)
        for group in self.downs.groups.values() if len(ids) == 1 else ():
            self._add(group.upstream_task_ids, ids)

    def _add_labels(self) -> None:
        sources: Sequence[Any] = list(self._buffers.values() or self.ups.nodes.values())
        for source in sources:
            for target in self.downs.nodes.values():
                start = source.downstream_join_id if isinstance(source, TaskGroup) else source.task_id
                end = target.upstream_join_id if isinstance(target, TaskGroup) else target.task_id
                self.label.add_edge_info(source.dag, start, end)
