"""What a run of each of a file's DAGs costs."""

from collections.abc import Mapping

from cosmos_shaper.analysis.comparison import run_estimate
from cosmos_shaper.analysis.result import RunEstimate
from cosmos_shaper.estimate.run_cost import run_cost
from cosmos_shaper.estimate.run_time import timings_of
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.read.run_results import RunResults


def estimate_runs(dags: Mapping[str, CheckedDag], results: RunResults | None, parse_seconds: float) -> RunEstimate:
    """Costliest first. The run results need to know only one of the DAGs."""
    timings = {}
    if results:
        timed = [
            dag_id for dag_id, dag in dags.items() if any(node in results.seconds for _, node in dag.shape.unit_of)
        ]
        timings = {dag_id: timings_of(dags[dag_id].shape, dags[dag_id].project, *results) for dag_id in timed or dags}
    runs = [
        run_cost(
            dag_id, dag.shape, dag.project, timings.get(dag_id), known=dag.known_starts, parse_seconds=parse_seconds
        )
        for dag_id, dag in dags.items()
    ]
    untimed = sum(
        timings[dag_id].guessed if dag_id in timings else len(dag.shape.unit_of) for dag_id, dag in dags.items()
    )
    project = next(iter(dags.values())).project  # they share the graph and the settings
    return run_estimate(project, sorted(runs, key=lambda run: -run.cpu_hours), untimed if results else None)
