"""What the DAG costs as plain Cosmos makes it, with buffers, and after each pass."""

from collections.abc import Iterator, Sequence

from cosmos_shaper.analysis.planner import Analysis, completed
from cosmos_shaper.analysis.result import Comparison, PathStep, RunEstimate, ShapeCost
from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.estimate.run_cost import RunCost, dbt_start_seconds, run_cost
from cosmos_shaper.estimate.run_time import Run, Timings
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.measure import Measures, measure


def compare_shapes(analysis: Analysis, timings: Timings | None = None, slots: int | None = None) -> Comparison:
    rows: list[ShapeCost] = []
    previous, path, simulated = None, [], None
    for name, shape, measures in _shapes(analysis):
        if shape is not previous:
            previous, run = shape, Run(shape, timings)
            path, simulated = path_steps(run), run.simulate(slots) if slots else None
        load = estimate_seconds(analysis.project, measures, from_plan=bool(rows))
        largest = max(measures.largest_part.values(), default=0)
        length = sum(step.length for step in path)
        rows.append(ShapeCost(name, *measures.size, largest, length, simulated, round(load, 2)))
    return Comparison(rows, "seconds" if timings else "tasks", slots, timings.guessed if timings else 0, path)


def compare_runs(analysis: Analysis, timings: Timings | None) -> RunEstimate:
    """Buffers take no worker, so they have no row."""
    shapes = {"plain >>": analysis.plain.shape, **analysis.stages}
    if analysis.project.dags:  # sensors do
        shapes[list(shapes)[-1]] = analysis.shaped.shape
    runs = [run_cost(name, shape, analysis.project, timings) for name, shape in shapes.items()]
    return run_estimate(analysis.project, runs, timings.guessed if timings else None)


def run_estimate(project: Project, runs: Sequence[RunCost], untimed_nodes: int | None) -> RunEstimate:
    run = project.settings.run
    return RunEstimate(
        runs,
        round(dbt_start_seconds(project), 5),
        "fitted" if run.dbt_start_seconds is None else "measured",
        run.slots,
        run.dbt_threads,
        untimed_nodes,
    )


def path_steps(run: Run) -> list[PathStep]:
    return [PathStep(unit.group, unit.tasks[0], length) for unit, length in run.critical_path()]


def _shapes(analysis: Analysis) -> Iterator[tuple[str, Shape, Measures]]:
    yield "plain >>", analysis.plain.shape, analysis.plain.measures
    yield "buffers", analysis.plain.shape, analysis.plain.with_buffers
    for number, (flag, shape) in enumerate(analysis.stages.items(), 1):
        is_last = number == len(analysis.stages)
        yield flag, shape, analysis.shaped.measures if is_last else measure(completed(shape, analysis.project))
