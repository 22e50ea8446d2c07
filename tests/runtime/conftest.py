import os
from types import ModuleType

import pytest
from airflow import policies, settings

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import DEPLOYMENT


@pytest.fixture(scope="session", autouse=True)
def database():
    """Airflow 2 looks up each dataset alias while it serializes."""
    if IS_AIRFLOW_2:
        from airflow.utils import db

        db.initdb(load_connections=False)


@pytest.fixture
def worker(monkeypatch):
    """`worker(task_id)` makes what follows a worker's parse; `worker(None)` the scheduler's again."""
    if IS_AIRFLOW_2:  # a slice keeps these for the life of its process
        from airflow.models.taskinstance import TaskInstance

        monkeypatch.setattr(TaskInstance, "refresh_from_task", TaskInstance.refresh_from_task)
    before = dict(os.environ)

    def become(task_id, dag_id="d"):
        for name, value in (("DAG", dag_id), ("TASK", task_id)):
            os.environ[f"_AIRFLOW_PARSING_CONTEXT_{name}_ID"] = value if task_id else ""

    yield become
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def cluster_policy():
    """`cluster_policy(task_policy)` installs it as a plugin, until the test ends."""
    manager = getattr(settings, "get_policy_plugin_manager", lambda: settings.POLICY_PLUGIN_MANAGER)()
    plugin = ModuleType("cluster_policy")

    def install(*hooks):
        for policy in hooks:
            setattr(plugin, policy.__name__, policies.hookimpl(policy))
        manager.register(plugin)

    yield install
    manager.unregister(plugin)


@pytest.fixture
def plan_of(shaper, tmp_path):
    def shape(*arguments, name="warehouse.plan"):
        run = shaper("shape", *arguments, *DEPLOYMENT, "--out", tmp_path / name, "--format", "json")
        assert run.code == 0, run.err
        shape.report = run.json
        return tmp_path / name

    return shape
