"""A layered project (PROJECT), wired in one of several ways (WIRING)."""

import json
import os
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import airflow
from airflow import DAG
from cosmos import DbtDag, DbtTaskGroup, LoadMode, ProfileConfig, ProjectConfig, RenderConfig

if airflow.__version__.startswith("2."):
    from airflow.operators.empty import EmptyOperator
else:
    from airflow.providers.standard.operators.empty import EmptyOperator

PROJECT = Path(os.environ["PROJECT"])
WIRING = os.environ["WIRING"]
MANIFEST = PROJECT / "manifest.json" if os.environ.get("FROM_MANIFEST") or WIRING == "by-folder" else None
LAYERS = json.loads((PROJECT / "layers.json").read_text())
COMMON = {
    "project_config": ProjectConfig(PROJECT, manifest_path=MANIFEST),
    "profile_config": ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"])),
}


def groups(make=DbtTaskGroup, **more):
    for layer in LAYERS:
        listed = RenderConfig(load_method=LoadMode.DBT_LS_FILE, dbt_ls_path=PROJECT / f"{layer['name']}.jsonl")
        if MANIFEST:
            listed = RenderConfig(load_method=LoadMode.DBT_MANIFEST, select=layer["select"])
        yield make(group_id=layer["name"], render_config=listed, **COMMON, **more)


def unconnected(group, relatives):
    members = {task.task_id: task for task in group}
    return [task for task in members.values() if members.keys().isdisjoint(getattr(task, relatives))]


def make_dag():
    arguments = {"dag_id": "layers", "start_date": datetime(2025, 1, 1), "schedule": None}
    if WIRING != "by-folder":
        return DAG(**arguments)
    paths = [term for layer in LAYERS for term in layer["select"]]
    return DbtDag(**arguments, **COMMON, render_config=RenderConfig(select=paths, group_nodes_by_folder=True))


with make_dag() as dag:
    if WIRING == "floor":
        for number in range(int(os.environ["TASKS"])):
            EmptyOperator(task_id=f"task_{number}")
    elif WIRING == "plan":
        from cosmos_shaper import DbtLayers

        DbtLayers(plan=os.environ["PLAN"], slice_workers=True, **COMMON)
    elif WIRING == "drop-in":
        import cosmos_shaper

        for first, second in pairwise(list(groups(cosmos_shaper.DbtTaskGroup, slice_workers=True))):
            first >> second
    elif WIRING != "by-folder":
        for number, (first, second) in enumerate(pairwise(list(groups()))):
            if WIRING == "hand-tuned":  # the best without us: a buffer at each boundary, wired with lists
                buffer = EmptyOperator(task_id=f"buffer_{number}")
                unconnected(first, "downstream_task_ids") >> buffer >> unconnected(second, "upstream_task_ids")
            elif WIRING == "one-buffer" and number == 0:
                first >> EmptyOperator(task_id="buffer") >> second
            else:
                first >> second
