"""Timing each line that wires tasks, and recording what a slow line would still do instead of doing it.

A recorded task gets one edge to each group on the other side. So the edges that exist are among the true ones,
and every group has its true roots and leaves for the lines that follow.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from cosmos_shaper.dagfile.probe.renders import Renders
from cosmos_shaper.dagfile.probe.sites import Side, Site
from cosmos_shaper.dagfile.probe.stopwatch import OWN, Stopwatch
from cosmos_shaper.runtime.compat import DAGNode, TaskGroup

_SECONDS_A_LINE = 0.25
_SECONDS_IN_ALL = 2.0
_LIBRARIES = ("airflow", "cosmos", "cosmos_shaper", "contextlib")


class Recorder:
    def __init__(self, watch: Stopwatch, renders: Renders) -> None:
        self.sites: dict[tuple[str, int, int | None], Site] = {}
        self.recorded: dict[int, tuple[Side, list[Any]]] = {}  # a side, and the tasks still to be joined to it
        self._watch, self._renders = watch, renders
        self._shift: tuple[Any, int, int] | None = None
        self._current: tuple[Site, Side] | None = None

    def install(self) -> None:
        DAGNode.set_downstream = self._setter(upstream=False)
        DAGNode.set_upstream = self._setter(upstream=True)

    def shift(self, number: int, line: int, forward: bool, left: Any, right: Any) -> Any:
        outer, self._shift = self._shift, (sys._getframe(1), number, line)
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
        if outer and outer[1].is_for(others):  # one of a group's ends
            site, far = outer
        else:
            with self._watch.timing(OWN):
                site = self._site()
                far = site.note(node, others, upstream, label)
        self._current = site, far
        try:
            if self._is_over_budget(site) and far.can_stand_for(node):
                with self._watch.timing(OWN):
                    self._record(node, site, far)
                yield False
                return
            start = time.perf_counter()
            with self._watch.timing("wiring"):
                yield True
            site.add_time(time.perf_counter() - start, 0 if isinstance(node, TaskGroup) else len(far.tasks), not outer)
        finally:
            self._current = outer

    def _is_over_budget(self, site: Site) -> bool:
        in_all = self._watch.seconds["wiring"]
        return site.edges_timed > 0 and (site.seconds_timed > _SECONDS_A_LINE or in_all > _SECONDS_IN_ALL)

    def _record(self, task: Any, site: Site, far: Side) -> None:
        site.edges_recorded += len(far.tasks)
        site.rescan_seconds += far.seconds_of_next_rescan(task)
        is_first = id(far) not in self.recorded
        if len(far.tasks) > len(far.nodes) or len(far.tasks) > 8:
            self.recorded.setdefault(id(far), (far, []))[1].append(task)
        else:
            is_first = True
        mine, theirs = ("upstream", "downstream") if far.upstream else ("downstream", "upstream")
        for other in far.tasks if is_first else far.one_of_each:
            getattr(task, f"{mine}_task_ids").add(other.task_id)
            getattr(other, f"{theirs}_task_ids").add(task.task_id)

    def _site(self) -> Site:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            frame = frame.f_back
        key: tuple[str, int, int | None] = (frame.f_code.co_filename, frame.f_lineno, None)
        if self._shift and self._shift[0] is frame:
            key = (key[0], self._shift[2], self._shift[1])
        if key not in self.sites:
            self.sites[key] = Site(*key)
        return self.sites[key]

    def products_of(self, dag: Any) -> Sequence[list[list[str]]]:
        """Pairs of lists, in which every task of the second waits for every task of the first."""
        products = []
        for far, tasks in self.recorded.values():
            if tasks[0].dag is dag:
                pair = [[task.task_id for task in each] for each in (far.tasks, tasks)]
                products.append(pair if far.upstream else pair[::-1])
        return products
