"""Run by a stack's Python: load one DAG file with every patch, and without each of the named ones in turn.

Each load is a fork of this process, after its imports. Prints each way's CPU seconds, a round at a time, as JSON.
"""

import gc
import json
import logging
import multiprocessing
import runpy
import sys
import time
import warnings
from importlib import import_module


def load(dag_file: str, left_out: str, seconds) -> None:
    from airflow import DAG

    gc.collect()
    start = time.process_time()
    from cosmos_shaper.runtime.patches import registry

    if left_out:
        getattr(registry, left_out).tested = {"airflow": []}
    for value in runpy.run_path(dag_file).values():
        if isinstance(value, DAG) and "validate" in vars(value):
            value.validate()
    seconds.value = time.process_time() - start


def main(dag_file: str, rounds: str, *patches: str) -> None:
    warnings.simplefilter("ignore")
    for module in ("airflow.task_group", "airflow.dag", "operators.local"):
        import_module(f"cosmos.{module}")
    logging.disable(logging.WARNING)
    forks = multiprocessing.get_context("fork")
    seconds = forks.Value("d")
    results = {name: [] for name in ("", *patches)}
    for _ in range(int(rounds)):
        for left_out, times in results.items():
            child = forks.Process(target=load, args=(dag_file, left_out, seconds))
            child.start()
            child.join()
            if child.exitcode:
                sys.exit(child.exitcode)
            times.append(seconds.value)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
