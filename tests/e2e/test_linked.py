"""`make e2e`: three linked DAGs catch up under a real scheduler, with real dbt, in a pool of one slot.

    twice    every 12 hours        orders        customers
    daily    an hour after it      revenue (reads orders), calendar; these are one batch each
    berlin   in another zone       reach (reads customers)

`orders` fails in the run of a day ago, until it is cleared. `berlin` starts before the first run of `twice`.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pendulum
import pytest

from tests.e2e.live import IS_AIRFLOW_2, Live, wait_for
from tests.support.dags import DEPLOYMENT
from tests.support.projects import DBT

ANCHOR = pendulum.now("UTC").start_of("hour").subtract(hours=4)  # so that no run comes due during the test
BROKEN_RUN = f"scheduled__{ANCHOR.subtract(hours=36 if IS_AIRFLOW_2 else 24).isoformat()}"
FAILS = f"env_var('AIRFLOW_CTX_DAG_RUN_ID', '') == '{BROKEN_RUN}' and env_var('AIRFLOW_CTX_TRY_NUMBER') == '1'"
MODELS = {
    "bronze/orders": f"select {{{{ 'broken' if {FAILS} else 1 }}}} as id",
    "bronze/customers": "select 1 as id",
    "silver/sales/revenue": "select * from {{ ref('orders') }}",
    "gold/dates/calendar": "select 1 as day",
    "silver/web/reach": "select * from {{ ref('customers') }}",
}
MODELS_OF = {"dev_twice": ["customers", "orders"], "dev_daily": ["calendar", "revenue"], "dev_berlin": ["reach"]}
READERS = {"dev_daily": ("silver.sales", "bronze.orders_run"), "dev_berlin": ("silver.web", "bronze.customers_run")}
CONFIG = f"""
batch_size = 10
wiring = "lineage"
alone = ["orders", "customers"]

[[dags]]
id = "twice"
schedule = "0 {ANCHOR.hour % 12},{ANCHOR.hour % 12 + 12} * * *"
timezone = "UTC"
select = ["path:models/bronze"]

[[dags]]
id = "berlin"
schedule = "0 {ANCHOR.add(hours=2).in_timezone("Europe/Berlin").hour} * * *"
timezone = "Europe/Berlin"
select = ["reach"]

