"""The imagined runs against a real one, by `dag.test()` in a child process."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.probe.dags import describe_tasks
from cosmos_shaper.dagfile.verify.outcomes import Event, Outcomes
from tests.support.dags import AIRFLOW

DAG_FILE = """
import json
from datetime import datetime
from itertools import combinations
from pathlib import Path

from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.utils.trigger_rule import TriggerRule

from cosmos_shaper.runtime.compat import DAG

with DAG("rules", start_date=datetime(2025, 1, 1), schedule=None) as dag:
    failed = PythonOperator(task_id="failed", python_callable=lambda: 1 / 0)
    pick = BranchPythonOperator(task_id="pick", python_callable=lambda: "chosen", trigger_rule="all_done")
    held, chosen, passed_over = (EmptyOperator(task_id=name) for name in ("held", "chosen", "passed_over"))
    failed >> held >> pick >> [chosen, passed_over]
    [pick, chosen] >> EmptyOperator(task_id="spared")
    for rule in sorted({rule.value for rule in TriggerRule} - {"all_done_setup_success", "dummy"}):
        for size in (1, 2):
            for parents in combinations((failed, held, chosen, passed_over), size):
                name = "-".join([rule, *(parent.task_id for parent in parents)])
                # The second tells a skip from upstream_failed.
                parents >> EmptyOperator(task_id=name, trigger_rule=rule) >> EmptyOperator(
                    task_id=f"after-{name}", trigger_rule="none_failed"
                )

if __name__ == "__main__":
    from airflow.utils import db

    db.initdb()
    states = {instance.task_id: instance.state for instance in dag.test().get_task_instances()}
    Path(__file__).with_suffix(".json").write_text(json.dumps(states))
"""


@pytest.mark.skipif(AIRFLOW < (2, 10), reason="an older dag.test() stops at the first failure")
def test_each_trigger_rule_with_parents_in_each_state(tmp_path):
    (tmp_path / "dags").mkdir()
    file = tmp_path / "dags/rules.py"
    file.write_text(DAG_FILE)
    environment = {**os.environ, "AIRFLOW_HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[3])}
    child = subprocess.run([sys.executable, file], env=environment, text=True, capture_output=True, timeout=200)
    assert child.returncode == 0, child.stderr[-5000:]
    states = json.loads(file.with_suffix(".json").read_text())
    tasks = describe_tasks(runpy.run_path(str(file))["dag"].tasks, None)
    events = [Event("pick", "chooses", "chosen"), Event("failed", "fails")]
    started = Outcomes(msgspec.convert({"dag_id": "rules", "tasks": tasks}, Dag), events).started(events[1])
    assert {task: bool(runs & 1) for task, runs in started.items()} == {
        task: state in ("success", "failed") for task, state in states.items()
    }
