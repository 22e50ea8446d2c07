"""An Airflow DAG that runs the project in RUN_WORK. It is copied once for each way, and its name says which."""

import json
import os
from datetime import datetime
from pathlib import Path

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from cosmos import DbtTaskGroup, ExecutionConfig, ExecutionMode, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import InvocationMode

WAY = Path(__file__).stem
WORK = Path(os.environ["RUN_WORK"])
PROJECT = WORK / "shop"
DBT = {"dbt_executable_path": os.environ["RUN_DBT"], "invocation_mode": InvocationMode.SUBPROCESS}


def note_cpu(context):
    times = os.times()
    spent = {"task_id": context["ti"].task_id, "task runners": sum(times[:2]), "dbt": sum(times[2:4])}
    with open(WORK / f"{WAY}.jsonl", "a") as notes:
        notes.write(json.dumps(spent) + "\n")


def configs(**operator_args):
    return {
        "project_config": ProjectConfig(PROJECT, manifest_path=WORK / "manifest.json"),
        "profile_config": ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
        "operator_args": {"install_deps": False, "on_success_callback": note_cpu, **operator_args},
    }


with DAG(WAY, start_date=datetime(2025, 1, 1), schedule="@once") as dag:
    if WAY == "watcher":
        execution = ExecutionConfig(ExecutionMode.WATCHER, setup_operator_args={"pool": "default_pool"}, **DBT)
        DbtTaskGroup("dbt", execution_config=execution, **configs(pool="sampled"))
    elif WAY == "per_model":
        buffer = EmptyOperator(task_id="start")
        for layer in ("bronze", "silver", "gold"):
            render = RenderConfig(select=[f"path:models/{layer}"])
            group = DbtTaskGroup(
                layer, render_config=render, execution_config=ExecutionConfig(**DBT), **configs(pool="sampled")
            )
            buffer = buffer >> group >> EmptyOperator(task_id=f"after_{layer}")
    else:
        from cosmos_shaper import DbtLayers

        less = {"emit_datasets": False, "should_store_compiled_sql": False} if WAY == "lean_batches" else {}
        DbtLayers(WORK / f"{WAY}.plan", execution_config=ExecutionConfig(**DBT), slice_workers=True, **configs(**less))
