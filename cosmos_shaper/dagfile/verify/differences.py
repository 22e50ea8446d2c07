"""Comparing two loads of a DAG: its tasks, their arguments, and who waits for whom."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from cosmos_shaper.dagfile.loaded import Dag, Task
from cosmos_shaper.dagfile.topology import Topology


class Difference(NamedTuple):
    kind: str
    dag_id: str
    task_id: str | None
    message: str
    argument: str | None = None


def buffers_between(before: Dag, after: Dag) -> tuple[set[str], set[str]]:
    """In each DAG, the no-op tasks named as buffers that the other lacks."""
    return _buffers_only_in(before, after), _buffers_only_in(after, before)


def _buffers_only_in(dag: Dag, other: Dag) -> set[str]:
    return {
        task_id
        for task_id, task in dag.tasks.items()
        if "buffer" in task_id.lower() and task.is_empty and task_id not in other.tasks
    }


def changed_ids(before: Dag, after: Dag) -> Iterator[Difference]:
    old_buffers, new_buffers = buffers_between(before, after)
    for task_id in sorted(before.tasks.keys() - after.tasks.keys() - old_buffers):
        yield Difference("task-id", before.dag_id, task_id, f"{task_id} is missing.")
    for task_id in sorted(after.tasks.keys() - before.tasks.keys() - new_buffers):
        hint = " A buffer's id must hold the word 'buffer'." if after.tasks[task_id].is_empty else ""
        yield Difference("task-id", before.dag_id, task_id, f"{task_id} is new.{hint}")


def changed_tasks(before: Dag, after: Dag, checkouts: tuple[str, str] | None = None) -> Iterator[Difference]:
    """`checkouts` are two folders that stand for each other in paths."""
    for name, change in _changed(before.arguments, after.arguments, checkouts):
        yield Difference("argument", before.dag_id, None, f"The DAG's {change}", name)
    for task_id in sorted(before.tasks.keys() & after.tasks.keys()):
        old, new = before.tasks[task_id], after.tasks[task_id]
        if old.operator != new.operator:
            yield Difference(
                "class", before.dag_id, task_id, f"{task_id} was a {old.operator}, and is a {new.operator}."
            )
            continue
        for name, change in _changed(old.arguments, new.arguments, checkouts):
            kind = "trigger-rule" if name == "trigger_rule" else "argument"
            yield Difference(kind, before.dag_id, task_id, f"{task_id}: {change}", name)


def changed_order(before: Dag, after: Dag) -> Iterator[Difference]:
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before, shared), Topology(after, shared)
    # When all is all_success, an edge beside a longer path does nothing. Otherwise each edge counts.
    only_paths_matter = all(
        task.trigger_rule == "all_success" and task.may_precede_buffer for task in before.tasks.values()
    )
    for index, task_id in enumerate(shared):
        old_parents, new_parents = old.parents[index], new.parents[index]
        if old_parents == new_parents:
            continue
        lost = old_parents & ~new.ancestors[index]
        gained = new_parents & ~old.ancestors[index]
        how = ""
        if not (lost or gained or only_paths_matter):
            lost = old_parents & ~new_parents
            gained = new_parents & ~old_parents
            how = " directly"
        if lost:
            yield Difference(
                "order", before.dag_id, task_id, f"{task_id} no longer waits{how} for {some_of(old, lost)}."
            )
        if gained:
            yield Difference("order", before.dag_id, task_id, f"{task_id} now waits{how} for {some_of(old, gained)}.")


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
    for parent in parents:
        if not dag.tasks[parent].may_precede_buffer:
            return f"follows {parent}, which acts on its direct children"
    for child in children:
        if not _keeps_rule(buffer, dag.tasks[child]):
            return f"has the trigger rule {buffer.trigger_rule}, but {child} has {dag.tasks[child].trigger_rule}"
    return None


def _keeps_rule(buffer: Task, child: Task) -> bool:
    return child.may_follow_buffer and child.trigger_rule in (buffer.trigger_rule, "always")


def _changed(
    old: Mapping[str, str], new: Mapping[str, str], checkouts: tuple[str, str] | None
) -> Iterator[tuple[str, str]]:
    if old == new:
        return
    for name in sorted(old.keys() | new.keys()):
        was, now = old.get(name, "unset"), new.get(name, "unset")
        if was != now and not (checkouts and _is_same_but_for(was, now, *checkouts)):
            start = max(0, _first_difference(was, now) - 40)
            yield name, f"{name} was {_excerpt(was, start)}, and is {_excerpt(now, start)}."


def _is_same_but_for(was: str, now: str, first: str, second: str) -> bool:
    # One folder may lie inside the other, so the longer is replaced first.
    longer, shorter = sorted((first, second), key=len, reverse=True)
    was, now = (text.replace(longer, "\0").replace(shorter, "\0") for text in (was, now))
    return was == now


def _first_difference(was: str, now: str) -> int:
    shorter = min(len(was), len(now))
    return next((index for index in range(shorter) if was[index] != now[index]), shorter)


def _excerpt(text: str, start: int) -> str:
    start = start if len(text) > 100 else 0
    return ("..." if start else "") + text[start : start + 100] + ("..." if len(text) > start + 100 else "")
