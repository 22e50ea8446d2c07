"""A worker's DAG: the node that it is about to run, and whatever else the DAG file asks for by name.

Until the task turns up in one of our groups it may be anyone's, so a look at a list of tasks, or the
end of the file, builds everything and makes the joins that were postponed.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from cosmos_shaper.predict.naming import name_in, node_name
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from cosmos_shaper.runtime.patches.tuning import collector_paused
from cosmos_shaper.runtime.render.conversion import Conversion
from cosmos_shaper.runtime.slicing.deferred import Deferred
from cosmos_shaper.runtime.slicing.on_demand import OnDemand
from cosmos_shaper.runtime.slicing.safety import protect_the_run, reason_to_build_all
from cosmos_shaper.runtime.wiring.groups import enclosing_groups

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Group, Node

_log = logging.getLogger("cosmos_shaper")

# Past this many, building nodes one at a time costs more than building them all.
_MOST_REQUESTS = 100
# In a slice every task would pass for a root and a leaf. Only Airflow's wiring may be given that answer.
_ABOUT_STRUCTURE = frozenset({"roots", "leaves", "get_roots", "get_leaves", "get_task_group_dict"})
_WIRING = frozenset({"_set_relatives", "link"})


class Slice:
    def __init__(self, dag: Dag, task_id: str) -> None:
        self._dag, self._task_id = dag, task_id
        self._deferred: list[Deferred] = []
        self._postponed: list[Callable[[], None]] = []
        self._lazy: list[tuple[Dag | Group, str]] = []
        self._requests: set[tuple[int, str]] = set()
        self._holds_the_task = self._is_building = self._is_complete = False

    def add(self, conversion: Conversion) -> bool:
        """False if the group is to be rendered now, in full."""
        if self._is_complete:
            return False
        if reason := reason_to_build_all(conversion, self._task_id):
            _log.info("Building all of %s, because %s.", conversion.group.group_id or self._dag.dag_id, reason)
            return False
        if not self._deferred:
            if self._task_id in self._dag.task_dict:
                return False
            self._make_lazy(self._dag, "task_dict", self._fetch_task)
        deferred = Deferred(conversion)
        self._deferred.append(deferred)
        self._make_lazy(conversion.group, "children", partial(self._fetch_child, deferred))
        for outer in enclosing_groups(conversion.group):  # completing adds buffers to these, so it cannot wait
            if not isinstance(outer.children, OnDemand):
                self._make_lazy(outer, "children")
        conversion.owner.tasks_map = OnDemand(
            {}, lambda key, _: self._fetch_node(deferred, key), lambda _: self.complete()
        )
        if not self._holds_the_task and not self._is_task_built():
            self._fetch_task(self._task_id, [deferred])
            if self._is_task_built():
                self._holds_the_task = True
                protect_the_run(self._dag)
        return True

    def postpone_until_built(self, action: Callable[[], None], groups: Sequence[Node]) -> bool:
        """Keep an action on these groups for when they are complete. False if they are."""
        if self._is_complete or not any(getattr(group, "_deferred", None) for group in groups):
            return False
        self._postponed.append(action)
        return True

    def build_all_before_listing(self, groups: Sequence[Group]) -> None:
        """Nodes move between these when they are complete, so a loop over one cannot be answered before."""
        if self._is_complete:
            return
        for group in groups:
            deferred = getattr(group, "_deferred", None)
            fetch = partial(self._fetch_child, deferred) if isinstance(deferred, Deferred) else None
            self._make_lazy(group, "children", fetch, always_completes=True)

    def complete(self) -> None:
        if self._is_building or self._is_complete:
            return
        self._is_complete = True
        with collector_paused():
            for deferred in self._deferred:
                built = deferred.build(None)
                deferred.conversion.owner.tasks_map.clear()
                deferred.conversion.owner.tasks_map.update(built)
            for action in self._postponed:
                action()
        self._make_plain()

    def finish(self) -> None:
        """The file has run."""
        if not self._holds_the_task:
            self.complete()
        self._make_plain()
        if self._holds_the_task:
            _log.info("Built %d of this DAG's tasks, to run %s.", len(self._dag.task_dict), self._task_id)
            self._drop_misleading_edges()

    def _is_task_built(self) -> bool:
        return dict.__contains__(self._dag.task_dict, self._task_id)  # a plain `in` would build it

    def _before_listing(self, always_completes: bool, callers: set[str]) -> None:
        needs_every_task = always_completes or callers & _ABOUT_STRUCTURE
        if not self._holds_the_task or (needs_every_task and not callers & _WIRING):
            self.complete()

    def _fetch_task(self, task_id: str, candidates: list[Deferred] | None = None) -> None:
        for deferred in candidates or self._deferred:
            if task_id.startswith(deferred.prefix):
                self._build(deferred, name_in(task_id.removeprefix(deferred.prefix)))

    def _fetch_child(self, deferred: Deferred, child_id: str) -> None:
        self._fetch_task(child_id, [deferred])
        if not dict.__contains__(deferred.conversion.group.children, child_id):
            self._build(deferred, child_id.removeprefix(deferred.prefix))  # a tested node's group

    def _fetch_node(self, deferred: Deferred, key: str) -> None:
        if key.count(".") < 2:  # a task that serves the whole group
            self.complete()
        else:
            self._build(deferred, node_name(key))

    def _build(self, deferred: Deferred, name: str | None) -> None:
        if not name or self._is_building or self._is_complete or (id(deferred), name) in self._requests:
            return
        self._requests.add((id(deferred), name))
        if len(self._requests) > _MOST_REQUESTS:
            self.complete()
            return
        with self._while_building():
            deferred.conversion.owner.tasks_map.update(deferred.build(name))

    @contextmanager
    def _while_building(self) -> Iterator[None]:
        self._is_building = True
        try:
            yield
        finally:
            self._is_building = False

    def _make_lazy(
        self,
        owner: Dag | Group,
        name: str,
        fetch: Callable[[str], None] | None = None,
        *,
        always_completes: bool = False,
    ) -> None:
        def find(key: str, must_be_found: bool) -> None:
            if fetch:
                fetch(key)
            if must_be_found and key not in lazy.present():  # such as a buffer, or a group that a pass adds
                self.complete()

        items = getattr(owner, name)
        if not isinstance(items, OnDemand):
            self._lazy.append((owner, name))
        present = items.present() if isinstance(items, OnDemand) else items
        lazy = OnDemand(present, find, partial(self._before_listing, always_completes))
        setattr(owner, name, lazy)

    def _make_plain(self) -> None:
        while self._lazy:
            owner, name = self._lazy.pop()
            setattr(owner, name, getattr(owner, name).present())

    def _drop_misleading_edges(self) -> None:
        """Edges made to a group that holds ours came from too few tasks. The scheduler has the real ones."""
        tasks = self._dag.task_dict
        try:
            TopologicalSorter({key: task.upstream_task_ids for key, task in tasks.items()}).prepare()
            orphans = [self._task_id] if IS_AIRFLOW_2 else []  # it checks the trigger rule again
        except CycleError:  # Airflow 3 takes an empty group's leaves from the group around it
            orphans = list(tasks)
        for key in orphans:
            for parent in tasks[key].upstream_task_ids:
                tasks[parent].downstream_task_ids.discard(key)
            tasks[key].upstream_task_ids.clear()
