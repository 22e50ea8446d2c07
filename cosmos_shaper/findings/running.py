"""Findings about what a run costs. They are advice, so neither is an error unless the config makes it one."""

from collections import Counter
from collections.abc import Collection, Iterator
from math import ceil

from cosmos_shaper.estimate.run_cost import count_starts, dbt_start_seconds, start_seconds
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.graph import BUILDABLE
from cosmos_shaper.model.shape import Shape, Unit
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.predict.precedence import steps_of

DEFAULT_SLOTS = 16  # Airflow's max_active_tasks_per_dag
BATCH_SIZES = (2, 5, 10, 20, 50, 100, 200)  # a larger batch saves little more, and its failure holds back more
BATCHES_OVER_LEAST = 1.3  # cuts follow folders, so batches are not full
NOTICEABLE_CPU_SECONDS = 1_800
SLOW_WAITING_PAIRS = 1_000_000
SLOW_TASKS = 5_000
_MOST_TASKS_TO_PAIR = 10_000  # counting takes memory in the square of the tasks


def costly_starts(dag: CheckedDag) -> Iterator[Finding]:
    project, prices = dag.project, start_seconds(dag.project)
    if dag.measures.size.tasks * prices["dbt"] < NOTICEABLE_CPU_SECONDS:
        return
    replaced, kept = _split_for_batches(dag)
    nodes: Counter[str] = Counter()
    for unit in replaced:
        nodes[unit.layer] += sum([node not in project.graph.tests for node in unit.nodes])
    if not nodes.total():
        return
    slots = project.settings.run.slots or DEFAULT_SLOTS
    size = _size_that_fills(slots, nodes.values() if any(dag.shape.barriers.values()) else [nodes.total()])
    batches = sum(round(BATCHES_OVER_LEAST * count / size) if count > size else 1 for count in nodes.values() if count)
    kept_counts = count_starts(kept, project, dag.known_starts)
    counts = kept_counts + count_starts(replaced, project, dag.known_starts)
    now = sum(prices[starts] * number for starts, number in counts.items())
    then = sum(prices[starts] * number for starts, number in kept_counts.items()) + batches * prices["dbt"]
    if now - then < max(NOTICEABLE_CPU_SECONDS, now / 2):
        return
    watches = any(unit.kind == "producer" for unit in replaced)
    when = "" if project.dags else " in a run"
    origin = "fitted" if project.settings.run.dbt_start_seconds is None else "as you measured"
    yield Finding(
        "costly-starts",
        "warning",
        f"{dag.subject} starts {counted(counts['worker'] + counts['dbt'], 'task')} and dbt "
        f"{counted(counts['dbt'], 'time')}{when}, at an estimated {duration(now)} of CPU. "
        f"One start of dbt is {duration(dbt_start_seconds(project))} of that ({origin}).",
        f"`shape --batch-size {size}`{', in an execution mode other than WATCHER,' if watches else ''} makes about "
        f"{counted(batches, 'batch')} and saves about {duration(now - then)} a run ({1 - then / now:.0%}). "
        f"That size is for {counted(slots, 'slot')}.",
        shape_flags=None if watches else (("batch_size", str(size)),),
    )


def _split_for_batches(dag: CheckedDag) -> tuple[list[Unit], list[Unit]]:
    """The units that batches would replace, and the rest. Beside batches, a node is alone for a reason."""
    project, units = dag.project, dag.shape.units.values()
    has_batches = any(unit.kind == "batch" for unit in units)
    replaced: list[Unit] = []
    kept: list[Unit] = []
    for unit in units:
        if has_batches or unit.kind != "node":
            joins = unit.kind == ("batch" if has_batches else "producer")
        else:
            kind = project.graph.nodes[unit.nodes[0]].kind
            joins = kind in BUILDABLE or kind == "test"
        (replaced if joins else kept).append(unit)
    return replaced, kept


def _size_that_fills(slots: int, layer_sizes: Collection[int]) -> int:
    """The largest with which at least half of the nodes are in layers that have a batch for each slot."""
    filling = (
        size
        for size in BATCH_SIZES
        if 2 * sum(nodes for nodes in layer_sizes if ceil(nodes / size) >= slots) >= sum(layer_sizes)
    )
    return max(filling, default=BATCH_SIZES[0])


def slow_scheduler(dag: CheckedDag) -> Iterator[Finding]:
    tasks = dag.measures.size.tasks
    if tasks * tasks < 2 * SLOW_WAITING_PAIRS:
        return
    pairs = waiting_pairs(dag.shape) if tasks <= _MOST_TASKS_TO_PAIR else None
    has_many_pairs = pairs is None or pairs >= SLOW_WAITING_PAIRS
    if tasks < SLOW_TASKS and not has_many_pairs:
        return
    waiting = f", and {pairs:,} pairs of them in which one waits for the other" if pairs and has_many_pairs else ""
    fixes = ["`shape --batch-size N` makes far fewer tasks.", "[[dags]] in the config cuts it into smaller DAGs."]
    if has_many_pairs:
        if any(dag.shape.barriers.values()):
            fixes.append("`shape --wiring lineage` makes each wait for fewer.")
        fixes.append('weight_rule="absolute" in default_args speeds up creating a run, but changes priorities.')
    problem = f"{dag.subject} has {tasks:,} tasks{waiting}. At that size a scheduler's pass takes seconds."
    yield Finding("slow-scheduler", "warning", problem, " ".join(fixes))


def waiting_pairs(shape: Shape) -> int:
    """The sum, over the tasks but buffers, of those that wait for it by any route."""
    units, steps = steps_of(shape)
    reached = [0] * len(steps.children)  # a bit for each task, the step's own included
    pairs = used_bits = 0
    for step in reversed(steps.order):
        below = 0
        for child in steps.children[step]:
            below |= reached[child]
        tasks = len(units[step].tasks) if step < len(units) else 0
        pairs += tasks * below.bit_count() + tasks * (tasks - 1) // 2
        reached[step] = below | ((1 << tasks) - 1) << used_bits
        used_bits += tasks
    return pairs
