"""Timing each line that wires tasks, and recording what a slow line would still do instead of doing it.

A recorded task gets one edge to each group on the other side. So the edges that exist are among the true ones,
and every group has its true roots and leaves for the lines that follow.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from operator import attrgetter
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmos_shaper.dagfile.probe.origins import is_user_code
from cosmos_shaper.dagfile.probe.renders import Renders
from cosmos_shaper.dagfile.probe.sites import DOWNSTREAM_IDS, UPSTREAM_IDS, Side, Site
from cosmos_shaper.dagfile.probe.stopwatch import OWN, Stopwatch
from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.compat import DAGNode, TaskGroup

_SECONDS_A_LINE = 0.25
_SECONDS_IN_ALL = 2.0
_LIBRARIES = ("airflow", "cosmos", "cosmos_shaper", "contextlib")
_TASK_ID = attrgetter("task_id")
_EDGES_ALWAYS_MADE = 200_000  # for a comparison, as any library may read them
READS_EDGES = (
    *("stream_task_ids", "stream_list", "direct_relative", "flat_relative", "get_upstreams_"),
    "priority_weight_total",
)

if TYPE_CHECKING:
    _Joins = dict[int, tuple[Side, list[Any]]]  # a side, and the tasks that are joined to it


class _Shift(NamedTuple):
    """The `>>` or `<<` that is running."""

    frame: Any
    number: int
    line: int


class _RunningJoin(NamedTuple):
    site: Site
    side: Side


class Recorder:
    def __init__(self, watch: Stopwatch, renders: Renders, may_read_edges: Callable[[], bool] | None) -> None:
        """A comparison gives `may_read_edges`, about the code loaded so far. Edges are then made, but directly."""
        self._may_read_edges = may_read_edges
        self._edges_to_make: float = _EDGES_ALWAYS_MADE if may_read_edges else 0
        self.sites: dict[tuple[str, int, int | None], Site] = {}
        self._recorded: _Joins = {}  # whose edges are still to be made
        self._made: _Joins = {}
        self._watch, self._renders = watch, renders
        self._shift: _Shift | None = None
        self._current: _RunningJoin | None = None

    def install(self) -> None:
        DAGNode.set_downstream = self._setter(upstream=False)
        DAGNode.set_upstream = self._setter(upstream=True)

    def shift(self, number: int, line: int, forward: bool, left: Any, right: Any) -> Any:
        outer = self._shift
        self._shift = _Shift(sys._getframe(1), number, line)
        try:
            return left >> right if forward else left << right
        finally:
            self._shift = outer

    def _setter(self, *, upstream: bool) -> Callable[..., None]:
        # It takes the place of Airflow's, so the call stack keeps the depth that our groups look for.
        def set_relatives(node: Any, task_or_task_list: Any, edge_modifier: Any = None) -> None:
            with self._joining(node, task_or_task_list, upstream, edge_modifier) as for_real:
                if for_real:
                    node._set_relatives(task_or_task_list, upstream=upstream, edge_modifier=edge_modifier)

        return set_relatives

    @contextmanager
    def _joining(self, node: Any, others: Any, upstream: bool, label: Any) -> Iterator[bool]:
        if self._renders.in_progress:
            with self._watch.timing("edges_in_groups"):
                yield True
            return
        outer = self._current
        if outer and outer.side.is_for(others):  # one of a group's roots or leaves
            site, other_side = outer
        else:
            with self._watch.timing(OWN):
                site = self._site()
                other_side = site.note(node, others, upstream, label)
        self._current = _RunningJoin(site, other_side)
        try:
            if self._is_over_budget(site) and other_side.can_stand_for(node):
                with self._watch.timing(OWN):
                    self._record(node, site, other_side)
                yield False
                return
            start = time.perf_counter()
            with self._watch.timing("wiring"):
                yield True
            site.add_time(
                time.perf_counter() - start, 0 if isinstance(node, TaskGroup) else len(other_side.tasks), not outer
            )
        finally:
            self._current = outer
            if not (outer and outer.side is other_side):
                with self._watch.timing(OWN):
                    other_side.settle()

    def _is_over_budget(self, site: Site) -> bool:
        in_all = self._watch.seconds["wiring"]
        return site.edges_timed > 0 and (site.seconds_timed > _SECONDS_A_LINE or in_all > _SECONDS_IN_ALL)

    def _record(self, task: Any, site: Site, other_side: Side) -> None:
        site.edges_recorded += len(other_side.tasks)
        site.rescan_seconds += other_side.seconds_of_next_rescan(task)
        joined = other_side.tasks
        if len(joined) > len(other_side.nodes) or len(joined) > 8:
            is_made = self._makes_edges(len(joined))
            if not is_made and not other_side.is_first_in_its_groups(task):
                joined = other_side.one_task_per_group
            (self._made if is_made else self._recorded).setdefault(id(other_side), (other_side, []))[1].append(task)
        _join(task, other_side, joined)
        for ids in other_side.ids_of_groups() if self._may_read_edges else ():
            ids.add(task.task_id)

    def _makes_edges(self, count: int) -> bool:
        self._edges_to_make -= count
        if self._edges_to_make < 0 and self._may_read_edges and not self._recorded:
            if self._may_read_edges():
                self._edges_to_make = inf
            else:
                sys.addaudithook(self._watch_for_a_reader)
        return self._edges_to_make >= 0

    def _watch_for_a_reader(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The file may yet import a module that reads edges."""
        if event == "exec" and self._recorded and _reads_edges(arguments[0]):
            self._edges_to_make = inf
            for key, (other_side, tasks) in self._recorded.items():
                self._made.setdefault(key, (other_side, []))[1].extend(tasks)
                for task in tasks:
                    _join(task, other_side, other_side.tasks)
            self._recorded.clear()

    def _site(self) -> Site:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            frame = frame.f_back
        key: tuple[str, int, int | None] = (frame.f_code.co_filename, frame.f_lineno, None)
        if self._shift and self._shift.frame is frame:
            key = (frame.f_code.co_filename, self._shift.line, self._shift.number)
        if key not in self.sites:
            self.sites[key] = Site(*key)
        return self.sites[key]

    def add_products(self, dag: Any, described: dict[str, Any]) -> None:
        """Pairs of lists, in which every task of the second waits for every task of the first.

        One that was made, and is still whole, is cut back to a recorded one, as its edges take minutes to serialize.
        """
        for other_side, tasks in (*self._recorded.values(), *self._made.values()):
            for ids in other_side.ids_of_groups() if tasks[0].dag is dag else ():  # or drawing takes as long
                ids.difference_update(map(_TASK_ID, tasks[1:]))
        recorded = (join for join in self._recorded.values() if join[1][0].dag is dag)
        products = described["products"] = [_product(other_side, tasks) for other_side, tasks in recorded]
        for other_side, tasks in self._made.values():
            upstream, downstream = _product(other_side, tasks)
            if tasks[0].dag is not dag or not _is_whole(dag, upstream, set(downstream)):
                continue
            products.append((upstream, downstream))
            kept = {tasks[0].task_id, *map(_TASK_ID, other_side.one_task_per_group)}
            cut = set(downstream) - kept
            for task_id in set(upstream) - kept:
                children = DOWNSTREAM_IDS(dag.task_dict[task_id])
                children.difference_update(cut)
                described["tasks"][task_id]["downstream"] = list(children)


