"""Run by a stack's Python: load one DAG file with every patch, and without each of the named ones.

Each load is a fork of this process, after its imports. They all run at once on one core, so that the machine's noise
hits them alike. Prints their CPU seconds as JSON.
"""

import gc
import json
import logging
import multiprocessing
import os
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

    if left_out not in ("", "nothing"):
        getattr(registry, left_out).tested = {"airflow": []}
    for value in runpy.run_path(dag_file).values():
        if isinstance(value, DAG) and "validate" in vars(value):
            value.validate()
    seconds.value = time.process_time() - start


def main(dag_file: str, *patches: str) -> None:
    warnings.simplefilter("ignore")
    for module in ("airflow.task_group", "airflow.dag", "operators.local"):
        import_module(f"cosmos.{module}")
    logging.disable(logging.WARNING)
    forks = multiprocessing.get_context("fork")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    seconds = {name: forks.Value("d") for name in ("", *patches)}
    children = [forks.Process(target=load, args=(dag_file, name, value)) for name, value in seconds.items()]
    for child in children:
        child.start()
    for child in children:
        child.join()
    if any(child.exitcode for child in children):
        sys.exit(1)
    print(json.dumps({name: value.value for name, value in seconds.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
