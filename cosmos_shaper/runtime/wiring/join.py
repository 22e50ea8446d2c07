"""One all-to-all connection between groups or tasks, through a buffer where that pays and is exact."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar
from zlib import crc32

from cosmos_shaper.predict.buffers import buffer_id, buffer_pays
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.wiring.buffer_safety import buffer_rule, may_precede_buffer
from cosmos_shaper.runtime.wiring.buffer_task import (
    add_buffer,
    add_edges,
    can_add_buffer,
    cover,
    cut_edges,
    is_being_looped_over,
    remove_task,
    was_given_work,
)
from cosmos_shaper.runtime.wiring.buffer_warnings import (
    drop_waits_for_the_last_run,
    is_named_by_the_file,
    warn_of_a_lost_rule,
    warn_of_a_stranger,
)
from cosmos_shaper.runtime.wiring.groups import ancestry, enclosing_groups, is_group, is_teardown, leaves_of
from cosmos_shaper.runtime.wiring.side import Side

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import BufferSides, Group, Label, Node, Task

_Node = TypeVar("_Node")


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
        self._added: list[tuple[Node, str, set[str]]] = []  # not the set itself, which a slice must watch
        self._buffers: dict[str, Task] = {}  # by trigger rule
        self._left: dict[str, BufferSides] = {}  # the buffers that only the file's own tasks still wait for
        self._names: dict[str, str] = {}  # by trigger rule, the name that each buffer was to get
        self._removed: list[tuple[Task, list[Task], list[Task]]] = []  # with its parents and children
        self._buffered_leaves: dict[str, Task] = {}
        self._buffered_roots: dict[str, Task] = {}
        self._size_when_wired = (0, 0)
        self._lacks_its_buffers = False  # they come when the file has run

    def wire(self) -> None:
        self._size_when_wired = len(self.upstream.tasks), len(self.downstream.tasks)
        if self.scope is not None:
            self._add_buffers(self.scope)
        for leaves, roots in self._direct_pairs():
            self._connect(leaves, roots)
        self._record(self.upstream, self.downstream)

    def side(self, *, upstream: bool) -> Side:
        return self.upstream if upstream else self.downstream

    def buffers(self) -> dict[str, BufferSides]:
        if not self._buffers:
            return self._left
        sides = frozenset(self._buffered_leaves), frozenset(self._buffered_roots)
        return self._left | {buffer.task_id: sides for buffer in self._buffers.values()}

    def unwire(self) -> None:
        for buffer in self._buffers.values():
            roots = self._roots_behind(buffer)
            warn_of_a_lost_rule(buffer, roots)
            self._removed.append((buffer, list(self._buffered_leaves.values()), roots))
            remove_task(buffer)
        for node, name, added in self._added:
            getattr(node, name).difference_update(added)
        self._added, self._buffers, self._names, self._buffered_leaves, self._buffered_roots = [], {}, {}, {}, {}

    def extend(self, more: Side) -> bool:
        """Take in more groups or tasks on one side, as when `>>` stands in a loop. False if the file has cut an edge.

        To keep a loop linear, the join is made again only when it has doubled, and when the file has run.
        """
        side = self.side(upstream=more.is_upstream)
        added = len(_without(more.tasks, side.tasks))
        if not added:
            return self._has_its_direct_edges()
        leaves, roots = len(self.upstream.tasks), len(self.downstream.tasks)
        size = (leaves + added, roots) if more.is_upstream else (leaves, roots + added)
        starts_to_pay = buffer_pays(*size) and not buffer_pays(*self._size_when_wired)
        is_made_again = len(side.nodes) == 1 or starts_to_pay or sum(size) >= 2 * sum(self._size_when_wired)
        if is_made_again and self._buffers and self.scope is not None and is_being_looped_over(self.scope):
            is_made_again = False
        if is_made_again and not self._has_its_direct_edges():
            return False
        side.include(more)
        if is_made_again:
            self.unwire()
            self.wire()
        elif more.is_upstream:
            self._attach_leaves(more)
        else:
            self._attach_roots(more)
        return True

    def is_untouched(self) -> bool:
        """False once the user has wired something of their own to a buffer, or taken something off."""
        buffers = self._buffers.values()
        if not self._has_only_its_leaves() or any(map(was_given_work, buffers)):
            return False
        if sum(len(buffer.downstream_task_ids) for buffer in buffers) != len(self._buffered_roots):
            return False
        return all(buffer.downstream_task_ids <= self._buffered_roots.keys() for buffer in buffers)

    def recheck_buffers(self) -> None:
        """The file has run. Files do set trigger rules and the like after wiring, which can leave a buffer inexact."""
        self._hand_on_edges_of_removed_buffers()
        for buffer in self._buffers.values():
            warn_of_a_lost_rule(buffer, roots := self._roots_behind(buffer))
            drop_waits_for_the_last_run(buffer, roots)
        if self._is_exact() and not (self._lacks_its_buffers or self._has_outgrown_its_buffers()):
            return
        is_as_wired = self._has_all_its_edges_and_no_other_parent() and self._has_its_direct_edges()
        if not is_as_wired or any(map(was_given_work, self._buffers.values())):
            return  # to make it again would undo the file's change, so it is repaired where it stands
        followers = [task for buffer in self._buffers.values() for task in self._release_group_followers(buffer)]
        leaves = self._buffered_leaves
        if not self.is_untouched():
            self._leave_buffers_to_the_file()
        self.unwire()
        self.wire()
        for group, task in followers:
            add_edges([leaf for leaf in leaves_of(group) if leaf.task_id in leaves], [task])

    def _roots_behind(self, buffer: Task) -> list[Task]:
        return [self._buffered_roots[task_id] for task_id in buffer.downstream_task_ids & self._buffered_roots.keys()]

    def _release_group_followers(self, buffer: Task) -> Iterator[tuple[Group, Task]]:
        """Airflow looks past teardowns for a group's leaves, and so joins what follows the group to their buffer."""
        roots = buffer.downstream_task_ids & self._buffered_roots.keys()
        if not any(is_teardown(self._buffered_roots[task_id]) for task_id in roots):
            return
        for task in [buffer.dag.task_dict[task_id] for task_id in sorted(buffer.downstream_task_ids - roots)]:
            shared = {group.node_id for group in enclosing_groups(task)}
            if left := [group for group in enclosing_groups(buffer) if group.node_id not in shared]:
                buffer.downstream_task_ids.discard(task.task_id)
                for node in ancestry(task):
                    node.upstream_task_ids.discard(buffer.task_id)
                yield left[0], task

    def _hand_on_edges_of_removed_buffers(self) -> None:
        """The file may have kept one, and wired it later."""
        for buffer, leaves, roots in self._removed:
            warn_of_a_lost_rule(buffer, roots)
            drop_waits_for_the_last_run(buffer, roots)
            tasks = buffer.dag.task_dict
            parents = [tasks[task_id] for task_id in buffer.upstream_task_ids]
            children = [tasks[task_id] for task_id in buffer.downstream_task_ids]
            if (parents or children) and not is_named_by_the_file(buffer):
                warn_of_a_stranger(f"{[*parents, *children][0].task_id} is joined to the buffer {buffer.task_id}")
            cut_edges(buffer)
            add_edges(parents, roots)
            add_edges(leaves, children)
            if successor := tasks.get(buffer.task_id):  # of the same id, so its own edges may just have been cut
                add_edges([task for task in parents if task.task_id in successor.upstream_task_ids], [successor])
                add_edges([successor], [task for task in children if task.task_id in successor.downstream_task_ids])

    def _has_all_its_edges_and_no_other_parent(self) -> bool:
        buffers = self._buffers.values()
        if any(buffer.dag.task_dict.get(buffer.task_id) is not buffer for buffer in buffers):
            return False
        if not self._has_only_its_leaves():
            return False
        return self._buffered_roots.keys() <= {task_id for buffer in buffers for task_id in buffer.downstream_task_ids}

    def _has_only_its_leaves(self) -> bool:
        return all(buffer.upstream_task_ids == self._buffered_leaves.keys() for buffer in self._buffers.values())

    def _has_its_direct_edges(self) -> bool:
        return all(_are_joined(leaves, roots) for leaves, roots in self._direct_pairs())

    def _direct_pairs(self) -> list[tuple[dict[str, Task], dict[str, Task]]]:
        """The leaves and roots that have no buffer between them."""
        leaves, roots = self.upstream.tasks, self.downstream.tasks
        return [
            (leaves, _without(roots, self._buffered_roots)),
            (_without(leaves, self._buffered_leaves), self._buffered_roots),
        ]

    def _has_outgrown_its_buffers(self) -> bool:
        """True if one join of all that a loop has added would have other buffers."""
        size = len(self.upstream.tasks), len(self.downstream.tasks)
        if self.scope is None or size == self._size_when_wired or not self.is_untouched():
            return False
        names = {rule: name for rule, (name, _) in self._wanted_buffers(self.scope, self._bufferable_leaves()).items()}
        return names != self._names or bool(self._buffers and not self._all_buffered())

    def _leave_buffers_to_the_file(self) -> None:
        """A buffer that the file's own tasks wait for stays for them, but no longer stands before our roots."""
        for rule, buffer in list(self._buffers.items()):
            if buffer.downstream_task_ids - self._buffered_roots.keys():
                for task_id in buffer.downstream_task_ids & self._buffered_roots.keys():
                    self._buffered_roots[task_id].upstream_task_ids.discard(buffer.task_id)
                    buffer.downstream_task_ids.discard(task_id)
                self._added = [
                    (node, name, added - {buffer.task_id})
                    for node, name, added in self._added
                    if node is not buffer or name != "upstream_task_ids"
                ]
                self._left[buffer.task_id] = frozenset(self._buffered_leaves), frozenset()
                del self._buffers[rule]

    def _is_exact(self) -> bool:
        """False if a task was changed after it was wired, in a way that its buffer does not follow."""
        return all(map(may_precede_buffer, self._buffered_leaves.values())) and all(
            buffer_rule(root) == rule == buffer_rule(buffer)
            for rule, buffer in self._buffers.items()
            for root in self._roots_behind(buffer)
        )

    def _bufferable_leaves(self) -> dict[str, Task]:
        return {task_id: leaf for task_id, leaf in self.upstream.tasks.items() if may_precede_buffer(leaf)}

    def _wanted_buffers(self, scope: Group, leaves: dict[str, Task]) -> dict[str, tuple[str, dict[str, Task]]]:
        """By trigger rule, a buffer's name and its roots."""
        by_rule: dict[str | None, dict[str, Task]] = {}
        for task_id, root in self.downstream.tasks.items():
            by_rule.setdefault(buffer_rule(root), {})[task_id] = root
        paying = sorted(rule for rule, roots in by_rule.items() if rule and buffer_pays(len(leaves), len(roots)))
        if not (paying and can_add_buffer(scope)):
            return {}
        name = self._given_name or self._buffer_name(scope)
        return {
            rule: (f"{name}_{rule}" if len(paying) > 1 and rule != "all_success" else name, by_rule[rule])
            for rule in paying
        }

    def _add_buffers(self, scope: Group) -> None:
        if not buffer_pays(*self._size_when_wired):
            return
        leaves = self._bufferable_leaves()
        wanted = self._wanted_buffers(scope, leaves)
        self._lacks_its_buffers = bool(wanted) and is_being_looped_over(scope)
        if self._lacks_its_buffers:
            return
        for rule, (name, roots) in wanted.items():
            buffer = self._buffers[rule] = add_buffer(scope, name, rule, list(roots.values()))
            self._names[rule] = name
            self._connect(leaves, {buffer.task_id: buffer})
            self._connect({buffer.task_id: buffer}, roots)
            self._buffered_leaves = leaves
            self._buffered_roots |= roots

    def _attach_leaves(self, more: Side) -> None:
        buffered = {key: leaf for key, leaf in more.tasks.items() if self._buffers and may_precede_buffer(leaf)}
        self._connect(buffered, {buffer.task_id: buffer for buffer in self._buffers.values()})
        self._connect(buffered, _without(self.downstream.tasks, self._buffered_roots))
        self._connect(_without(more.tasks, buffered), self.downstream.tasks)
        self._buffered_leaves |= buffered
        self._record(more, self.downstream)

    def _attach_roots(self, more: Side) -> None:
        buffered = {}
        for task_id, root in _without(more.tasks, self._buffered_roots).items():
            if buffer := self._buffers.get(buffer_rule(root) or ""):
                cover(buffer, root)
                self._connect({buffer.task_id: buffer}, {task_id: root})
                buffered[task_id] = root
        self._buffered_roots |= buffered
        self._connect(_without(self.upstream.tasks, self._buffered_leaves), buffered)
        self._connect(self.upstream.tasks, _without(more.tasks, self._buffered_roots))
        self._record(self.upstream, more)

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

    def _add(self, node: Node, name: str, more: Iterable[str]) -> None:
        ids = getattr(node, name)
        if added := set(more) - ids:
            ids |= added
            self._added.append((node, name, added))

    def _connect(self, leaves: dict[str, Task], roots: dict[str, Task]) -> None:
        if not (leaves and roots):
            return
        for leaf in leaves.values():
            self._add(leaf, "downstream_task_ids", roots)
        for root in roots.values():
            self._add(root, "upstream_task_ids", leaves)
        if not registry.EDGE_IDS.is_on():  # the sets may no longer be all that makes an edge
            _connect_through_airflow(list(leaves.values()), list(roots.values()))

    def _record(self, upstream: Side, downstream: Side) -> None:
        """What Airflow notes on the groups themselves, for the graph view and its sort."""
        if not self._buffers:
            self._record_direct(upstream, downstream)
        else:
            # Airflow 3 hands the parents of a group without leaves, as of teardowns alone, on to what follows it.
            groups = downstream.groups.values()
            direct = Side((group for group in groups if not self._has_a_buffered_root(group)), upstream=False)
            self._record_direct(upstream, direct)
            if self._all_buffered():
                self._record_buffers(upstream, _without(downstream.groups, direct.groups))
        if self.label is not None:
            self._add_labels(self.label, upstream, downstream)

    def _has_a_buffered_root(self, group: Group) -> bool:
        return any(task.task_id in self._buffered_roots for task in group)

    def _record_direct(self, upstream: Side, downstream: Side) -> None:
        groups_before, groups_after = upstream.groups, downstream.groups
        # The side that Airflow was called on notes the other's lone tasks; the other side notes every task.
        tasks_before = upstream.tasks.keys() if self.forward else upstream.nodes.keys() - groups_before.keys()
        tasks_after = downstream.nodes.keys() - groups_after.keys() if self.forward else downstream.tasks.keys()
        for group in groups_before.values():
            self._add(group, "downstream_group_ids", groups_after)
            self._add(group, "downstream_task_ids", tasks_after)
        for group in groups_after.values():
            self._add(group, "upstream_group_ids", groups_before)
            self._add(group, "upstream_task_ids", tasks_before)

    def _record_buffers(self, upstream: Side, groups_after: dict[str, Group]) -> None:
        ids = [buffer.task_id for buffer in self._buffers.values()]
        for group in upstream.groups.values():
            self._add(group, "downstream_task_ids", ids)
        if len(ids) == 1:
            for group in groups_after.values():
                self._add(group, "upstream_task_ids", ids)

    def _add_labels(self, label: Label, upstream: Side, downstream: Side) -> None:
        sources: Sequence[Node] = list(self._buffers.values() or upstream.nodes.values())
        for source in sources:
            for target in downstream.nodes.values():
                start = source.downstream_join_id if is_group(source) else source.task_id
                end = target.upstream_join_id if is_group(target) else target.task_id
                label.add_edge_info(source.dag, start, end)


def _without(nodes: dict[str, _Node], others: dict[str, _Node]) -> dict[str, _Node]:
    return {node_id: node for node_id, node in nodes.items() if node_id not in others}


def _are_joined(leaves: dict[str, Task], roots: dict[str, Task]) -> bool:
    if not all(leaves.keys() <= root.upstream_task_ids for root in roots.values()):
        return False
    return all(roots.keys() <= leaf.downstream_task_ids for leaf in leaves.values())


def _connect_through_airflow(leaves: list[Task], roots: list[Task]) -> None:
    if len(leaves) <= len(roots):
        for leaf in leaves:
            leaf.set_downstream(roots)
    else:
        for root in roots:
            root.set_upstream(leaves)


def _kind_of(side: Side) -> str:
    return "groups" if side.groups else "tasks"
