"""What one `>>`, or one line that calls `chain()` and the like, joined each time that it ran."""

from __future__ import annotations

import timeit
from collections.abc import Sequence
from functools import cached_property, partial
from operator import attrgetter, is_
from typing import Any

import airflow
from airflow.configuration import conf

from cosmos_shaper.dagfile.probe.contexts import current_group
from cosmos_shaper.runtime.compat import DAGNode, TaskGroup, XComArg, current_dag
from cosmos_shaper.runtime.wiring.buffer_safety import buffer_rule, may_precede_buffer
from cosmos_shaper.runtime.wiring.groups import (
    ancestry,
    enclosing_groups,
    has_own_ends,
    is_teardown,
    leaves_of,
    roots_of,
)

UPSTREAM_IDS, DOWNSTREAM_IDS, _CHILDREN = map(attrgetter, ("upstream_task_ids", "downstream_task_ids", "children"))
_MOST_JOINS_KEPT = 1_000
_RESCANS = airflow.__version__.startswith("2.6.")


class Side:
    def __init__(self, given: Any, *, upstream: bool) -> None:
        self.upstream = upstream
        self.is_group = isinstance(given, TaskGroup)
        self._members = list(given) if isinstance(given, Sequence) else [given]
        self.is_ours = any(map(_places_own_buffers, self._members))
        self.nodes = [
            node
            for member in ([] if self.is_ours else self._members)
            for node in (member.roots if isinstance(member, XComArg) else [member])
            if isinstance(node, DAGNode)
        ]
        # For each node, the tasks that the join reaches: its leaves if it is upstream, else its roots.
        self._joined = [(node, leaves_of(node) if upstream else roots_of(node)) for node in self.nodes]
        self._rescan_seconds: float | None = None
        self._rescans = 0
        self.has_empty_group = not all(tasks for _, tasks in self._joined)
        self.tasks = [task for _, tasks in self._joined for task in tasks]
        self.one_task_per_group = list(
            {id(tasks[0].task_group): tasks[0] for _, tasks in self._joined if tasks}.values()
        )
        self._groups = {node.node_id for node in self.nodes if isinstance(node, TaskGroup)}
        self._dags = {id(_dag_of(node)) for node in self.nodes}
        self._is_plain = len(self.nodes) == len(self._members) and not self.has_empty_group
        self._shared_groups: set[frozenset[str]] = set()
        groups = [node for node in self.nodes if isinstance(node, TaskGroup)]
        for group in groups:
            groups += (child for child in group.children.values() if isinstance(child, TaskGroup))
        self._all_groups = groups
        self.settle()

    def settle(self) -> None:
        """After a join of its own, which leaves a group its roots and leaves."""
        self._state = self._current_state()

    def is_stale(self) -> bool:
        """Whether a group has other roots or leaves by now, as one has that a loop both fills and joins."""
        if self._state == self._current_state():
            return False
        fresh = Side(self._members, upstream=self.upstream)
        self._all_groups = fresh._all_groups
        return list(map(id, fresh.tasks)) != list(map(id, self.tasks))

    def _current_state(self) -> list[int]:
        """Far quicker than finding the roots or leaves."""
        if not self._all_groups:
            return []
        edges = map(DOWNSTREAM_IDS if self.upstream else UPSTREAM_IDS, self.tasks)
        return [sum(map(len, edges)), sum(map(is_teardown, self.tasks)), *map(len, map(_CHILDREN, self._all_groups))]

    def is_for(self, given: Any) -> bool:
        members = given if isinstance(given, Sequence) else [given]
        return len(members) == len(self._members) and all(map(is_, members, self._members))

    def seconds_of_next_rescan(self, task: Any) -> float:
        """For each task that it joins to a group, Airflow 2.6 searches the group for every one joined before."""
        if self._rescan_seconds is None:
            searches = [(node, len(tasks)) for node, tasks in self._joined if _RESCANS and isinstance(node, TaskGroup)]
            self._rescan_seconds = sum(
                count * min(timeit.repeat(partial(group.has_task, task), number=1, repeat=5))
                for group, count in searches
            )
        self._rescans += 1
        return self._rescans * self._rescan_seconds

    def can_stand_for(self, node: Any) -> bool:
        """Whether joining this node to the side adds these edges and does nothing else that matters."""
        return (
            self._is_plain
            and not isinstance(node, TaskGroup)
            and not (self._runs_own_code or has_own_ends(node, "_set_relatives"))
            and node.has_dag()
            and self._dags == {id(node.dag)}
            and self._groups.isdisjoint(group.node_id for group in ancestry(node))
        )

    def ids_of_groups(self) -> list[set[str]]:
        """Where each of its groups lists the tasks that are joined to it."""
        groups = (node for node in self.nodes if isinstance(node, TaskGroup)) if self._groups else ()
        return list(map(DOWNSTREAM_IDS if self.upstream else UPSTREAM_IDS, groups))

    def is_first_in_its_groups(self, task: Any) -> bool:
        """Of those that it shares with this side. It then needs every edge, or they would have false ends."""
        shared = self._enclosing_groups.intersection(group.node_id for group in enclosing_groups(task))
        is_first = shared not in self._shared_groups
        self._shared_groups.add(shared)
        return is_first

    @cached_property
    def _enclosing_groups(self) -> frozenset[str]:
        return frozenset(group.node_id for node in self.nodes for group in enclosing_groups(node))

    @cached_property
    def _runs_own_code(self) -> bool:
        return any(has_own_ends(node, "leaves" if self.upstream else "roots") for node in self.nodes)


