"""Timing each line that wires tasks, and recording what a slow line would still do instead of doing it.

A recorded task gets one edge to each group on the other side. So the edges that exist are among the true ones,
and every group has its true roots and leaves for the lines that follow.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmos_shaper.dagfile.probe.renders import Renders
from cosmos_shaper.dagfile.probe.sites import Side, Site
from cosmos_shaper.dagfile.probe.stopwatch import OWN, Stopwatch
from cosmos_shaper.runtime.compat import DAGNode, TaskGroup

_SECONDS_A_LINE = 0.25
_SECONDS_IN_ALL = 2.0
_LIBRARIES = ("airflow", "cosmos", "cosmos_shaper", "contextlib")
_TASK_ID, _UPSTREAM_IDS, _DOWNSTREAM_IDS = map(attrgetter, ("task_id", "upstream_task_ids", "downstream_task_ids"))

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
    def __init__(self, watch: Stopwatch, renders: Renders, needs_every_edge: Callable[[], bool]) -> None:
        """`needs_every_edge` tells whether the file may go on to read them. They are then made, but directly."""
        self._needs_every_edge = needs_every_edge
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

    def _is_over_budget(self, site: Site) -> bool:
        in_all = self._watch.seconds["wiring"]
        return site.edges_timed > 0 and (site.seconds_timed > _SECONDS_A_LINE or in_all > _SECONDS_IN_ALL)

    def _record(self, task: Any, site: Site, other_side: Side) -> None:
        site.edges_recorded += len(other_side.tasks)
        site.rescan_seconds += other_side.seconds_of_next_rescan(task)
        joined = other_side.tasks
        if len(joined) > len(other_side.nodes) or len(joined) > 8:
            noted = self._made if self._needs_every_edge() else self._recorded
            if id(other_side) in self._recorded and noted is self._recorded:
                joined = other_side.one_task_per_group
            noted.setdefault(id(other_side), (other_side, []))[1].append(task)
        mine, theirs = (_UPSTREAM_IDS, _DOWNSTREAM_IDS) if other_side.upstream else (_DOWNSTREAM_IDS, _UPSTREAM_IDS)
        task_id = task.task_id
        mine(task).update(map(_TASK_ID, joined))
        for ids in map(theirs, joined):
            ids.add(task_id)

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

        One that was made, and is still whole, takes the place of its edges, which are slow to write and to read.
        """
        described["products"] = list(_products(self._recorded, dag))
        tasks = described["tasks"]
        for upstream, downstream in _products(self._made, dag):
            ids = set(downstream)
            if tasks.keys() >= {*upstream, *ids} and all(
                ids.issubset(dag.task_dict[key].downstream_task_ids) for key in upstream
            ):
                described["products"].append((upstream, downstream))
                for key in upstream:
                    tasks[key]["downstream"] = list(filterfalse(ids.__contains__, tasks[key]["downstream"]))


def _products(joins: _Joins, dag: Any) -> Iterator[tuple[list[str], list[str]]]:
    for other_side, tasks in joins.values():
        if tasks[0].dag is dag:
            upstream, downstream = (other_side.tasks, tasks) if other_side.upstream else (tasks, other_side.tasks)
            yield list(map(_TASK_ID, upstream)), list(map(_TASK_ID, downstream))
