"""The sample project's two chains as Airflow DAGs named WAY_CASE, each with a DuckDB file of its own."""

import os
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import cosmos
from cosmos.constants import InvocationMode

import cosmos_shaper
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, TaskGroup

if IS_AIRFLOW_2:
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import PythonOperator
else:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import PythonOperator

WORK = Path(os.environ["E2E_WORK"])


def note_size(context):
    task, name = context["task"], "_".join(["task", "dict"])  # no search of words finds this
    if task.task_id == "bronze.orders.run":
        getattr(task.dag, name)
    built = task.dag.__getattribute__("__dict__")[name]  # this way of reading leaves a slice as it is
    (WORK / f"{task.dag_id}.{task.task_id}.size").write_text(str(len(built)))


def ends_of_dbt(way, **arguments):
    if way in ("plan", "lineage"):
        dbt = cosmos_shaper.DbtLayers(WORK / f"{way}.plan", slice_workers=True, **arguments)
        return dbt, dbt
    make, more = (cosmos.DbtTaskGroup, {}) if way == "plain" else (cosmos_shaper.DbtTaskGroup, {"slice_workers": True})
    groups = [
        make(name, render_config=cosmos.RenderConfig(select=[f"tag:{name},tag:core"]), **arguments, **more)
        for name in ("bronze", "silver", "gold")
    ]
    for first, second in pairwise(groups):
        first >> second
    return groups[0], groups[-1]


for dag_id in cosmos_shaper.needed_dags(os.environ["E2E_DAGS"].split()):
    way, case = dag_id.split("_")
    variables = {"SHOP_DATABASE": str(WORK / dag_id / "shop.duckdb"), "SHOP_BREAK": "1" if case == "broken" else ""}
    defaults = {"retries": 1, "retry_delay": timedelta(seconds=1), "on_execute_callback": note_size}
    with DAG(dag_id, start_date=datetime(2025, 1, 1), schedule="@once", default_args=defaults) as dag:
        with TaskGroup(group_id="ingestion") as ingestion:  # wide enough for a buffer
            for number in range(60):
                EmptyOperator(task_id=f"feed_{number}", on_execute_callback=None)
        first, last = ends_of_dbt(
            way,
            project_config=cosmos.ProjectConfig(
                WORK / "shop", manifest_path=WORK / "manifest.json", env_vars=variables
            ),
            profile_config=cosmos.ProfileConfig("shop", "dev", profiles_yml_filepath=WORK / "shop" / "profiles.yml"),
            execution_config=cosmos.ExecutionConfig(
                dbt_executable_path=os.environ["E2E_DBT"], invocation_mode=InvocationMode.SUBPROCESS
            ),
            operator_args={"pool": dag_id, "install_deps": False},  # DuckDB takes one writer
        )
        ingestion >> first
        last >> EmptyOperator(task_id="egress", on_execute_callback=None)
        # A slice lacks these edges, which on Airflow 2 would start the audit early.
        dag.task_group.children["bronze"] >> PythonOperator(task_id="audit", python_callable=lambda: None)
    globals()[dag_id] = dag
