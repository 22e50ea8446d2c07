"""Batches that really run: Airflow's `dag.test()` in a child process, with dbt and DuckDB."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dags import AIRFLOW, DEPLOYMENT
from tests.support.projects import DBT, needs_dbt

pytestmark = [needs_dbt, pytest.mark.skipif(AIRFLOW < (2, 10), reason="an older dag.test() does not retry")]

ROOT = Path(__file__).parents[3]
DAG_FILE = """
import json, logging, os
from datetime import datetime, timedelta
from pathlib import Path

from cosmos import ExecutionConfig, ProfileConfig, ProjectConfig
from cosmos.constants import ExecutionMode, InvocationMode

from cosmos_shaper import DbtLayers
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2

SHOP = Path(os.environ["SHOP"])
execution_config = ExecutionConfig(dbt_executable_path=os.environ["DBT"], invocation_mode=InvocationMode.SUBPROCESS)
of_the_mode = {}
if requirements := os.environ.get("VIRTUALENV_REQUIREMENTS"):  # `make test-virtualenv`
    execution_config = ExecutionConfig(ExecutionMode.VIRTUALENV, virtualenv_dir=SHOP.parent / "venv")
    of_the_mode = {"py_requirements": requirements.split()}


def note(kind, context, **fields):
    with (SHOP / "notes.jsonl").open("a") as file:
        print(json.dumps({"kind": kind, "task": context["ti"].task_id, **fields}), file=file)


def after_dbt(project_dir, context):
    results = json.loads(Path(project_dir, "target/run_results.json").read_text())["results"]
    note("dbt", context, ran={result["unique_id"].split(".")[2]: result["status"] for result in results})


def at_the_end(context):
    results = context["ti"].xcom_pull(task_ids=context["ti"].task_id, key="dbt_results")
    note("end", context, error=str(context.get("exception")), results=results)


with DAG("shop", start_date=datetime(2025, 1, 1), schedule=None) as dag:
    DbtLayers(
        SHOP / "shop.plan",
        project_config=ProjectConfig(SHOP),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=SHOP / "profiles.yml"),
        execution_config=execution_config,
        on_warning_callback=lambda context: note("warning", context, names=context["test_names"]),
        operator_args={"callback": after_dbt, "append_env": True, **of_the_mode},
        default_args={
            "retries": 1,
            "retry_delay": timedelta(0),
            **dict.fromkeys(("on_success_callback", "on_retry_callback", "on_failure_callback"), at_the_end),
        },
    )

if __name__ == "__main__":
    from airflow.models import Variable
    from airflow.utils import db
    from airflow.utils.session import create_session

    db.initdb()
    if IS_AIRFLOW_2:
        dag.sync_to_db()  # or dag.test() fails on a dataset alias
        logging.root.setLevel(logging.INFO)  # initdb() raised it
    dag.test()
    with create_session() as session:
        print("variables left:", session.query(Variable).count())
"""
FIRST_TRY = "env_var('AIRFLOW_CTX_TRY_NUMBER', '0') == '1'"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def planned(shaper, folder, files):
    profile = {"shop": {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": str(folder / "db.duckdb")}}}}
    write(folder, {"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": json.dumps(profile), **files})
    subprocess.run([DBT, "parse", "--quiet"], cwd=folder, check=True)
    layers = ["--layer=bronze=path:models/bronze", "--layer=silver=path:models/silver"]
    made = shaper(
        "shape", folder / "target/manifest.json", *layers, *DEPLOYMENT, "--batch-size=9", "--out", folder / "shop.plan"
    )
    assert made.code == 0, made.err


def run(folder):
    home = folder.parent / "airflow"
    write(home, {"dags/shop.py": DAG_FILE})
    environment = {
        **os.environ,
        "AIRFLOW_HOME": str(home),
        "SHOP": str(folder),
        "DBT": str(DBT),
        "PYTHONPATH": str(ROOT),
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
        "AIRFLOW__COSMOS__CACHE_DIR": str(home / "cache"),
    }
    command = [sys.executable, home / "dags/shop.py"]
    output = subprocess.run(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout
    assert "variables left: 0" in output, output[-5000:]
    notes = [json.loads(line) for line in (folder / "notes.jsonl").read_text().splitlines()]
    return output, lambda kind: [note for note in notes if note["kind"] == kind]


def test_a_retry_runs_only_what_failed_or_was_skipped(shaper, tmp_path):
    files = {
        "models/bronze/steady.sql": "select 1 as id",
        "models/bronze/flaky.sql": f"select {{{{ 'no_such_column' if {FIRST_TRY} else 1 }}}} as id",
        "models/bronze/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('flaky') }}",
        "models/bronze/child.sql": "select * from {{ ref('inlined') }}",
        "models/silver/doubtful.sql": "select * from {{ ref('child') }}",
        "models/silver/held_back.sql": "select * from {{ ref('doubtful') }}",
        "tests/odd.sql": "{{ config(severity='warn') }} select * from {{ ref('steady') }}",
        "tests/wrong.sql": "select * from {{ ref('doubtful') }}",
    }
    planned(shaper, tmp_path / "shop", files)
    output, notes = run(tmp_path / "shop")

    assert [note["ran"] for note in notes("dbt")] == [
        {"steady": "success", "odd": "warn", "flaky": "error", "child": "skipped"},
        {"flaky": "success", "child": "success"},
        {"doubtful": "success", "wrong": "fail", "held_back": "skipped"},
        {"wrong": "fail", "held_back": "skipped"},
    ]
    first, second, _, last = notes("end")
    assert "model.shop.flaky: Runtime Error" in first["error"] and "no_such_column" in first["error"]
    assert "test.shop.wrong: Got 1 result" in last["error"]
    assert {result["unique_id"]: result["try"] for result in second["results"]} == {
        "model.shop.steady": 1,
        "test.shop.odd": 1,
        "model.shop.flaky": 2,
        "model.shop.child": 2,
    }
    assert [note["names"] for note in notes("warning")] == [["odd"]]
    assert "Results: 3 success, 1 warn" in output
    assert "The plan is stale" not in output and "was not compared" not in output


def test_a_stale_plan_is_not_silent(shaper, tmp_path):
    folder = tmp_path / "shop"
    planned(shaper, folder, {f"models/{name}.sql": "select 1 as id" for name in ("bronze/a", "bronze/b", "silver/c")})
    subprocess.run([DBT, "run", "--quiet", "--select", "c"], cwd=folder, check=True)  # as yesterday's run left it
    write(folder, {"models/bronze/new.sql": "select 1 as id", "models/bronze/b.sql": "select * from {{ ref('c') }}"})
    output, notes = run(folder)

    (end,) = notes("end")  # a retry would not help
    assert "model.shop.b now reads model.shop.c, but did not wait for silver.silver" in end["error"]
    assert "dbt built what the plan lacks: model.shop.new" in output
