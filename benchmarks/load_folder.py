"""Run by a stack's Python: load a folder with Airflow's DagBag, then serialize each DAG, as the DAG processor does.

It prints the CPU seconds that the serializing took.
"""

import json
import os
import sys
import time

from airflow.serialization import serialized_objects

try:
    from airflow.dag_processing.dagbag import DagBag
except ImportError:
    from airflow.models.dagbag import DagBag

bag = DagBag(sys.argv[1])
if bag.import_errors or not bag.dags:
    sys.exit(f"No DAG, or errors: {bag.import_errors}")
start = time.process_time()
serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
for dag in bag.dags.values():
    json.dumps(serializer.to_dict(dag))
print(time.process_time() - start, flush=True)
os._exit(0)
