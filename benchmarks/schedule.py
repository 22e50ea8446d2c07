"""Run by Airflow 3.3's Python: store a file's DAGs, then time what the scheduler does with them. Prints JSON."""

import gc
import json
import logging
import runpy
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable

from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.dag_processing.collection import update_dag_parsing_results_in_db
from airflow.models import TaskInstance
from airflow.models.serialized_dag import SerializedDagModel
from airflow.sdk import DAG, timezone
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState
from airflow.utils.types import DagRunTriggeredByType, DagRunType
from sqlalchemy import update

ROUNDS = 2


def timed(action: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    action()
    return time.process_time() - start


def one_round(dag: object, first_layer: str) -> dict[str, float]:
    with create_session() as session:
        runs = []
        how = {"run_type": DagRunType.MANUAL, "triggered_by": DagRunTriggeredByType.TEST, "state": DagRunState.RUNNING}

        def create() -> None:
            runs.append(dag.create_dagrun(run_id="run", run_after=timezone.utcnow(), session=session, **how))

        def one_pass() -> None:
            runs[0].update_state(session=session, execute_callbacks=False)

        costs = {"create": timed(create), "first_pass": timed(one_pass)}
        session.execute(
            update(TaskInstance).where(TaskInstance.task_id.startswith(first_layer)).values(state="success")
        )
        costs["middle_pass"] = timed(one_pass)
        session.rollback()
        return costs


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    loaded = [value for value in runpy.run_path(sys.argv[1]).values() if isinstance(value, DAG)]
    for dag in loaded:
        dag.relative_fileloc = "layers.py"
    DagBundlesManager().sync_bundles_to_db()
    with create_session() as session:
        serialized = list(map(LazyDeserializedDAG.from_dag, loaded))
        update_dag_parsing_results_in_db("dags-folder", None, serialized, {}, 0, set(), session=session)
    layer = next(iter(loaded[0].task_group.children))
    total: Counter[str] = Counter()
    for dag in loaded:
        rounds = [one_round(SerializedDagModel.get_dag(dag.dag_id), layer) for _ in range(ROUNDS)]
        total.update({step: min(each[step] for each in rounds) for step in rounds[0]})
    print(json.dumps({**total, "dags": len(loaded)}))