def _product(other_side: Side, tasks: list[Any]) -> tuple[list[str], list[str]]:
    upstream, downstream = (other_side.tasks, tasks) if other_side.upstream else (tasks, other_side.tasks)
    return list(map(_TASK_ID, upstream)), list(map(_TASK_ID, downstream))


def _is_whole(dag: Any, upstream: list[str], downstream: set[str]) -> bool:
    tasks = dag.task_dict
    has_the_tasks = tasks.keys() >= {*upstream, *downstream}
    return has_the_tasks and all(downstream.issubset(tasks[task_id].downstream_task_ids) for task_id in upstream)


def _join(task: Any, other_side: Side, others: list[Any]) -> None:
    mine, theirs = (UPSTREAM_IDS, DOWNSTREAM_IDS) if other_side.upstream else (DOWNSTREAM_IDS, UPSTREAM_IDS)
    task_id = task.task_id
    mine(task).update(map(_TASK_ID, others))
    for ids in map(theirs, others):
        ids.add(task_id)


def _reads_edges(code: object) -> bool:
    if not isinstance(code, CodeType) or not is_user_code(code.co_filename):
        return False
    names = [name for inner in with_nested(code) for name in (*inner.co_names, *inner.co_consts) if type(name) is str]
    return any(word in name for name in names for word in READS_EDGES)
