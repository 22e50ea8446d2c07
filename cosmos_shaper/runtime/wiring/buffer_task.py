"""Making and removing the no-op tasks that we add to a DAG."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from typing import TYPE_CHECKING
from zlib import crc32

from cosmos_shaper.model.naming import MAX_TASK_ID
from cosmos_shaper.runtime.compat import SetupTeardownContext, empty_operator
from cosmos_shaper.runtime.parse_state import recheck_when_loaded
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.wiring.buffer_safety import GIVEN_RULE
from cosmos_shaper.runtime.wiring.buffer_warnings import drop_waits_for_the_last_run, may_be_picked_by_the_file
from cosmos_shaper.runtime.wiring.groups import has_another_holder

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Group, Task

_SHORTEST_NAME = len("buffer_12345678")
_NEED_A_WORKER = ("on_execute_callback", "on_success_callback", "inlets", "outlets")


def can_add_buffer(group: Group) -> bool:
    if len(group.child_id("")) + _SHORTEST_NAME > MAX_TASK_ID:
        return False
    in_setup_block = getattr(SetupTeardownContext, "active", False)
    return not in_setup_block or registry.SETUP_BLOCK.applies_to(SetupTeardownContext)


def add_buffer(group: Group, name: str, rule: str, like: Sequence[Task] = ()) -> Task:
    """A task that the scheduler finishes without a worker, whatever `default_args` hold.

    It exists in every run that one of the tasks `like` exists in, and adds no owner to the DAG.
    """
    taken = group.used_group_ids
    room = MAX_TASK_ID - len(group.child_id(""))
    names = (_shortened(name if number == 1 else f"{name}_{number}", room) for number in count(1))
    inherited = {}
    if like:
        start_date, end_date = _dates_covering(like)
        inherited = {
            "owner": min((task.owner for task in like), key=str),
            "start_date": start_date,
            "end_date": end_date,
        }
    with registry.SETUP_BLOCK.swapped(SetupTeardownContext, lambda _: False):
        buffer: Task = empty_operator(
            task_id=next(candidate for candidate in names if group.child_id(candidate) not in taken),
            dag=group.dag,
            task_group=group,
            trigger_rule=rule,
            priority_weight=0,  # its ancestors' total weights stay as they were
            depends_on_past=False,
            wait_for_downstream=False,
            on_execute_callback=None,
            on_success_callback=None,
            pre_execute=None,
            post_execute=None,
            inlets=[],
            outlets=[],
            **inherited,
        )
    vars(buffer)[GIVEN_RULE] = buffer.trigger_rule
    recheck_when_loaded(buffer)
    return buffer


def cover(buffer: Task, root: Task) -> None:
    """One more task waits behind the buffer."""
    buffer.owner = min(buffer.owner, root.owner, key=str)
    buffer.start_date, buffer.end_date = _dates_covering([buffer, root])


def keep_neutral(buffer: Task, parents: Sequence[Task], children: Sequence[Task]) -> None:
    """A loop over the DAG's tasks, or a policy, may have set on the buffer what would hold back or reorder others."""
    drop_waits_for_the_last_run(buffer, children)
    buffer.priority_weight = 0
    if getattr(buffer, "sla", None):
        buffer.sla = None
    for name in _NEED_A_WORKER:
        if getattr(buffer, name) and not _is_meant_for(buffer, name, [*parents, *children]):
            setattr(buffer, name, [])
    if children:  # in a run that lacks them it may lack its parents too, and would wait for ever
        buffer.start_date, buffer.end_date = _dates_covering(children)


def was_given_work(buffer: Task) -> bool:
    """Whether the file may have picked it for a callback or an outlet, which a new buffer would lack."""
    return any(getattr(buffer, name) for name in _NEED_A_WORKER) and may_be_picked_by_the_file(buffer)


def _is_meant_for(buffer: Task, name: str, neighbours: list[Task]) -> bool:
    """A loop gives each task the same callback or outlet, or one of the same class."""
    own = _listed(getattr(buffer, name))
    theirs = [value for task in neighbours for value in _listed(getattr(task, name, None))]
    if any(value in theirs for value in own):
        return False
    if may_be_picked_by_the_file(buffer):
        return True
    if set(map(type, own)).intersection(map(type, theirs)):
        return False
    warnings.warn(
        f"The buffer {buffer.task_id} was given {name}. If a loop did that, leave it out there.", stacklevel=2
    )
    return True


def _listed(given: object) -> list[object]:
    return list(given) if isinstance(given, (list, tuple)) else [given] if given else []


def is_being_looped_over(group: Group) -> bool:
    """Python fails a loop over a group's members or a DAG's tasks if one comes or goes meanwhile."""
    places = [(group, "children"), (group.dag, "task_dict")]
    held = [getattr(owner, name) for owner, name in places if has_another_holder(owner, name)]
    return bool(held) and any(type(holder).__name__.endswith("iterator") for holder in gc.get_referrers(*held))


def _dates_covering(tasks: Sequence[Task]) -> tuple[datetime | None, datetime | None]:
    starts = [task.start_date for task in tasks if task.start_date]
    ends = [task.end_date for task in tasks if task.end_date]
    # By the time stamp, as a date that is set on a task later may lack a time zone.
    start = min(starts, key=datetime.timestamp) if len(starts) == len(tasks) else None
    return start, max(ends, key=datetime.timestamp) if len(ends) == len(tasks) else None


def _shortened(name: str, room: int) -> str:
    if len(name) <= room:
        return name
    return f"{name[: room - _SHORTEST_NAME]}buffer_{crc32(name.encode()):08x}"


def add_edges(parents: Sequence[Task], children: Sequence[Task]) -> None:
    parent_ids, child_ids = [task.task_id for task in parents], [task.task_id for task in children]
    for parent in parents:
        parent.downstream_task_ids.update(child_ids)
    for child in children:
        child.upstream_task_ids.update(parent_ids)


def remove_task(task: Task) -> None:
    cut_edges(task)
    del task.dag.task_dict[task.task_id], task.task_group.children[task.task_id]
    task.task_group.used_group_ids.discard(task.task_id)


def cut_edges(task: Task) -> None:
    tasks = task.dag.task_dict
    while task.upstream_task_ids:
        tasks[task.upstream_task_ids.pop()].downstream_task_ids.discard(task.task_id)
    while task.downstream_task_ids:
        tasks[task.downstream_task_ids.pop()].upstream_task_ids.discard(task.task_id)
