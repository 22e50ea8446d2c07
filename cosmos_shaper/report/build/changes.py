"""The difference between two plans, in words."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cosmos_shaper.analysis.diff.compare import PlanDiff, PlannedDag
from cosmos_shaper.analysis.diff.nodes import Moved, Place
from cosmos_shaper.analysis.diff.order import OrderChanges
from cosmos_shaper.analysis.diff.tasks import Task
from cosmos_shaper.model.finding import short
from cosmos_shaper.phrases import counted, duration, listed
from cosmos_shaper.report.build.table import Table

_LONGEST_VALUE = 120


class Section(NamedTuple):
    title: str
    lines: Sequence[str]


def verdict_of(diff: PlanDiff) -> str:
    if diff.same:
        return f"The plans make the same DAG{'s' if len(diff.after.dags) > 1 else ''}."
    tasks, order = diff.tasks, diff.order
    counts = [f"{len(same):,} {verb}" for verb, same in tasks._asdict().items() if same]
    sentences = [f"Tasks: {', '.join(counts)}." if counts else "The task ids stay."]
    if lost := len(tasks.renamed) + sum(task.kind != "buffer" for task in tasks.removed):
        bound = "up to " if _names_only_one(diff) else ""
        sentences.append(f"The history of {bound}{counted(lost, 'task')} ends.")
    if unkept := sum(wait.is_read for wait in order.lost):
        sentences.append(f"The order no longer keeps {counted(unkept, 'dbt ref')}.")
    else:
        sentences.append("The order changes." if order.pairs_gained or order.pairs_lost else "The order stays.")
    before, after = (duration(cost.cpu_hours * 3600) for cost in (diff.before, diff.after))
    if before != after:
        sentences.append(f"A run takes an estimated {after} of CPU, not {before}.")
    return " ".join(sentences)


def causes_of(diff: PlanDiff) -> list[str]:
    causes = [f"{name} was {_value(old)}, and is {_value(new)}." for name, old, new in diff.settings]
    nodes = diff.nodes
    for verb, same in (("added", nodes.added), ("removed", nodes.removed)):
        if same:
            causes.append(f"{counted(len(same), 'dbt node')} {verb}: {_named(same)}.")
    by_keys: dict[Sequence[str], list[str]] = {}
    for node, keys in nodes.changed:
        by_keys.setdefault(tuple(keys), []).append(node)
    for keys, same in sorted(by_keys.items(), key=lambda item: -len(item[1])):
        causes.append(f"{counted(len(same), 'dbt node')} with other {listed(keys)}: {_named(same)}.")
    return causes


def sections_of(diff: PlanDiff) -> list[Section]:
    tasks = diff.tasks
    renamed = [_renaming(old, new) for old, new in tasks.renamed]
    changed = [f"{_task(task)}: {', '.join(changes)}" for task, changes in tasks.changed]
    sections = [
        Section("DAGs", list(_dag_lines(diff))),
        Section("Order", list(_order_lines(diff.order))),
        Section(f"{counted(len(renamed), 'task')} renamed, with a new history", renamed),
        Section(f"{counted(len(tasks.removed), 'task')} removed", list(map(_task, tasks.removed))),
        Section(f"{counted(len(tasks.added), 'task')} added", list(map(_task, tasks.added))),
        Section(f"{counted(len(changed), 'task')} changed, under the same id", changed),
        Section(f"{counted(len(diff.nodes.moved), 'node')} in another batch, group or DAG", _moves(diff.nodes.moved)),
    ]
    return [section for section in sections if section.lines]


def cost_table(diff: PlanDiff) -> Table:
    before, after = diff.before, diff.after
    rows = [
        _row("Tasks", before.tasks, after.tasks),
        _row("Edges", before.edges, after.edges),
        _row("dbt starts in a run", before.dbt_starts, after.dbt_starts),
        _row("CPU of a run*", before.cpu_hours * 3600, after.cpu_hours * 3600, duration),
        _row("Load*", before.estimated_parse_seconds, after.estimated_parse_seconds, duration),
    ]
    if diff.slots:
        name = f"A run on {counted(diff.slots, 'slot')}*"
        rows.insert(-1, _row(name, before.wall_seconds or 0, after.wall_seconds or 0, duration))
    origin = "as you measured it" if diff.dbt_start_from == "measured" else "fitted from the nodes that the plans hold"
    notes = [
        f"* Estimate, without the warehouse's time. One start of dbt is {duration(diff.dbt_start_seconds)}, {origin}."
    ]
    if before.dags or after.dags:
        notes.append("Each linked DAG counts once, however often it runs.")
    return Table("Cost", ("Cost", "Old", "New", "Change"), rows, notes)


def _row(name: str, old: float, new: float, shown: Callable[[float], str] = "{:,}".format) -> list[str]:
    change = f"{'+' if new > old else '-'}{shown(abs(new - old))}" if new != old else ""
    return [name, shown(old), shown(new), change]


def _dag_lines(diff: PlanDiff) -> Iterator[str]:
    before, after = ({dag.id: dag for dag in cost.dags} for cost in (diff.before, diff.after))
    if _names_only_one(diff):
        yield "One plan does not name its DAG. A task keeps its history if its DAG's id and its own stay the same."
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if old and new and old != new:
            yield f"{name} had {_dag(old)}. It has {_dag(new)}."
        elif old and not new:
            yield f"{name} is gone. It had {_dag(old)}."
        elif new and not old:
            yield f"{name} is new. It has {_dag(new)}."


def _names_only_one(diff: PlanDiff) -> bool:
    return bool(diff.before.dags) != bool(diff.after.dags)


def _dag(dag: PlannedDag) -> str:
    parts = [counted(dag.tasks, "task"), f"the schedule {dag.schedule}" if dag.schedule else "no schedule"]
    return listed([*parts, f"sensors for {listed(dag.waits_for, 8)}"] if dag.waits_for else parts)


def _order_lines(order: OrderChanges) -> Iterator[str]:
    """What may break a run comes first."""
    for upstream, downstream, _ in filter(lambda wait: wait.is_read, order.lost):
        yield f"{short(downstream)} reads {short(upstream)}, but no longer waits for it."
    if order.pairs_gained or order.pairs_lost:
        yield (
            f"Pairs of nodes in which one waits for the other, by any route: "
            f"{order.pairs_gained:,} new, {order.pairs_lost:,} gone."
        )
    yield from (f"{first} >> {second} is gone." for first, second in order.barriers_removed)
    yield from (f"{first} >> {second} is new." for first, second in order.barriers_added)
    for upstream, downstream, _ in order.gained:
        yield f"{short(downstream)} now waits for {short(upstream)}."
    for upstream, downstream, _ in filter(lambda wait: not wait.is_read, order.lost):
        yield f"{short(downstream)} no longer waits for {short(upstream)}."


def _moves(moved: Sequence[Moved]) -> list[str]:
    by_way: dict[str, list[str]] = {}
    for node, old, new in moved:
        by_way.setdefault(f"From {listed(map(_place, old))} to {listed(map(_place, new))}", []).append(node)
    return [f"{way}: {_named(nodes)}." for way, nodes in sorted(by_way.items(), key=lambda item: -len(item[1]))]


def _place(place: Place) -> str:
    name = f"the batch {place.batch}" if place.batch else place.group
    return f"{name} in {place.dag}" if place.dag else name


def _renaming(old: Task, new: Task) -> str:
    if old.task_id == new.task_id:
        return f"{_task(old)} moves to {new.dag or 'the one DAG'}"
    return f"{_task(old)} becomes {_task(new)}"


def _task(task: Task) -> str:
    return f"{task.task_id} in {task.dag}" if task.dag else task.task_id


def _named(nodes: Sequence[str]) -> str:
    return listed(map(short, sorted(nodes, key=lambda node: node.startswith("test."))))


def _value(value: object) -> str:
    text = "not set" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
