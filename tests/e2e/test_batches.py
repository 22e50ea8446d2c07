"""`make e2e`: batches fail, are retried, killed and cleared under a real scheduler, with PostgreSQL as the warehouse.

    bronze.sales     customers (has_email warns)     orders (known_origin) -> order_lines
    silver.reports   reach, revenue

flaky    `orders` fails once. When the run has succeeded, bronze.sales is cleared.
failing  `known_origin` always fails. When the run has failed, bronze.sales is cleared.
killed   `orders` fails once, and the second try is killed during `order_lines`.

With E2E_CELERY, two Celery workers run the tasks. The kill takes both, and two new ones replace them.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.e2e.live import IS_AIRFLOW_2, Live, family, kill, postgres, psql, wait_for
from tests.support.dags import DEPLOYMENT
from tests.support.projects import ROOT

HERE = Path(__file__).parent
DBT = ROOT / ".venvs" / "dbt-postgres" / "bin" / "dbt"
CELERY = bool(os.environ.get("E2E_CELERY"))
CASES = ("flaky", "failing", "killed")
SALES, REPORTS = "bronze.sales", "silver.reports"
SALES_MODELS, REPORT_MODELS = ("customers", "orders", "order_lines"), ("reach", "revenue")
ORDERS_FAILED = {
    "customers": "success",
    "has_email": "warn",
    "orders": "error",
    "known_origin": "skipped",
    "order_lines": "skipped",
}
THE_REST = {"orders": "success", "known_origin": "pass", "order_lines": "success"}
TEST_FAILED = {**ORDERS_FAILED, "orders": "success", "known_origin": "fail"}
TEST_FAILED_AGAIN = {"known_origin": "fail", "order_lines": "skipped"}


class Outcome(NamedTuple):
    """What a case had left when its run ended."""

    states: dict
    builds: Counter
    datasets: Counter
    results: list
    saved_keys: list


class Depot:
    def __init__(self, live, warehouse):
        self.live, self.warehouse = live, warehouse

    def notes(self, case, event, task_id=SALES):
        """By try, what the DAG file's callbacks wrote."""
        notes = map(json.loads, (self.live.home / "notes.jsonl").read_text().splitlines())
        wanted = (case, task_id, event)
        return {note["try"]: note for note in notes if (note["dag_id"], note["task_id"], note["event"]) == wanted}

    def statuses(self, case):
        return {number: note["statuses"] for number, note in self.notes(case, "callback").items()}

    def log(self, case, number):
        (path,) = self.live.home.glob(f"logs/dag_id={case}/*/task_id={SALES}/attempt={number}.log")
        return path.read_text()

    def outcome(self, case):
        ended = "select 1 from dag_run where dag_id = :case and state in ('success', 'failed')"
        wait_for(lambda: self.live.query(ended, case=case), f"{case}; the logs are in {self.live.home}", 400)
        kind = "dataset" if IS_AIRFLOW_2 else "asset"
        events = f"select uri from {kind}_event join {kind} on {kind}.id = {kind}_id where source_dag_id = :case"
        tasks = "select task_id, state, try_number from task_instance where dag_id = :case"
        builds = psql(self.warehouse, f"select model from audit.builds where schema_name = '{case}'")
        return Outcome(
            states={task_id: (state, tries) for task_id, state, tries in self.live.query(tasks, case=case)},
            builds=Counter(model for (model,) in builds),
            datasets=Counter(uri.replace(case, "SCHEMA") for (uri,) in self.live.query(events, case=case)),
            results=self._results(case),
            saved_keys=self._saved_keys(case),
        )

    def saved_variables(self):
        return [key for (key,) in self.live.query("select key from variable where key like 'cosmos_shaper_%'")]

    def kill_held_task(self):
        held = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
        wait_for(lambda: psql(self.warehouse, held), "order_lines to be held", 400)
        if CELERY:
            kill([*family(self.live.services["worker1"]), *family(self.live.services["worker2"])])
            self.live.start_workers("worker3", "worker4")
        else:
            pid = self.notes("killed", "start")[2]["pid"]
            (runner,) = (process for process in family(self.live.services["scheduler"]) if process.pid == pid)
            kill(family(runner))
        psql(self.warehouse, "delete from audit.held")

    def clear(self, case):
        self.live.airflow("tasks", "clear", case, "--task-regex", SALES, "--yes")

    def _results(self, case):
        xcom = "select value from xcom where dag_id = :case and task_id = :task_id and key = 'dbt_results'"
        values = [value for (value,) in self.live.query(xcom, case=case, task_id=SALES)]
        if not values:
            return []
        value = bytes(values[0]) if IS_AIRFLOW_2 else values[0]
        return value if isinstance(value, list) else json.loads(value)

    def _saved_keys(self, case):
        if IS_AIRFLOW_2:
            return []
        return [key for (key,) in self.live.query("select key from task_state_store where dag_id = :case", case=case)]


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    work = tmp_path_factory.mktemp("batches")
    project = shutil.copytree(HERE / "depot", work / "depot")
    with postgres(work / "warehouse.log") as warehouse:
        psql(warehouse, (project / "audit.sql").read_text())
        live = Live(
            work,
            HERE / "batch_dags",
            E2E_WORK=work,
            E2E_DBT=DBT,
            DEPOT_PORT=warehouse,
            AIRFLOW__CORE__PARALLELISM=4,
            AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT=40,  # how soon a dead Celery worker is noticed
        )
        shape = [sys.executable, "-m", "cosmos_shaper", "shape", "target/manifest.json", *DEPLOYMENT, "--batch-size=10"]
        shape += [f"--out={work}/depot.plan", *(f"--layer={name}=path:models/{name}" for name in ("bronze", "silver"))]
        for command in ([DBT, "parse"], shape):
            subprocess.run(command, cwd=project, env=live.environment, check=True, capture_output=True)
        with live:
            if CELERY:
                live.use_celery()
            live.prepare()
            if CELERY:
                live.start_workers("worker1", "worker2")
            live.schedule()
            yield Depot(live, warehouse)


