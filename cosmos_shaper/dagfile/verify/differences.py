"""Comparing two loads of a DAG: its tasks, their arguments, and who waits for whom."""

from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from operator import eq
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
    first, second = (
        {key for key, task in one.tasks.items() if "buffer" in key.lower() and task.is_empty and key not in other.tasks}
        for one, other in ((before, after), (after, before))
    )
    return first, second


def changed_ids(before: Dag, after: Dag) -> Iterator[Difference]:
    old_buffers, new_buffers = buffers_between(before, after)
    for key in sorted(before.tasks.keys() - after.tasks.keys() - old_buffers):
        yield Difference("task-id", before.dag_id, key, f"{key} is missing.")
    for key in sorted(after.tasks.keys() - before.tasks.keys() - new_buffers):
        hint = " A buffer's id must hold the word 'buffer'." if after.tasks[key].is_empty else ""
        yield Difference("task-id", before.dag_id, key, f"{key} is new.{hint}")


def changed_tasks(before: Dag, after: Dag, checkouts: tuple[str, str] | None = None) -> Iterator[Difference]:
    """`checkouts` are two folders that stand for each other in paths."""
    for name, change in _changed(before.arguments, after.arguments, checkouts):
        yield Difference("argument", before.dag_id, None, f"The DAG's {change}", name)
    for key in sorted(before.tasks.keys() & after.tasks.keys()):
        old, new = before.tasks[key], after.tasks[key]
        if old.operator != new.operator:
            yield Difference("class", before.dag_id, key, f"{key} was a {old.operator}, and is a {new.operator}.")
            continue
        for name, change in _changed(old.arguments, new.arguments, checkouts):
            kind = "trigger-rule" if name == "trigger_rule" else "argument"
            yield Difference(kind, before.dag_id, key, f"{key}: {change}", name)


def changed_order(before: Dag, after: Dag) -> Iterator[Difference]:
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before, shared), Topology(after, shared)
    # When all is all_success, an edge beside a longer path does nothing. Otherwise each edge counts.
    is_simple = all(task.trigger_rule == "all_success" and task.may_precede_buffer for task in before.tasks.values())
    for at, key in enumerate(shared):
        if old.parents[at] == new.parents[at]:
            continue
        lost, gained = old.parents[at] & ~new.ancestors[at], new.parents[at] & ~old.ancestors[at]
        how = ""
        if not (lost or gained or is_simple):
            lost, gained, how = old.parents[at] & ~new.parents[at], new.parents[at] & ~old.parents[at], " directly"
        for mask, verb in ((lost, "no longer waits"), (gained, "now waits")):
            if mask:
                yield Difference("order", before.dag_id, key, f"{key} {verb}{how} for {some_of(old, mask)}.")


def some_of(topology: Topology, mask: int) -> str:
    more = mask.bit_count() - 1
    return next(topology.members(mask)) + (f" and {more:,} more" if more else "")


def inexact_buffers(dag: Dag, buffers: Collection[str]) -> Iterator[Difference]:
    if not buffers:
        return
    topology = Topology(dag)
    for key in sorted(buffers):
        buffer, at = dag.tasks[key], topology.place[key]
        parents = topology.members(topology.parents[at])
        children = [child for place, child in enumerate(topology.ids) if topology.parents[place] >> at & 1]
        problems = [
            *([] if children and topology.parents[at] else ["does not stand between tasks"]),
            *(["depends on its past run, so one failure would block later runs"] if buffer.depends_on_past else []),
            *(f"follows {each}, which acts on its direct children" for each in parents if _acts(dag.tasks[each])),
            *(
                f"has the trigger rule {buffer.trigger_rule}, but {each} has {dag.tasks[each].trigger_rule}"
                for each in children
                if not _keeps_rule(buffer, dag.tasks[each])
            ),
        ]
        if problems:
            yield Difference("buffer", dag.dag_id, key, f"The buffer {key} {problems[0]}.")


def _acts(task: Task) -> bool:
    return not task.may_precede_buffer


def _keeps_rule(buffer: Task, child: Task) -> bool:
    return child.may_follow_buffer and child.trigger_rule in (buffer.trigger_rule, "always")


def _changed(
    old: Mapping[str, str], new: Mapping[str, str], checkouts: tuple[str, str] | None
) -> Iterator[tuple[str, str]]:
    for name in sorted(old.keys() | new.keys()) if old != new else ():
        was, now = old.get(name, "unset"), new.get(name, "unset")
        if was != now and not (checkouts and _is_same_but_for(was, now, *checkouts)):
            start = max(0, sum(takewhile(bool, map(eq, was, now))) - 40)
            yield name, f"{name} was {_excerpt(was, start)}, and is {_excerpt(now, start)}."


def _is_same_but_for(was: str, now: str, first: str, second: str) -> bool:
    # One folder may lie inside the other, so the longer is replaced first.
    folders = sorted((first, second), key=len, reverse=True)
    was, now = (text.replace(folders[0], "\0").replace(folders[1], "\0") for text in (was, now))
    return was == now


def _excerpt(text: str, start: int) -> str:
    start = start if len(text) > 100 else 0
    return ("..." if start else "") + text[start : start + 100] + ("..." if len(text) > start + 100 else "")
