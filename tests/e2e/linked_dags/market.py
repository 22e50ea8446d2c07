"""The three Airflow DAGs of test_linked.py."""

import json
import os
from pathlib import Path

import cosmos
import pendulum
from cosmos.constants import InvocationMode

from cosmos_shaper import DbtLayers, planned_dags
from cosmos_shaper.runtime.compat import DAG

WORK = Path(os.environ["E2E_WORK"])
PROJECT, PLAN = WORK / "market", WORK / "market.plan"
HOURS_BACK = {"dev_twice": 36, "dev_daily": 48, "dev_berlin": 72}


def built_beside(task):
    return task.dag.__getattribute__("__dict__")["_".join(["task", "dict"])]  # any plainer way gets the full DAG


def note(context, **facts):
    instance = context["ti"]
    where = {"dag_id": instance.dag_id, "run_id": instance.run_id, "task_id": instance.task_id}
    with open(WORK / "notes.jsonl", "a") as notes:
        notes.write(json.dumps({**where, **facts}) + "\n")


def note_models(project_dir, context):
    results = json.loads(Path(project_dir, "target", "run_results.json").read_text())["results"]
    note(context, built=[result["unique_id"].split(".")[2] for result in results if result["status"] == "success"])


def note_tasks(context):
    note(context, tasks=list(built_beside(context["task"])))


def note_error(context):
    note(context, error=str(context.get("exception")))


for planned in planned_dags(PLAN, dag_id_prefix="dev_"):
    start = pendulum.parse(os.environ["E2E_ANCHOR"]).subtract(hours=HOURS_BACK[planned.dag_id])
    with DAG(
        planned.dag_id,
        schedule=planned.schedule,
        start_date=start.in_timezone(planned.timezone or "UTC"),
        catchup=True,
        default_args={"on_failure_callback": note_error, "on_execute_callback": note_tasks},
    ):
        DbtLayers(
            PLAN,
            project_config=cosmos.ProjectConfig(PROJECT),
            profile_config=cosmos.ProfileConfig("market", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
            execution_config=cosmos.ExecutionConfig(
                dbt_executable_path=os.environ["E2E_DBT"], invocation_mode=InvocationMode.SUBPROCESS
            ),
            operator_args={"install_deps": False, "append_env": True, "callback": note_models, "emit_datasets": False},
            slice_workers=True,
        )
