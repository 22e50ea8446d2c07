"""The files under examples/, loaded by Airflow's own DagBag."""

import shutil
import sqlite3

import pytest

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import AIRFLOW
from tests.support.linked import HOURLY, NIGHTLY, write_config
from tests.support.projects import ROOT, SAMPLES


@pytest.fixture
def load(tmp_path, monkeypatch, plan_of):
    project = shutil.copytree(SAMPLES / "shop", tmp_path / "shop", ignore=shutil.ignore_patterns("target"))
    (project / "target").mkdir()
    plan_of(shutil.copy(SAMPLES / "manifest.json", project / "target"), name="shop/warehouse.plan")
    monkeypatch.setenv("DBT_PROJECT_DIR", str(project))

    def dags_of(name):
        if IS_AIRFLOW_2 or AIRFLOW < (3, 2):
            from airflow.models.dagbag import DagBag
        else:
            from airflow.dag_processing.dagbag import DagBag
        bag = DagBag(str(ROOT / "examples" / name))
        assert not bag.import_errors
        return bag.dags

    return dags_of


def test_the_drop_in_and_the_plan_make_the_same_dbt_tasks(load):
    drop_in, planned = (set(load(name)["warehouse"].task_dict) for name in ("drop_in.py", "from_a_plan.py"))
    assert len(drop_in) == 15
    assert planned == drop_in | {"ingest", "wait_for_prices", "silver.countries_seed"}  # detected layers take seeds


def test_a_worker_of_the_plan(load, worker):
    worker("gold.customer_list_run", "warehouse")
    dag = load("from_a_plan.py")["warehouse"]
    assert (len(dag.tasks), dag.get_task("gold.customer_list_run").retries) == (5, 3)


def test_many_dags(load, worker, tmp_path, monkeypatch):
    with sqlite3.connect(tmp_path / "tenants.db") as database:
        database.executescript("""
            create table tenants as select 'north' as name union select 'south';
            create table subscriptions as select name as tenant, 'core' as tag from tenants;
        """)
    monkeypatch.setenv("TENANTS_DATABASE", str(tmp_path / "tenants.db"))
    assert {key: len(dag.tasks) for key, dag in load("many_dags.py").items()} == {"dbt_north": 8, "dbt_south": 8}
    worker("customers_run", "dbt_south")
    assert {key: dag.task_ids for key, dag in load("many_dags.py").items()} == {"dbt_south": ["customers_run"]}


def test_linked_dags(load, worker, plan_of, tmp_path):
    write_config(tmp_path, {**HOURLY, "select": ["tag:bronze"]}, NIGHTLY)
    plan_of(SAMPLES / "manifest.json", name="shop/linked.plan")
    dags = load("linked_dags.py")
    sensors = [task for task in dags["nightly"].tasks if "wait" in task.task_id]
    assert sensors and all(set(sensor.external_task_ids) <= set(dags["hourly"].task_ids) for sensor in sensors)
    worker(sensors[0].task_id, "nightly")
    assert {key: dag.task_ids for key, dag in load("linked_dags.py").items()} == {"nightly": [sensors[0].task_id]}