[[dags]]
id = "daily"
schedule = "0 {ANCHOR.add(hours=1).hour} * * *"
"""


def write_market(home):
    profile = {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": str(home / "market.duckdb")}}}
    files = {
        "dbt_project.yml": json.dumps({"name": "market", "profile": "market", "version": "1.0.0"}),
        "profiles.yml": json.dumps({"market": profile}),
        "cosmos-shaper.toml": CONFIG,
        **{f"models/{name}.sql": sql for name, sql in MODELS.items()},
    }
    for name, text in files.items():
        (home / "market" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "market" / name).write_text(text)
    shape = [sys.executable, "-m", "cosmos_shaper", "shape", "target/manifest.json", *DEPLOYMENT]
    for command in ([DBT, "parse"], [*shape, "--out", home / "market.plan"]):
        subprocess.run(command, cwd=home / "market", check=True)


def moment(value):
    return pendulum.parse(value) if isinstance(value, str) else value  # SQLite gives text


class Market:
    def __init__(self, live):
        self.live = live

    def settle(self, last_dues):
        def has_settled():
            is_busy = self.live.query("select 1 from dag_run where state in ('queued', 'running')")
            return not is_busy and all(max(self.runs(name), default=ANCHOR.min) >= due for name, due in last_dues)

        wait_for(has_settled, f"the runs; the logs are in {self.live.home}", 1200, every=2)

    def runs(self, dag_id):
        """The ids of the scheduled ones, by when they were due."""
        sql = "select data_interval_end, run_id from dag_run where dag_id = :dag_id and run_type = 'scheduled'"
        return {moment(due): run_id for due, run_id in self.live.query(sql, dag_id=dag_id)}

    def tasks(self):
        rows = self.live.query("select dag_id, run_id, task_id, state, start_date, end_date from task_instance")
        return {tuple(row[:3]): (row[3], moment(row[4]), moment(row[5])) for row in rows}

    def notes(self, key):
        notes = map(json.loads, (self.live.home / "notes.jsonl").read_text().splitlines())
        return [note for note in notes if key in note]

    def sensor_log(self, dag_id, run_id):
        logs = self.live.home.glob(f"logs/dag_id={dag_id}/run_id={run_id}/task_id=wait_for_twice/*.log")
        return max(logs).read_text()


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    home = tmp_path_factory.mktemp("linked")
    write_market(home)
    variables = {
        "E2E_WORK": home,
        "E2E_DBT": DBT,
        "E2E_ANCHOR": ANCHOR.isoformat(),
        "AIRFLOW__CORE__DEFAULT_POOL_TASK_SLOT_COUNT": 1,
    }
    with Live(home, Path(__file__).with_name("linked_dags"), **variables) as live:
        live.prepare()
        live.schedule()
        market = Market(live)
        last_dues = [("dev_twice", ANCHOR), ("dev_daily", ANCHOR.add(hours=1)), ("dev_berlin", ANCHOR.add(hours=2))]
        market.settle(last_dues)
        market.tasks_before_clearing = market.tasks()
        for dag_id in ("dev_twice", "dev_daily"):
            live.airflow("tasks", "clear", dag_id, "--only-failed", "--yes")
        market.settle(last_dues)
        # The first pairs with a scheduled run. The last must wait for the manual run before it.
        for dag_id in ("dev_daily", "dev_twice", "dev_berlin"):
            live.airflow("dags", "trigger", dag_id)
        market.settle(last_dues)
        yield market


def test_a_failure_stops_the_models_below_it_and_no_others(market):
    held = market.runs("dev_daily")[ANCHOR.subtract(hours=23)]
    states = {key: state for key, (state, *_) in market.tasks_before_clearing.items() if state != "success"}
    assert states == {
        ("dev_twice", BROKEN_RUN, "bronze.orders_run"): "failed",
        ("dev_daily", held, "wait_for_twice"): "failed",
        ("dev_daily", held, "silver.sales"): "upstream_failed",
    }
    (error,) = [note["error"] for note in market.notes("error") if note["task_id"] == "wait_for_twice"]
    assert f"In the run {BROKEN_RUN} of the DAG dev_twice, the task bronze.orders_run failed." in error


def test_once_upstream_is_cleared_each_model_has_run_once_a_run(market):
    assert {state for state, *_ in market.tasks().values()} == {"success"}
    built = Counter(
        (note["dag_id"], note["run_id"], model) for note in market.notes("built") for model in note["built"]
    )
    runs = {key[:2] for key in market.tasks()}
    assert built == Counter((dag_id, run_id, model) for dag_id, run_id in runs for model in MODELS_OF[dag_id])


@pytest.mark.parametrize("dag_id", READERS)
def test_a_catch_up_pairs_the_right_runs(market, dag_id):
    upstream, tasks, (reader, parent) = market.runs("dev_twice"), market.tasks(), READERS[dag_id]
    assert len(market.runs(dag_id)) >= 2
    for due, run_id in market.runs(dag_id).items():
        earlier = [other for other in upstream if other <= due]
        allowed = [upstream[max(earlier)]] if earlier else upstream.values()  # if never created, a later one
        (paired,) = [
            one
            for one in allowed
            if f"{one} of the DAG dev_twice, the task {parent} succeeded" in market.sensor_log(dag_id, run_id)
        ]
        assert tasks["dev_twice", paired, parent][2] <= tasks[dag_id, run_id, reader][1]
    assert min(market.runs("dev_berlin")) < min(upstream)


def test_a_manual_run_waits_for_the_last_run_before_it(market):
    manual = {dag_id: run_id for dag_id, run_id, _ in market.tasks() if run_id.startswith("manual")}
    assert market.runs("dev_twice")[ANCHOR] in market.sensor_log("dev_daily", manual["dev_daily"])
    assert manual["dev_twice"] in market.sensor_log("dev_berlin", manual["dev_berlin"])


def test_every_worker_built_one_task(market):
    notes = market.notes("tasks")
    logged = {folder.name.removeprefix("task_id=") for folder in market.live.home.glob("logs/dag_id=*/*/*")}
    assert logged and {note["task_id"] for note in notes} == logged
    assert [note for note in notes if note["tasks"] != [note["task_id"]]] == []
