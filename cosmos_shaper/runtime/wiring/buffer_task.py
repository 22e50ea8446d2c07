"""Making and removing the no-op tasks that we add to a DAG."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from cosmos_shaper.runtime.compat import SetupTeardownContext, empty_operator
from cosmos_shaper.runtime.patches.swap import swapped


def add_buffer(group: Any, name: str, rule: str, like: Sequence[Any] = ()) -> Any:
    """A task that the scheduler finishes without a worker, whatever `default_args` hold.

    It exists in every run that one of the tasks `like` exists in, and adds no owner to the DAG.
    """
    taken = group.used_group_ids
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    starts, ends = [task.start_date for task in like], [task.end_date for task in like]
    inherited = {}
    if like:
        inherited = {
            "owner": min(task.owner for task in like),
            "start_date": min(starts) if all(starts) else None,
            "end_date": max(ends) if all(ends) else None,
        }
    with swapped(SetupTeardownContext, "active", lambda _: False):  # an open block would hold on to it
        return empty_operator(
            task_id=next(each for each in names if group.child_id(each) not in taken),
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


def remove_task(task: Any) -> None:
    cut_edges(task)
    del task.dag.task_dict[task.task_id], task.task_group.children[task.task_id]
    task.task_group.used_group_ids.discard(task.task_id)


def cut_edges(task: Any) -> None:
    tasks = task.dag.task_dict
    while task.upstream_task_ids:
        tasks[task.upstream_task_ids.pop()].downstream_task_ids.discard(task.task_id)
    while task.downstream_task_ids:
        tasks[task.downstream_task_ids.pop()].upstream_task_ids.discard(task.task_id)
