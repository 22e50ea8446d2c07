"""The sensor as a real task: `dag.test()` in a child process, with the other DAGs' runs in Airflow's database."""

import json
import os
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest

from cosmos_shaper.runtime.linked.due_times import due_time_of
from tests.support.dags import AIRFLOW

DAG_FILE = """
import json, os
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2
from cosmos_shaper.runtime.linked.sensor import LinkedDagSensor

HOME = Path(os.environ["AIRFLOW_HOME"])
CASES = json.loads((HOME / "cases.json").read_text())


def at(hour):
    return None if hour is None else datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(hours=hour)


def note(context):
    (HOME / context["ti"].task_id).write_text(str(context.get("exception")))


with DAG("reader", start_date=at(0), schedule=None) as dag:
    for name, case in CASES.items():
        LinkedDagSensor(
            task_id=name,
            external_dag_id=name,
            external_task_ids=[f"t{number}" for number in range(case["tasks"])],
            external_cron=case["cron"],
            external_timezone="UTC",
            is_zone_assumed=True,
            mode="reschedule",
            timeout=0,
            soft_fail=case["soft_fail"],
            on_failure_callback=note,
        )

if __name__ == "__main__":
    from airflow.models import DagRun, TaskInstance
    from airflow.utils import db
    from airflow.utils.session import create_session

    db.initdb()
    with create_session() as session:
        for name, case in CASES.items():
            for run_id, start, end, state in case["runs"]:
                key = {"dag_id": name, "run_id": run_id}
                dates = {"execution_date": at(start)} if IS_AIRFLOW_2 else {"logical_date": at(start)}
                dates |= {"data_interval_start": at(start), "data_interval_end": at(end)}
                kind = run_id.partition("__")[0] if "__" in run_id else "manual"
                session.execute(DagRun.__table__.insert().values(**key, **dates, run_type=kind, state="success"))
                for number, each in enumerate([*["success"] * (case["tasks"] - 1), state]):
                    fields = {"task_id": f"t{number}", "state": each, "pool": "default_pool"}
                    session.execute(TaskInstance.__table__.insert().values(**key, **fields))
    run = dag.test(**{"execution_date" if IS_AIRFLOW_2 else "logical_date": at(10)})
    (HOME / "states.json").write_text(json.dumps({ti.task_id: ti.state for ti in run.get_task_instances()}))
"""


def run(kind, hour, state, *, interval=0):
    """With the id that Airflow gives it: by its logical date on Airflow 2, and by when it is due on Airflow 3."""
    named = hour - interval if AIRFLOW < (3, 0) else hour
    return f"{kind}__2025-01-01T{named:02}:00:00+00:00", hour - interval, hour, state


def case(runs, state, words="", *, cron="0 */6 * * *", tasks=1, soft_fail=False):
    return {"runs": runs, "state": state, "words": words, "cron": cron, "tasks": tasks, "soft_fail": soft_fail}


LATER = run("scheduled", 12, "success")
# The reader is due at 10, so it is paired with the run that was due at 6.
CASES = {
    "done": case([run("scheduled", 0, "failed"), run("scheduled", 6, "success")], "success"),
    "intervals": case(
        [run("scheduled", 6, "failed", interval=6), run("scheduled", 12, "success", interval=6)], "failed", "t0 failed"
    ),
    "late": case([run("scheduled", 6, None), LATER], "failed", "the task t0 did not finish yet. This task waited 0 s"),
    "backfill": case([run("backfill", 6, "failed"), LATER], "failed", "backfill__2025-01-01T06:00:00+00:00 of the DAG"),
    "other_zone": case([("backfill__2025-01-01T07:00:00+01:00", 6, 6, "failed"), LATER], "failed", "t0 failed"),
    "never_created": case([run("scheduled", 0, "success")], "failed", "has no run due at 2025-01-01T06:00:00+00:00"),
    "later_will_do": case([LATER], "success"),
    "own_id": case([("backfill_for_finance", 6, 6, "success")], "success"),
    "repaired": case([run("scheduled", 6, "failed"), run("manual", 7, "success")], "success"),
    "soft_fail": case([run("scheduled", 6, "failed")], "skipped", soft_fail=True),
    "many": case([run("scheduled", 6, "failed")], "failed", "the task t59 failed", tasks=60),
    "unscheduled": case([run("manual", 1, "success"), run("manual", 3, "failed")], "failed", "t0 failed", cron=None),
}
if AIRFLOW >= (3, 0):
    CASES |= {
        "no_date": case([("manual__2025-01-01T07:00:00.123456+00:00_aB3", None, None, "success")], "success"),
        "own_id_and_no_date": case([("mine", None, None, "success")], "failed", "cannot count the run mine", cron=None),
    }


@pytest.mark.skipif(AIRFLOW < (2, 10), reason="an older dag.test() stops at the first failure")
def test_what_the_sensor_makes_of_the_runs_that_airflow_has(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/reader.py").write_text(DAG_FILE)
    (tmp_path / "cases.json").write_text(json.dumps(CASES))
    environment = {**os.environ, "AIRFLOW_HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[3])}
    child = subprocess.run(
        [sys.executable, tmp_path / "dags/reader.py"], env=environment, text=True, capture_output=True, timeout=200
    )
    assert child.returncode == 0, child.stderr[-5000:]
    states = json.loads((tmp_path / "states.json").read_text())
    assert states == {name: case["state"] for name, case in CASES.items()}
    for name in (name for name, case in CASES.items() if case["words"]):
        assert CASES[name]["words"] in (tmp_path / name).read_text(), name


def test_a_manual_run_is_due_at_its_logical_date_whatever_its_interval():
    """As `airflow dags trigger --logical-date` makes it on Airflow 3."""
    then, now = (datetime(2025, month, 1, tzinfo=timezone.utc) for month in (1, 6))
    dates = {"data_interval_start": now, "data_interval_end": now, "run_after": now}
    assert due_time_of(SimpleNamespace(logical_date=then, **dates)) == then
    assert due_time_of(SimpleNamespace(logical_date=None, **dates)) == now
