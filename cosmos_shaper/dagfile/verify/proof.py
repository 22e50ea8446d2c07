"""The proof that two DAG files make the same DAGs, buffers aside."""

from collections.abc import Iterator
from typing import NamedTuple

from cosmos_shaper.dagfile.as_shape import graph_of
from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.loaded import Dag, Loaded
from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.dagfile.topology import Cycle, Topology
from cosmos_shaper.dagfile.verify.checkouts import checkouts_of, refuse_borrowed
from cosmos_shaper.dagfile.verify.comparison import UNSTABLE, Comparison, NotCompared, dags_by_id
from cosmos_shaper.dagfile.verify.differences import Difference, buffers_between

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
    not_compared: list[NotCompared]


def verify(child: Child, before_file: str, after_file: str, *, reordered: bool) -> Proof:
    checkouts = checkouts_of(before_file, after_file)
    before = child.load_dags(before_file, Question(compare=True), checkouts)
    after = child.load_dags(
        after_file, Question(compare=True, serialize=True, workers=WORKERS_TRIED), checkouts_of(after_file, before_file)
    )
    shared = sorted(set(before.full.modules) & set(after.full.modules))
    refuse_borrowed(shared, checkouts)
    olds, news = dags_by_id(before.full), dags_by_id(after.full)
    lineage = graph_of(before.full, before_file) if reordered else None
    comparison = Comparison(before, after, lineage=lineage)
    if comparison.has_changed_arguments:
        child.show_progress("Some arguments differ, so looking for those that change at every parse")
        again = child.load(before_file, Question(compare=True, dag_ids=[]), checkouts)
        comparison = Comparison(before, after, again.full, lineage)
    notes = []
    if names := sorted({place.argument for place in comparison.not_compared if place.reason == UNSTABLE}):
        notes.append(f"Not compared, because they change at every parse of {before_file}: {', '.join(names)}.")
    buffers = []
    for dag_id, new in news.items():
        _, added = buffers_between(olds.get(dag_id, new), new)
        for task_id in sorted(added):
            buffers.append(task_id)
            notes += _buffer_notes(new, task_id)
    if shared:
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
        comparison.differences,
        notes,
        comparison.not_compared,
    )


def _buffer_notes(dag: Dag, task_id: str) -> Iterator[str]:
    if dag.tasks[task_id].priority_weight:
        yield f"The buffer {task_id} of {dag.dag_id} adds its priority_weight to the tasks before it. Set it to 0."


def _cost(loaded: Loaded, file: str) -> FileCost:
    parse = loaded.full
    try:
        edges = sum(Topology(dag).edges for dag in parse.dags)
    except Cycle:
        edges = sum(len(task.downstream) for dag in parse.dags for task in dag.tasks.values())
    tasks = sum(len(dag.tasks) for dag in parse.dags)
    return FileCost(file, tasks, edges, parse.total_seconds, parse.recorded_seconds > 0, parse.peak_mb)