@pytest.fixture(scope="module")
def outcomes(depot):
    outcomes = {case: depot.outcome(case) for case in ("flaky", "failing", "plain")}
    depot.kill_held_task()
    for case in ("flaky", "failing"):
        depot.clear(case)
    outcomes["killed"] = depot.outcome("killed")
    return outcomes | {f"{case}, cleared": depot.outcome(case) for case in ("flaky", "failing")}


def test_a_retry_builds_only_the_flaky_model_and_what_it_held_back(depot, outcomes):
    assert outcomes["flaky"].states == {SALES: ("success", 2), REPORTS: ("success", 1)}
    assert outcomes["flaky"].builds == Counter(SALES_MODELS + REPORT_MODELS)
    assert [depot.statuses("flaky")[number] for number in (1, 2)] == [ORDERS_FAILED, THE_REST]


def test_a_failing_test_is_retried_without_its_model_and_holds_back_the_next_batch(depot, outcomes):
    assert outcomes["failing"].states == {SALES: ("failed", 2), REPORTS: ("upstream_failed", 0)}
    assert outcomes["failing"].builds == Counter(["customers", "orders"])
    assert [depot.statuses("failing")[number] for number in (1, 2)] == [TEST_FAILED, TEST_FAILED_AGAIN]


def test_the_retry_of_a_killed_try_runs_all_that_it_had_to(depot, outcomes):
    assert outcomes["killed"].states == {SALES: ("success", 3), REPORTS: ("success", 1)}
    assert depot.statuses("killed") == {1: ORDERS_FAILED, 3: THE_REST}
    assert outcomes["killed"].builds == Counter([*SALES_MODELS, *REPORT_MODELS, "orders"])


def test_clearing_a_batch_that_succeeded_runs_all_of_it(outcomes):
    assert outcomes["flaky, cleared"].states[SALES] == ("success", 3)
    assert outcomes["flaky, cleared"].builds - outcomes["flaky"].builds == Counter(SALES_MODELS)


def test_clearing_a_batch_that_failed_runs_all_of_it(depot, outcomes):
    assert outcomes["failing, cleared"].states[SALES] == ("failed", 4)
    assert [depot.statuses("failing")[number] for number in (3, 4)] == [TEST_FAILED, TEST_FAILED_AGAIN]


@pytest.mark.parametrize("case", ["flaky", "killed"])
def test_each_model_emits_the_dataset_of_plain_cosmos_once_whichever_try_built_it(outcomes, case):
    assert len(outcomes["plain"].datasets) == len(SALES_MODELS + REPORT_MODELS)
    assert outcomes[case].datasets == outcomes["plain"].datasets


def test_the_error_names_what_failed_with_dbts_message(depot, outcomes):
    model_error, test_error = (depot.notes(case, "error")[1]["text"] for case in ("flaky", "failing"))
    assert "orders" in model_error and "division by zero" in model_error
    assert "known_origin" in test_error and "Got 1 result" in test_error
    assert "customers" not in model_error + test_error


def test_the_log_has_a_row_for_each_node_after_dbts_output(depot, outcomes):
    after_dbt = depot.log("flaky", 2).rpartition("Command exited with return code")[2].replace("\\n", "\n").splitlines()
    for name, status in (ORDERS_FAILED | THE_REST).items():
        assert any(f"depot.{name}" in line and status in line for line in after_dbt), name


def test_xcom_has_the_last_result_of_each_node_with_its_try(outcomes):
    results = {result["unique_id"].split(".")[2]: result for result in outcomes["flaky"].results}
    expected = {name: (status, 1) for name, status in ORDERS_FAILED.items()}
    expected |= {name: (status, 2) for name, status in THE_REST.items()}
    assert {name: (result["status"], result["try"]) for name, result in results.items()} == expected
    assert results["customers"]["seconds"] > 0


def test_a_warning_reaches_the_callback_though_its_try_failed(depot, outcomes):
    warnings = [note["names"] for number, note in depot.notes("flaky", "warning").items() if number <= 2]
    assert warnings == [["has_email"]]


def test_nothing_that_was_saved_for_a_retry_is_left(depot, outcomes):
    assert depot.saved_variables() == []
    assert {case: outcome.saved_keys for case, outcome in outcomes.items() if outcome.saved_keys} == {}


@pytest.mark.parametrize("case", CASES)
def test_workers_were_sliced(depot, outcomes, case):
    assert {tuple(note["tasks"]) for note in depot.notes(case, "start").values()} == {(SALES,)}


@pytest.mark.skipif(not CELERY, reason="LocalExecutor has one temporary folder")
def test_the_retry_ran_on_a_worker_that_had_seen_no_earlier_try(depot, outcomes):
    first_tries = {Path(depot.notes(case, "start")[1]["folder"]).name for case in CASES}
    assert first_tries <= {"worker1", "worker2"}
    assert Path(depot.notes("killed", "start")[3]["folder"]).name in {"worker3", "worker4"}
