"""An estimate of what one run costs, with the start of each task and of dbt. docs/benchmarks.md has the fit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cosmos_shaper.estimate.run_time import Run, Timings, threaded_seconds
from cosmos_shaper.estimate.task_work import KnownStarts, Starts, commands_of, starts_of
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape, Unit

# CPU seconds
WORKER_START = 3.0  # of any task that takes a worker
AROUND_DBT = 4.5  # what a task that starts dbt costs beyond the worker's start and dbt's own
LEAST_DBT_START = 3.0
DBT_START_PER_NODE = 0.00124  # for each node of the project, tests included, whatever is selected
PER_NODE_RUN = 0.045  # dbt's threads share one core, so these add up


class RunCost(NamedTuple):
    name: str
    worker_tasks: int
    dbt_starts: int
    cpu_hours: float
    wall_seconds: float | None  # on the settings' slots


def dbt_start_seconds(project: Project) -> float:
    measured = project.settings.run.dbt_start_seconds
    return LEAST_DBT_START + DBT_START_PER_NODE * len(project.graph.nodes) if measured is None else measured


def start_seconds(project: Project, parse_seconds: float = 0) -> dict[Starts, float]:
    """`parse_seconds` is what a worker spends on the DAG file."""
    worker = WORKER_START + parse_seconds
    return {"nothing": 0, "worker": worker, "dbt": worker + AROUND_DBT + dbt_start_seconds(project)}


def count_starts(units: Iterable[Unit], project: Project, known: KnownStarts) -> Counter[Starts]:
    return Counter([starts for unit in units for starts in starts_of(unit, project, known)])


def run_cost(
    name: str,
    shape: Shape,
    project: Project,
    timings: Timings | None = None,
    *,
    known: KnownStarts | None = None,
    parse_seconds: float = 0,
) -> RunCost:
    """A slot is taken to have a core. The timings lengthen the wall time only: that time is the warehouse's."""
    prices, slots = start_seconds(project, parse_seconds), project.settings.run.slots
    counts: Counter[Starts] = Counter()
    nodes_run = 0
    lengths = {}
    for unit in shape.units.values():
        length = 0.0
        for starts, command in zip(starts_of(unit, project, known or {}), commands_of(unit, project), strict=True):
            counts[starts] += 1
            length += prices[starts]
            if starts == "dbt":
                nodes_run += len(command)
                length += _command_seconds(command, project, timings) if slots else 0
        lengths[unit.id] = length
    cpu = sum(prices[starts] * number for starts, number in counts.items()) + PER_NODE_RUN * nodes_run
    wall = round(Run(shape, lengths=lengths).simulate(slots), 2) if slots else None
    return RunCost(name, counts["worker"] + counts["dbt"], counts["dbt"], round(cpu / 3600, 6), wall)


def _command_seconds(command: Sequence[str], project: Project, timings: Timings | None) -> float:
    """dbt's time for a node holds its own work on that node, so the two are not added."""
    timed = threaded_seconds(command, project, timings.by_node) if timings else 0
    return max(PER_NODE_RUN * len(command), timed)
