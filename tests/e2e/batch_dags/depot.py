"""An Airflow DAG of batches for each case of the depot project, and plain Cosmos as the oracle of the datasets."""

import json
import os
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import cosmos
from cosmos.constants import InvocationMode

import cosmos_shaper
from cosmos_shaper.runtime.compat import DAG

WORK = Path(os.environ["E2E_WORK"])
PROJECT = WORK / "depot"
RETRIES = {"flaky": 1, "failing": 1, "killed": 2, "plain": 0}


def built_beside(task):
    return task.dag.__getattribute__("__dict__")["_".join(["task", "dict"])]  # any plainer way gets the full DAG


def note(context, event, **facts):
    instance = context["ti"]
    where = {"dag_id": instance.dag_id, "task_id": instance.task_id, "try": instance.try_number}
    with open(WORK / "notes.jsonl", "a") as notes:
        notes.write(json.dumps({**where, "event": event, **facts}) + "\n")


def note_start(context):
    note(context, "start", pid=os.getpid(), folder=tempfile.gettempdir(), tasks=list(built_beside(context["task"])))


def note_error(context):
    note(context, "error", text=str(context.get("exception")))


def note_results(project_dir, context):
    results = json.loads(Path(project_dir, "target", "run_results.json").read_text())["results"]
    note(context, "callback", statuses={result["unique_id"].split(".")[2]: result["status"] for result in results})


def note_warning(context):
    note(context, "warning", names=context["test_names"])


for case in cosmos_shaper.needed_dags(list(RETRIES)):
    defaults = {
        "retries": RETRIES[case],
        "retry_delay": timedelta(seconds=1),
        "on_execute_callback": note_start,
        "on_retry_callback": note_error,
        "on_failure_callback": note_error,
    }
    arguments = {
        "project_config": cosmos.ProjectConfig(
            PROJECT, manifest_path=PROJECT / "target" / "manifest.json", env_vars={"DEPOT_CASE": case}
        ),
        "profile_config": cosmos.ProfileConfig("depot", "dev", profiles_yml_filepath=PROJECT / "profiles.yml"),
        "execution_config": cosmos.ExecutionConfig(
            dbt_executable_path=os.environ["E2E_DBT"], invocation_mode=InvocationMode.SUBPROCESS
        ),
        "operator_args": {"install_deps": False, "callback": note_results},
    }
    with DAG(case, start_date=datetime(2025, 1, 1), schedule="@once", default_args=defaults) as dag:
        if case == "plain":
            cosmos.DbtTaskGroup(render_config=cosmos.RenderConfig(test_behavior=cosmos.TestBehavior.NONE), **arguments)
        else:
            cosmos_shaper.DbtLayers(
                WORK / "depot.plan", slice_workers=True, on_warning_callback=note_warning, **arguments
            )
    globals()[case] = dag
