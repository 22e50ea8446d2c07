"""Run by a stack's Python: load one DAG file, and print what that cost as JSON.

Airflow and Cosmos are imported before the clock starts; cosmos-shaper is not. Times are CPU seconds.
"""

import gc
import json
import logging
import os
import resource
import runpy
import signal
import sys
import time
import warnings
from importlib import import_module


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(dag_file: str, cap: str) -> None:
    warnings.simplefilter("ignore")
    from airflow import DAG

    with_airflow = time.process_time()
    for module in ("airflow.task_group", "airflow.dag", "operators.local"):
        import_module(f"cosmos.{module}")
    logging.disable(logging.WARNING)
    imported = time.process_time()
    gc.collect()  # or the imports' garbage is collected at some random point of the measurement
    start = time.process_time()

    def report(**fields: object) -> None:
        cost = {"seconds": time.process_time() - start, "peak_mb": peak_mb(), "cosmos_import": imported - with_airflow}
        print(json.dumps({**cost, "airflow_import": with_airflow, **fields}), flush=True)
        os._exit(0)

    signal.signal(signal.SIGALRM, lambda *_: report(finished=False))
    signal.alarm(int(cap))
    dags = [value for value in runpy.run_path(dag_file).values() if isinstance(value, DAG)]
    for dag in dags:
        if "validate" in vars(dag):  # our share of what Airflow does once the file has run
            dag.validate()
    seconds = time.process_time() - start
    if os.environ.get("SERIALIZE"):
        serialized = import_module("airflow.serialization.serialized_objects")
        for dag in dags:
            json.dumps((getattr(serialized, "DagSerialization", None) or serialized.SerializedDAG).to_dict(dag))
    tasks = [task for dag in dags for task in dag.tasks]
    edges = sum(len(task.downstream_task_ids) for task in tasks)
    report(finished=True, seconds=seconds, dags=len(dags), tasks=len(tasks), edges=edges)


if __name__ == "__main__":
    main(*sys.argv[1:])
