"""Comparing two loads of a DAG: its tasks, its buffers, and who waits for whom."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from math import inf
from statistics import mode
from typing import NamedTuple

from cosmos_shaper.dagfile.loaded import Dag, Task
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.handing_on import children_of_branches
from cosmos_shaper.predict.buffers import EXACT_RULES, RULES_ACROSS_SCOPES


class Difference(NamedTuple):
    kind: str
    dag_id: str
    task_id: str | None
    message: str
    argument: str | None = None


def buffers_between(before: Dag, after: Dag) -> tuple[set[str], set[str]]:
    """In each DAG, the no-op tasks named as buffers that the other lacks."""
    return buffers_in(before).difference(after.tasks), buffers_in(after).difference(before.tasks)


def buffers_in(dag: Dag) -> set[str]:
    return {task_id for task_id, task in dag.tasks.items() if "buffer" in task_id.lower() and task.is_empty}


def changed_ids(before: Dag, after: Dag) -> Iterator[Difference]:
    old_buffers, new_buffers = buffers_between(before, after)
    for task_id in sorted(before.tasks.keys() - after.tasks.keys() - old_buffers):
        yield Difference("task-id", before.dag_id, task_id, f"{task_id} is missing.")
    for task_id in sorted(after.tasks.keys() - before.tasks.keys() - new_buffers):
        hint = " A buffer's id must hold the word 'buffer'." if after.tasks[task_id].is_empty else ""
        yield Difference("task-id", before.dag_id, task_id, f"{task_id} is new.{hint}")


def changed_order(before: Dag, after: Dag, among: Collection[str] | None = None) -> Iterator[Difference]:
    """Between all the tasks that both have, or only those `among`."""
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before, shared), Topology(after, shared)
    judged = old.mask(shared if among is None else among)
    # Between plain tasks, an edge beside a longer path of such tasks does nothing. Any other edge counts.
    usual_dates = mode(map(_dates_of, before.tasks.values())) if shared else None
    plain = old.mask(task_id for task_id in shared if _is_plain(before.tasks[task_id], usual_dates))
    handed_on = cache(lambda topology: topology.reached_through(plain & ~children_of_branches(before, topology)))
    old_direct, new_direct = (cache(partial(_direct_parents, dag, shared)) for dag in (before, after))
    for index, task_id in enumerate(shared):
        if among is not None and task_id not in among:
            continue
        old_parents, new_parents = old.parents[index] & judged, new.parents[index] & judged
        if old_parents == new_parents:
            continue
        lost = old_parents & ~new.ancestors[index]
        gained = new_parents & ~old.ancestors[index]
        how = ""
        if not (lost or gained):
            by_a_path = plain if plain >> index & 1 else 0
            lost = old_parents & old_direct()[index] & ~new_parents & ~(handed_on(new)[index] & by_a_path)
            gained = new_parents & new_direct()[index] & ~old_parents & ~(handed_on(old)[index] & by_a_path)
            how = " directly"
        if lost:
            yield Difference(
                "order", before.dag_id, task_id, f"{task_id} no longer waits{how} for {some_of(old, lost)}."
            )
        if gained:
            yield Difference("order", before.dag_id, task_id, f"{task_id} now waits{how} for {some_of(old, gained)}.")


def _direct_parents(dag: Dag, shared: list[str]) -> list[int]:
    """Through buffers, but not through a sensor or a task that is now in another DAG."""
    return Topology(dag, [*shared, *(dag.tasks.keys() - shared - buffers_in(dag))]).parents


def _is_plain(task: Task, usual_dates: object) -> bool:
    is_in_every_run = _dates_of(task) == usual_dates
    return task.trigger_rule == "all_success" and task.may_precede_buffer and task.may_follow_buffer and is_in_every_run


def _dates_of(task: Task) -> tuple[str | None, str | None]:
    return task.arguments.get("start_date"), task.arguments.get("end_date")


def changed_neighbours(before: Dag, after: Dag) -> Iterator[Difference]:
    """Buffers and groups change nothing, except for code that names the tasks beside it."""
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before), Topology(after)
    for task_id in shared:
        task = before.tasks[task_id]
        if (task.reads_neighbours or before.reads_neighbours) and old.neighbours(task_id) != new.neighbours(task_id):
            message = f"{task_id} reads which tasks stand beside it, and those have changed."
            yield Difference("order", before.dag_id, task_id, message)
        for child in sorted(before.children_of(task_id)) if task.is_branch else ():
            if child in after.tasks and before.tasks[child].groups != after.tasks[child].groups:
                message = f"{child} is in another group, and the branch {task_id} may choose by a group's id."
                yield Difference("order", before.dag_id, child, message)


def some_of(topology: Topology, mask: int) -> str:
    more = mask.bit_count() - 1
    return next(topology.members(mask)) + (f" and {more:,} more" if more else "")


def inexact_buffers(dag: Dag, buffers: Collection[str]) -> Iterator[Difference]:
    if not buffers:
        return
    topology = Topology(dag)
    for task_id in sorted(buffers):
        if problem := _buffer_problem(dag, topology, task_id):
            yield Difference("buffer", dag.dag_id, task_id, f"The buffer {task_id} {problem}.")


def _buffer_problem(dag: Dag, topology: Topology, task_id: str) -> str | None:
    buffer = dag.tasks[task_id]
    parents = list(topology.members(topology.parents[topology.place[task_id]]))
    buffer_mask = topology.mask([task_id])
    children = [child for index, child in enumerate(topology.ids) if topology.parents[index] & buffer_mask]
    if not (parents and children):
        return "does not stand between tasks"
    if buffer.depends_on_past:
        return "depends on its past run, so one failure would block later runs"
    if buffer.takes_worker:
        return "has callbacks, inlets or outlets, so it does something of its own"
    if "external_dag_id" in buffer.arguments:
        return "is a marker, by which Airflow clears another DAG's tasks"
    if buffer.arguments.get("sla", "None") not in ("None", *(dag.tasks[key].arguments.get("sla") for key in children)):
        return "has an SLA of its own"
    if not buffer.may_follow_buffer and buffer.trigger_rule in EXACT_RULES:
        return "is a setup, a teardown or mapped"
    if buffer.trigger_rule not in RULES_ACROSS_SCOPES:
        for teardown in (key for key, task in dag.tasks.items() if task.is_teardown and topology.waits(key, task_id)):
            if not all(topology.waits(teardown, child) for child in children):
                return f"leads to the teardown {teardown}, so a setup that fails would end it for tasks that do not"
    if not _is_in_every_run(buffer, *([dag.tasks[key] for key in side] for side in (parents, children))):
        return "has a start_date or end_date that leaves it out of some runs"
    for parent in parents:
        if not dag.tasks[parent].may_precede_buffer:
            return f"follows {parent}, which acts on its direct children"
    for child in children:
        if not _keeps_rule(buffer, dag.tasks[child]):
            return f"has the trigger rule {buffer.trigger_rule}, but {child} has {dag.tasks[child].trigger_rule}"
    return None


def _keeps_rule(buffer: Task, child: Task) -> bool:
    return child.may_follow_buffer and child.trigger_rule in (buffer.trigger_rule, "always")


def _is_in_every_run(buffer: Task, *sides: list[Task]) -> bool:
    """In every run that has a task on each side of it."""
    first_run = max(min(task.starts or -inf for task in side) for side in sides)
    last_run = min(max(task.ends or inf for task in side) for side in sides)
    return (buffer.starts or -inf) <= first_run and (buffer.ends or inf) >= last_run
