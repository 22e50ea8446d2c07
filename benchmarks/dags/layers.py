"""A layered project (PROJECT), wired in one of several ways (WIRING)."""

import json
import os
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import airflow
from airflow import DAG
from cosmos import DbtTaskGroup, LoadMode, ProfileConfig, ProjectConfig, RenderConfig

if airflow.__version__.startswith("2."):
    from airflow.operators.empty import EmptyOperator
else:
    from airflow.providers.standard.operators.empty import EmptyOperator

PROJECT = Path(os.environ["PROJECT"])
WIRING = os.environ["WIRING"]
COMMON = {
    "project_config": ProjectConfig(PROJECT),
    "profile_config": ProfileConfig("shop", "dev", profiles_yml_filepath=Path(os.environ["PROFILES"])),
}


def groups(make=DbtTaskGroup, **more):
    for layer in json.loads((PROJECT / "layers.json").read_text()):
        listed = RenderConfig(load_method=LoadMode.DBT_LS_FILE, dbt_ls_path=PROJECT / f"{layer['name']}.jsonl")
        yield make(group_id=layer["name"], render_config=listed, **COMMON, **more)


def unconnected(group, relatives):
    members = {task.task_id: task for task in group}
    return [task for task in members.values() if members.keys().isdisjoint(getattr(task, relatives))]


with DAG("layers", start_date=datetime(2025, 1, 1), schedule=None) as dag:
    if WIRING == "plan":
        from cosmos_shaper import DbtLayers

        DbtLayers(plan=os.environ["PLAN"], slice_workers=True, **COMMON)
    elif WIRING == "drop-in":
        import cosmos_shaper

        for first, second in pairwise(list(groups(cosmos_shaper.DbtTaskGroup, slice_workers=True))):
            first >> second
    else:
        for number, (first, second) in enumerate(pairwise(list(groups()))):
            if WIRING == "hand-tuned":  # the best without us: a buffer at each boundary, wired with lists
                buffer = EmptyOperator(task_id=f"buffer_{number}")
                unconnected(first, "downstream_task_ids") >> buffer >> unconnected(second, "upstream_task_ids")
            elif WIRING == "one-buffer" and number == 0:
                first >> EmptyOperator(task_id="buffer") >> second
            else:
                first >> second
