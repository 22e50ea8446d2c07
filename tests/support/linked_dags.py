"""Loading a plan's linked DAGs, and who waits for whom across them."""

from datetime import datetime

from cosmos_shaper import DbtLayers, planned_dags
from cosmos_shaper.runtime.compat import DAG
from cosmos_shaper.runtime.linked.sensor import ExternalTaskSensor
from tests.support import dags
from tests.support.dags import common

START = datetime(2025, 1, 1)


def load_dags(plan, folder, dag_id_prefix="", start_date=START, default_args=(), **arguments):
    built = {}
    for planned in planned_dags(plan, dag_id_prefix=dag_id_prefix):
        with DAG(
            planned.dag_id, schedule=planned.schedule, start_date=start_date, default_args=dict(default_args)
        ) as dag:
            built[dag.dag_id] = dag, DbtLayers(plan, **{**common(folder, manifest=True), **arguments})
        dag.validate()
    return built


def sensors_of(dag):
    return [task for task in dag.tasks if isinstance(task, ExternalTaskSensor)]


def waits(built):
    """By (DAG, task), all that it waits for in any DAG."""
    inside = {name: dags.ancestors(dag) for name, (dag, _) in built.items()}

    def of(name, task_id):
        found = {(name, other) for other in inside[name][task_id]}
        for sensor in (one for one in sensors_of(built[name][0]) if one.task_id in inside[name][task_id]):
            for other in sensor.external_task_ids:
                found |= {(sensor.external_dag_id, other), *of(sensor.external_dag_id, other)}
        return found

    return of
