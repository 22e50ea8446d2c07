"""A worker's DAG: the node that it is about to run, and whatever else the DAG file asks for by name.

A slice answers only what it is sure of. It watches every container of tasks and edges, and keeps each join for later.
At any other question it replays its journal, which gives the DAG that a full parse would have by then.
"""

from __future__ import annotations

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any

from cosmos_shaper.model.naming import SENSOR_PREFIX, name_in, node_name
from cosmos_shaper.runtime.compat import DAGNode, SetupTeardownContext
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.collector import collector_paused
from cosmos_shaper.runtime.render.conversion import Conversion
from cosmos_shaper.runtime.slicing.deferred import Deferred
from cosmos_shaper.runtime.slicing.join_hooks import start_postponing, stop_postponing
from cosmos_shaper.runtime.slicing.journal import Journal
from cosmos_shaper.runtime.slicing.run_time_questions import guard_the_run
from cosmos_shaper.runtime.slicing.safety import protect_the_run, reason_to_build_all, reason_to_give_up
from cosmos_shaper.runtime.slicing.watched import Watched, WatchedDict, has_kept_container
from cosmos_shaper.runtime.wiring.groups import (
    GROUP_EDGES,
    TASK_EDGES,
    ancestry,
    enclosing_groups,
    has_another_holder,
    has_own_ends,
    is_group,
)

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.sensors import Sensors
    from cosmos_shaper.runtime.types import Dag, Group, Node, Task

_log = logging.getLogger("cosmos_shaper")

# Past this many, building nodes one at a time costs more than building them all.
_MOST_REQUESTS = 100
# Airflow's own bookkeeping, which wants to know only what is there.
_BOOKKEEPING = frozenset({"__eq__", "__hash__", "add", "add_task", "dag"})
# These number a new task or group whose id is taken. Each gives that id from its variables.
_NUMBERING: dict[str, Callable[[dict[str, Any]], str | None]] = {
    "get_unique_task_id": lambda variables: variables.get("tg_task_id"),
    "_check_for_group_id_collisions": lambda variables: variables["self"].group_id,
}
_NOT_OURS = "the task is in no sliced group"
_KEEPS_A_CONTAINER = "the DAG file may have kept a dictionary of tasks or a set of edges"
_LISTING = frozenset({"__iter__", "__len__", "__contains__", "keys", "values", "items"})


