"""Airflow 2's own `tasks run`, called as LocalExecutor calls it on 2.6: no context, and another command line."""

import sys

import pytest

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.projects import wide, write_project

DAG_FILE = """
import sys
from pathlib import Path

from cosmos_shaper import DbtTaskGroup, needed_dags
from tests.support.dags import chained, new_dag  # they make Airflow's DAGs

for dag_id in needed_dags(["sales", "finance"]):
    with new_dag(dag_id) as dag:
        chained(Path(__file__).with_name("shop"), DbtTaskGroup, extra={"slice_workers": True})
    sys.dags_that_were_built.append(dag)
"""


@pytest.mark.skipif(not IS_AIRFLOW_2, reason="Airflow 3 has no such command")
def test_a_worker_is_recognised_inside_the_command(worker, monkeypatch, tmp_path):
    from airflow import settings
    from airflow.cli.cli_parser import get_parser
    from airflow.exceptions import DagRunNotFound

    monkeypatch.setattr(settings, "MASK_SECRETS_IN_LOGS", settings.MASK_SECRETS_IN_LOGS)  # the command sets it
    monkeypatch.setattr(sys, "dags_that_were_built", built := [], raising=False)
    worker(None)
    write_project(tmp_path, wide(2, 2, 2))
    (tmp_path / "dag.py").write_text(DAG_FILE)
    command = ["tasks", "run", "finance", "silver.s1_run", "no_run", "--local", "--subdir", str(tmp_path / "dag.py")]
    arguments = get_parser().parse_args(command)
    with pytest.raises(DagRunNotFound):  # by now it has loaded the file and found the task
        arguments.func(arguments)
    assert {dag.dag_id: dag.task_ids for dag in built} == {"finance": ["silver.s1_run"]}