def _places_own_buffers(node: Any) -> bool:
    return any(base.__module__.startswith("cosmos_shaper.") for base in type(node).__mro__)


def _dag_of(node: Any) -> Any:
    return node.dag if node.has_dag() else None


class Site:
    def __init__(self, file: str, line: int, shift: int | None) -> None:
        self._place = {"file": file, "line": line, "shift": shift}
        self.seconds = self.seconds_timed = self.rescan_seconds = 0.0
        self.edges_timed = self.edges_recorded = self._calls = self._edges = 0
        self._last: Side | None = None
        self._joins: dict[Any, tuple[Side, Side, dict[str, Any]]] = {}
        self._leaves: set[int] = set()
        self._roots: set[int] = set()

    def note(self, node: Any, others: Any, upstream: bool, label: Any) -> Side:
        own_side = Side(node, upstream=not upstream)
        other_side = self._last
        if not (
            other_side
            and other_side.upstream == upstream
            and other_side.is_for(others)
            and other_side.can_stand_for(node)
            and not other_side.is_stale()
        ):
            other_side = self._last = Side(others, upstream=upstream)
            (self._leaves if upstream else self._roots).update(map(id, other_side.tasks))
        (self._roots if upstream else self._leaves).update(map(id, own_side.tasks))
        key = (id(node), tuple(map(id, other_side.nodes))) if len(self._joins) < _MOST_JOINS_KEPT else None
        if other_side.nodes and own_side.nodes and key not in self._joins:
            self._calls += 1
            self._edges += len(own_side.tasks) * len(other_side.tasks)
            if key:
                group = current_group(_dag_of(node))
                context = {
                    "context_group": group.group_id if group else None,
                    "in_dag_context": current_dag() is _dag_of(node),
                    "is_labelled": label is not None,
                }
                self._joins[key] = (other_side, own_side, context) if upstream else (own_side, other_side, context)
        return other_side

    def add_time(self, seconds: float, edges: int, is_outermost: bool) -> None:
        if is_outermost:
            self.seconds += seconds
        if edges:
            self.seconds_timed += seconds
            self.edges_timed += edges

    def describe(self) -> dict[str, Any]:
        joins = [
            (upstream, downstream, context)
            for upstream, downstream, context in self._joins.values()
            if all(node.has_dag() for node in upstream.nodes + downstream.nodes)
        ]
        return {
            **self._place,
            "calls": self._calls,
            "edges": self._edges,
            "leaves": len(self._leaves),
            "roots": len(self._roots),
            "seconds": self.seconds,
            "recorded_seconds": self.rescan_seconds
            + self.edges_recorded * self.seconds_timed / max(self.edges_timed, 1),
            "joins": [_describe_join(*join) for join in joins] if self._edges > 1 else [],
        }


def _describe_join(upstream: Side, downstream: Side, context: dict[str, Any]) -> dict[str, Any]:
    scope = _groups_holding_all(upstream.nodes + downstream.nodes)

    def describe_side(side: Side, may_stand_beside_buffer: Any) -> dict[str, Any]:
        return {
            "nodes": [node.node_id for node in side.nodes],
            "task_count": len(side.tasks),
            "is_group": side.is_group,
            "is_in_scope": len(side.nodes) == 1 and len(ancestry(side.nodes[0])) == len(scope) + 1,
            "has_empty_group": side.has_empty_group,
            "unbufferable_task": next((task.task_id for task in side.tasks if not may_stand_beside_buffer(task)), None),
        }

    return {
        **context,
        "dag_id": upstream.nodes[0].dag.dag_id,
        "scope": scope[-1] if scope else None,
        "upstream": describe_side(upstream, may_precede_buffer),
        "downstream": describe_side(downstream, buffer_rule),
        "owner": _owner_for_a_buffer(upstream.tasks + downstream.tasks),
        "rules": sorted({rule for rule in map(buffer_rule, downstream.tasks) if rule}),
    }


def _owner_for_a_buffer(neighbours: list[Any]) -> str | None:
    owners = {str(task.owner) for task in neighbours}
    usual = neighbours and neighbours[0].dag.default_args.get("owner", conf.get("operators", "default_owner"))
    return None if not owners or usual in owners else min(owners)


def _groups_holding_all(nodes: list[Any]) -> list[str]:
    """Their ids, outermost first."""
    paths = [ancestry(node)[:-1] for node in nodes]
    return [
        group.node_id
        for depth, group in enumerate(paths[0])
        if all(len(path) > depth and path[depth].node_id == group.node_id for path in paths)
    ]
