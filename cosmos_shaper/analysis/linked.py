"""What a result says of each linked DAG."""

from collections.abc import Iterator

from cosmos_shaper.analysis.result import DagSummary
from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.estimate.run_cost import run_cost
from cosmos_shaper.estimate.run_time import Timings
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.predict.reads import reads_across_dags


def dag_summaries(dag: CheckedDag, timings: Timings | None = None) -> Iterator[DagSummary]:
    project = dag.project
    across = reads_across_dags(dag.shape, project) if project.dags else {}
    for name, part in dag.parts().items():
        spec = project.dags[name].spec
        sensors = [unit for unit in part.shape.units.values() if unit.kind == "sensor"]
        yield DagSummary(
            name,
            spec.schedule,
            sorted(project.dags[name].nodes),
            *part.measures.size,
            sorted({sensor.external_dag for sensor in sensors}),
            sorted(other for other in spec.no_wait if (name, other) in across),
            sorted(sensor.tasks[0] for sensor in sensors),
            round(estimate_seconds(part.project, part.measures, from_plan=True), 2),
            run_cost(name, part.shape, project, timings),
        )
