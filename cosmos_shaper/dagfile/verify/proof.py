"""The proof that two DAG files make the same DAGs, buffers aside."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.dagfile.as_shape import graph_of
from cosmos_shaper.dagfile.child import Child
from cosmos_shaper.dagfile.loaded import Dag, Loaded
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.dagfile.topology import Cycle, Topology
from cosmos_shaper.dagfile.verify.differences import (
    Difference,
    buffers_between,
    changed_ids,
    changed_order,
    changed_tasks,
    inexact_buffers,
)
from cosmos_shaper.dagfile.verify.lineage_order import broken_lineage
from cosmos_shaper.model.graph import DbtGraph

WORKERS_TRIED = 6


class FileCost(NamedTuple):
    file: str
    tasks: int
    edges: int
    load_seconds: float
    is_estimate: bool
    peak_mb: float


class Proof(NamedTuple):
    airflow: str
    cosmos: str | None
    reordered: bool
    dags: list[str]
    before: FileCost
    after: FileCost
    buffers: list[str]
    worker_seconds: dict[str, float]  # by task id
    differences: list[Difference]
    notes: list[str]


def verify(child: Child, before_file: str, after_file: str, *, reordered: bool) -> Proof:
    before = child.load_dags(before_file, compare=True)
    after = child.load_dags(after_file, compare=True, serialize=True, workers=WORKERS_TRIED)
    olds, news = _dags_by_id(before), _dags_by_id(after)
    lineage = graph_of(before.full, before_file) if reordered else None
    checkouts = _checkouts(before_file, after_file)
    differences = list(_changed_dags(olds, news))
    for dag_id, old in olds.items():
        if dag_id in news:
            differences += _compare(old, news[dag_id], checkouts, lineage)
    differences += _on_workers(after, news)
    notes = []
    if any(difference.argument for difference in differences):
        child.show_progress("Some arguments differ, so looking for those that change at every parse")
        unstable = _unstable_arguments(olds, _dags_by_id(child.load(before_file, compare=True)))
        differences = [difference for difference in differences if _place(difference) not in unstable]
        if names := sorted({argument for _, _, argument in unstable if argument}):
            notes.append(f"Not compared, because they change at every parse of {before_file}: {', '.join(names)}.")
    buffers = []
    for dag_id, new in news.items():
        _, added = buffers_between(olds.get(dag_id, new), new)
        for task_id in sorted(added):
            buffers.append(task_id)
            notes += _buffer_notes(new, task_id)
    if shared := sorted(set(before.full.modules) & set(after.full.modules)):
        names = list(map(shown_path, shared[:3]))
        notes.append(f"Both files import the same {', '.join(names)}. To check a change there, use two checkouts.")
    if after.full.uses_shaper and not after.has_shaper:
        notes.append("That Python has no cosmos-shaper, so this copy was lent to it. Install it before you deploy.")
    return Proof(
        after.airflow,
        after.cosmos,
        reordered,
        sorted({*olds, *news}),
        _cost(before, before_file),
        _cost(after, after_file),
        buffers,
        {worker.task_id: worker.parse.total_seconds for worker in after.workers},
        differences,
        notes,
    )


def changes_in_shape(before: Loaded, after: Loaded) -> Iterator[Difference]:
    """The part of the proof that needs no arguments."""
    olds, news = _dags_by_id(before), _dags_by_id(after)
    yield from _changed_dags(olds, news)
    for dag_id in olds.keys() & news.keys():
        yield from changed_ids(olds[dag_id], news[dag_id])
        yield from changed_order(olds[dag_id], news[dag_id])


def _dags_by_id(loaded: Loaded) -> dict[str, Dag]:
    return {dag.dag_id: dag for dag in loaded.full.dags}


def _unstable_arguments(first: dict[str, Dag], second: dict[str, Dag]) -> set[tuple[str, str | None, str | None]]:
    """The places of the arguments that differ between two loads of one file."""
    return {
        _place(difference)
        for dag_id in first.keys() & second.keys()
        for difference in changed_tasks(first[dag_id], second[dag_id])
        if difference.argument
    }


def _changed_dags(olds: dict[str, Dag], news: dict[str, Dag]) -> Iterator[Difference]:
    yield from (
        Difference("dag-id", dag_id, None, f"The DAG {dag_id} is missing.") for dag_id in olds if dag_id not in news
    )
    yield from (
        Difference("dag-id", dag_id, None, f"The DAG {dag_id} is new.") for dag_id in news if dag_id not in olds
    )


def _compare(old: Dag, new: Dag, checkouts: tuple[str, str] | None, lineage: DbtGraph | None) -> Iterator[Difference]:
    yield from changed_ids(old, new)
    yield from changed_tasks(old, new, checkouts)
    Topology(old)  # a cycle here is bad input, not a difference
    try:
        yield from broken_lineage(old, new, lineage) if lineage else changed_order(old, new)
        for dag, buffers in zip((old, new), buffers_between(old, new), strict=True):
            yield from inexact_buffers(dag, buffers)
    except Cycle as cycle:
        yield Difference("order", new.dag_id, None, str(cycle))
    if new.serialize_error:
        yield Difference("serialization", new.dag_id, None, f"The DAG {new.dag_id} {new.serialize_error}")


def _on_workers(after: Loaded, full: dict[str, Dag]) -> Iterator[Difference]:
    for worker in after.workers:
        where = f"On the worker of {worker.task_id}"
        found = next((dag for dag in worker.parse.dags if dag.dag_id == worker.dag_id and dag.tasks), None)
        if not found:
            problem = f"the file {worker.parse.error}" if worker.parse.error else "the task is missing."
            yield Difference("worker", worker.dag_id, worker.task_id, f"{where}, {problem}")
            continue
        for difference in changed_tasks(full[worker.dag_id], found):
            yield difference._replace(kind="worker", message=f"{where}: {difference.message}")


def _place(difference: Difference) -> tuple[str, str | None, str | None]:
    return difference.dag_id, difference.task_id, difference.argument


def _buffer_notes(dag: Dag, task_id: str) -> Iterator[str]:
    if dag.tasks[task_id].takes_worker:
        yield f"The buffer {task_id} of {dag.dag_id} has callbacks or outlets, so it takes a worker."
    if dag.tasks[task_id].priority_weight:
        yield f"The buffer {task_id} of {dag.dag_id} adds its priority_weight to the tasks before it. Set it to 0."


def _checkouts(before_file: str, after_file: str) -> tuple[str, str] | None:
    """The two files' folders, less what they end with in common."""
    first, second = (Path(os.path.abspath(file)).parent for file in (before_file, after_file))
    while first.name == second.name and first != second:
        first, second = first.parent, second.parent
    return None if first == second or not (first.name and second.name) else (str(first), str(second))


def _cost(loaded: Loaded, file: str) -> FileCost:
    parse = loaded.full
    try:
        edges = sum(Topology(dag).edges for dag in parse.dags)
    except Cycle:
        edges = sum(len(task.downstream) for dag in parse.dags for task in dag.tasks.values())
    tasks = sum(len(dag.tasks) for dag in parse.dags)
    return FileCost(file, tasks, edges, parse.total_seconds, parse.recorded_seconds > 0, parse.peak_mb)