class Slice:
    def __init__(self, dag: Dag, task_id: str) -> None:
        self.dag, self._task_id = dag, task_id
        self._tasks: dict[str, Task] = {}  # the DAG's real dictionary, once the slice is open
        self._journal = Journal()
        self._deferred: dict[str | None, Deferred] = {}  # by group id
        self._unfinished_groups: set[str | None] = set()  # the full DAG may have more children in these
        self._viewed_groups: set[str | None] = set()  # the file may have kept a live view of their children
        self._watched: list[tuple[object, str, Watched]] = []
        self._stand_ins: list[Watched] = []  # kept for good, since a deep copy that is under way knows them by id
        self._new_groups: list[Group] = []
        self._sensors: list[Sensors] = []
        self._requests: dict[str, set[Deferred]] = {}  # by a node's name, the groups that were asked for it
        self._holds_the_task = self._is_open = self._is_building = self._is_complete = False
        self._has_missed_a_set = False  # of edges, which the file took from a new group before it was watched

    @property
    def is_partial(self) -> bool:
        return bool(self._deferred) and not self._is_complete

    def add(self, conversion: Conversion) -> bool:
        """False if the group is to be rendered now, in full."""
        if self._is_complete or (self._deferred and not self._is_open):
            return False
        if any(group.node_id in self._viewed_groups for group in ancestry(conversion.group)):
            self.complete(_KEEPS_A_CONTAINER)
            return False
        is_made = not self._holds_the_task and self._task_id in (self._tasks if self._is_open else self.dag.task_dict)
        if is_made and self._is_open:
            self.complete(_NOT_OURS)
            return False
        reason = _NOT_OURS if is_made else reason_to_build_all(conversion, self._task_id)
        if not (reason or self._is_open) and has_kept_container(self.dag):
            reason = _KEEPS_A_CONTAINER
        if reason:
            _log.info("Building all of %s, because %s.", conversion.group.group_id or self.dag.dag_id, reason)
            return False
        tasks_map: dict[str, Node] = {}
        conversion.owner.tasks_map = tasks_map
        deferred = Deferred(conversion, self._journal)
        if self._is_complete:  # one of the group's arguments holds an earlier group's tasks
            deferred.build_all()
            return True
        if not self._is_open:
            self._open()
        self._deferred[conversion.group.node_id] = deferred
        self._unfinished_groups.update(group.node_id for group in ancestry(conversion.group))
        self._journal.add(deferred.build_all)
        before_use = partial(self._before_use, "a tasks_map")
        self._watch(
            conversion.owner, "tasks_map", WatchedDict(tasks_map, before_use, partial(self._find_node, deferred))
        )
        if not self._holds_the_task:
            self._build_task(self._task_id, deferred)
            self._holds_the_task = self._task_id in self._tasks
        return True

    def offer_sensors(self, sensors: Sensors) -> None:
        """These are the plan's tasks that are in no group."""
        self._sensors.append(sensors)
        if self._is_open and not self._holds_the_task:
            self._holds_the_task = bool(sensors.tasks_for(sensors.units_of(self._task_id)))

    def postpone_until_built(self, action: Callable[[], None], groups: Sequence[Node]) -> bool:
        """Keep an action on these groups for when they are complete. False if they are."""
        if not (self._is_open and any(getattr(group, "_shaper_deferred", None) for group in groups)):
            return False
        self._watch_new_groups()
        self._journal.add(action)
        return True

    def postpone_join(self, join: Callable[[], None], nodes: Sequence[Any], *, may_add_buffer: bool) -> bool:
        """False if the join is to be made now."""
        are_ours = [isinstance(node, DAGNode) and node.has_dag() and node.dag is self.dag for node in nodes]
        if not (self._is_open and any(are_ours)):
            return False
        self._watch_new_groups()
        if self._is_building:  # Cosmos reads the edges inside a node
            self._journal.add(join)
            return False
        may_add_buffer &= all(are_ours)
        holders = [group for node in nodes for group in enclosing_groups(node)] if may_add_buffer else []
        viewed = Counter(group.node_id for group in holders if group.node_id in self._viewed_groups)
        if self._has_missed_a_set or any(count > 1 for count in viewed.values()):  # a buffer needs both sides
            self.complete(_KEEPS_A_CONTAINER)
            return False
        if not all(are_ours):
            self.complete("the DAG file joins something that is not in the DAG")
            return False
        if any(has_own_ends(node, "update_relative") for node in nodes):
            self.complete("a join runs your own update_relative")
            return False
        self._unfinished_groups.update(group.node_id for group in holders)
        self._journal.note_attributes(task for node in nodes for task in _present_tasks(node))
        self._journal.add(join)
        return True

    def complete(self, reason: str) -> None:
        if not self.is_partial:
            return
        _log.info("Building all of %s, because %s.", self.dag.dag_id, reason)
        self._is_complete = True
        self._close()
        with collector_paused(), _outside_setup_block():
            self._journal.replay()
        if registry.TASK_COUNT.name in vars(self.dag):
            vars(self.dag)[registry.TASK_COUNT.name] = len(self._tasks)

    def finish(self) -> None:
        """The file has run."""
        if not self._is_open:
            return
        self._watch_new_groups()
        self._close()
        task = self._tasks[self._task_id] if self._holds_the_task else None
        if reason := reason_to_give_up(task) if task else _NOT_OURS:
            self.complete(reason)
            return
        protect_the_run(self.dag, self._task_id)
        guard_the_run(self.dag, self._stand_ins, self._complete_after_loading)
        _log.info("Built %d of this DAG's tasks, to run %s.", len(self._tasks), self._task_id)

    def _complete_after_loading(self, reason: str) -> None:
        if self._is_complete:
            return
        for deferred in self._deferred.values():
            deferred.whole_graph()  # if a deploy has spoilt the plan, this raises while the slice is intact
        self.complete(reason)
        state_of(self.dag).finish()  # for the buffers that the kept joins have now made

    # Watching

    def _open(self) -> None:
        self._is_open, self._tasks = True, self.dag.task_dict
        self._journal.used_ids = self.dag.task_group.used_group_ids
        start_postponing(self)
        for task in self._tasks.values():
            self._watch_node(task)
        self._watch_node(self.dag.task_group)
        before_use = partial(self._before_use, "the DAG's tasks")
        tasks = WatchedDict(self._tasks, before_use, self._find_task, partial(self._store, self._tasks))
        self._watch(self.dag, "task_dict", tasks)
        self._watch(self.dag, "edge_info", WatchedDict(self.dag.edge_info, self._before_labels, self._before_labels))

    def _close(self) -> None:
        self._is_open = False
        stop_postponing(self)
        while self._watched:
            owner, name, watched = self._watched.pop()
            if getattr(owner, name) is watched:
                object.__setattr__(owner, name, watched.real)

    def _watch(self, owner: object, name: str, watched: Watched) -> None:
        self._watched.append((owner, name, watched))
        self._stand_ins.append(watched)
        object.__setattr__(owner, name, watched)

    def _watch_node(self, node: Node) -> None:
        if not is_group(node):
            self._watch_edges(node, TASK_EDGES)
            return
        if isinstance(node.children, Watched):
            return
        self._new_groups.append(node)
        used_ids = getattr(node.used_group_ids, "real", node.used_group_ids)  # a group takes its parent's
        self._watch(node, "used_group_ids", Watched(used_ids, self._before_used_ids))
        children = node.children
        for child in filter(is_group, children.values()):
            self._watch_node(child)
        before_use, find = partial(self._before_children, node), partial(self._find_child, node, children)
        self._watch(node, "children", WatchedDict(children, before_use, find, partial(self._store, children)))

    def _watch_new_groups(self) -> None:
        """On Airflow 2, a group enters its parent before it has its id sets. They are right until a join is kept."""
        while self._new_groups:
            group = self._new_groups.pop()
            unwatched = (name for name in GROUP_EDGES if not isinstance(getattr(group, name), Watched))
            self._has_missed_a_set |= any(has_another_holder(group, name) for name in unwatched)
            self._watch_edges(group, GROUP_EDGES)

    def _watch_edges(self, node: Node, names: Sequence[str]) -> None:
        for name in names:
            if not isinstance(ids := getattr(node, name), Watched):
                self._watch(node, name, Watched(ids, partial(self._before_edges, ids)))

    def _store(self, nodes: dict[str, Any], key: str, node: Node) -> None:
        if self._is_open:
            self._journal.keep_original(nodes)
            self._journal.add(partial(nodes.__setitem__, key, node))
            if nodes is self._tasks or is_group(node):  # a task enters its group before it has its id sets
                self._journal.note_id(key)
                self._watch_node(node)
        nodes[key] = node

    # Questions

    def _is_from_the_file(self) -> bool:
        return self._is_open and not self._is_building and not _is_bookkeeping(_airflow_callers())

    def _before_use(self, subject: str, method: str) -> None:
        if not self._is_open or self._is_building:
            return
        callers = _airflow_callers()
        new_ids = [_NUMBERING[name](frame.f_locals) for name, frame in callers.items() if name in _NUMBERING]
        if new_ids and new_ids[0]:
            self._build_namesakes(new_ids[0])
        # To move a task, Airflow's bookkeeping pops it, which the journal cannot do again.
        elif method == "pop" or not _is_bookkeeping(callers):
            self.complete(f"the DAG file uses {subject}")

    def _before_edges(self, ids: set[str], method: str) -> None:
        if self._is_building:
            self._journal.keep_original(ids)
        self._before_use("the edges of a task or group", method)

    def _before_labels(self, *_: object) -> None:
        self._before_use("the labels of edges", "")

    def _before_used_ids(self, method: str) -> None:
        if method != "add":
            self._before_use("the DAG's ids", method)

    def _before_children(self, group: Group, method: str) -> None:
        if method not in _LISTING or self._is_unfinished(group):
            self._before_use(f"the members of {group.group_id or 'the DAG'}", method)
        elif not method.startswith("__") and not _airflow_callers():
            self._viewed_groups.add(group.node_id)

    def _is_unfinished(self, group: Group) -> bool:
        return group.node_id in self._unfinished_groups or bool(getattr(group, "_shaper_deferred", None))

    def _find_task(self, task_id: str, _must_be_found: bool) -> None:
        if not self._is_from_the_file() or self._completes_for_places() or task_id in self._tasks:
            return
        for deferred in self._deferred.values():
            self._build_task(task_id, deferred)
        if task_id not in self._tasks:  # it may be a buffer, or serve a whole group
            self.complete(f"the DAG file asks for {task_id}")

    def _find_child(self, group: Group, children: dict[str, Node], child_id: str, must_be_found: bool) -> None:
        if not (self._is_unfinished(group) and self._is_from_the_file()):
            return
        deferred = self._deferred.get(group.node_id)
        may_have_moved = deferred and (not must_be_found or deferred.conversion.owner._shaper_has_passes)
        if deferred and not may_have_moved and child_id not in children:
            self._build_task(child_id, deferred)
            if child_id not in children:
                self._build(deferred, child_id.removeprefix(deferred.prefix))  # a tested node's group
        if child_id not in children or may_have_moved:
            self.complete(f"the DAG file asks for {child_id}")

    def _find_node(self, deferred: Deferred, key: str, _must_be_found: bool) -> None:
        if not self._is_from_the_file() or self._completes_for_places():
            return
        # It may be a task that serves the whole group, or a node whose batch only the whole plan names.
        if key.count(".") < 2 or deferred.conversion.owner._shaper_has_batches:
            self.complete(f"the DAG file asks for {key}")
        else:
            self._build(deferred, node_name(key))
            if key.startswith("test.") and deferred.may_number(key):
                self.complete(f"the DAG file asks for {key}")

    def _completes_for_places(self) -> bool:
        """A slice leaves each task in its layer, from which a pass may move it."""
        if not any(deferred.conversion.owner._shaper_has_passes for deferred in self._deferred.values()):
            return False
        from cosmos_shaper.runtime.slicing.task_places import reads_a_task_s_place

        if not self._holds_the_task:  # it may be the file's own, with an id that follows from such a move
            self.complete(_NOT_OURS)
        elif reads_a_task_s_place():
            self.complete("the DAG file may ask which group a task is in")
        return self._is_complete

    # Building one node

    def _build_namesakes(self, node_id: str) -> None:
        if SENSOR_PREFIX in node_id and any(sensors.units_of(node_id) for sensors in self._sensors):
            self.complete(f"the DAG file asks for {node_id}")
        for deferred in self._deferred.values():
            if node_id.startswith(deferred.prefix):
                self._build_task(node_id, deferred)
                self._build(deferred, node_id.removeprefix(deferred.prefix))  # a tested node's group

    def _build_task(self, task_id: str, deferred: Deferred) -> None:
        if task_id.startswith(deferred.prefix):
            own_id = task_id.removeprefix(deferred.prefix)
            self._build(deferred, name_in(own_id))
            if deferred.conversion.owner._shaper_has_batches and "." not in own_id:
                self._build(deferred, own_id)

    def _build(self, deferred: Deferred, name: str | None) -> None:
        if not name or not self._is_open or deferred in self._requests.get(name, ()):
            return
        self._requests.setdefault(name, set()).add(deferred)
        if len(self._requests) > _MOST_REQUESTS:
            self.complete(f"the DAG file asks for more than {_MOST_REQUESTS} nodes")
            return
        if reason := deferred.reason_to_build_all(name):
            self.complete(reason)
            return
        self._is_building = True
        try:
            with self._journal.set_aside(), self._journal.without_new_ids(), _outside_setup_block():
                deferred.build(name)
        finally:
            self._is_building = False
        self._watch_new_groups()


@contextmanager
def _outside_setup_block() -> Iterator[None]:
    """An open `with setup >> teardown` block would adopt tasks that belong to a group from before it."""
    with registry.SETUP_BLOCK.swapped(SetupTeardownContext, lambda _: False):
        yield


def _present_tasks(node: Node) -> Iterator[Task]:
    if is_group(node):
        for child in getattr(node.children, "real", node.children).values():
            yield from _present_tasks(child)
    else:
        yield node


def _is_bookkeeping(callers: dict[str, FrameType]) -> bool:
    """Not where the file itself makes a key of the DAG, whose hash covers its tasks' ids."""
    return list(callers)[-1:] != ["__hash__"] and not _BOOKKEEPING.isdisjoint(callers)


def _airflow_callers() -> dict[str, FrameType]:
    """The functions of Airflow's between the DAG file's code and here."""
    frames = {}
    frame: FrameType | None = sys._getframe(1)
    while frame and (module := frame.f_globals.get("__name__", "")).startswith(("airflow.", "cosmos_shaper.runtime.")):
        if module.startswith("airflow."):
            frames[frame.f_code.co_name] = frame
        frame = frame.f_back
    return frames
