"""Run by a stack's Python: load a folder of DAG files with Airflow's DagBag."""

import os
import sys

try:
    from airflow.dag_processing.dagbag import DagBag
except ImportError:
    from airflow.models.dagbag import DagBag

bag = DagBag(sys.argv[1])
if bag.import_errors or not bag.dags:
    sys.exit(f"No DAG, or errors: {bag.import_errors}")
os._exit(0)
