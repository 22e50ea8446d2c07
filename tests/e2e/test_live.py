"""`make e2e`: a real scheduler runs real dbt. E2E_DAGS narrows it to some of the DAGs."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.live import Live, wait_for
from tests.support.dags import DEPLOYMENT, parents
from tests.support.projects import DBT, LAYERS, SAMPLES

ALL = "plain_clean plan_clean dropin_clean plain_broken plan_broken lineage_broken"
DAG_IDS = os.environ.get("E2E_DAGS", ALL).split()
SHAPED = [dag_id for dag_id in DAG_IDS if not dag_id.startswith("plain")]
DAG_FILE = Path(__file__).with_name("dags") / "shop.py"
DUMP = """import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=True)
for (name,) in sorted(db.sql("show tables").fetchall()):
    print(name, sorted(db.sql(f"from {name}").fetchall()))"""


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("live")
    shutil.copytree(SAMPLES / "shop", work / "shop")
    shutil.copy(SAMPLES / "manifest.json", work)
    shape = [sys.executable, "-m", "cosmos_shaper", "shape", "manifest.json", *DEPLOYMENT]
    shape += (f"--layer={name}=tag:{name},tag:core" for name in LAYERS)
    for flags in (["--out=plan.plan"], ["--out=lineage.plan", "--wiring=lineage"]):
        subprocess.run([*shape, *flags], cwd=work, check=True, capture_output=True)
    for dag_id in DAG_IDS:
        (work / dag_id).mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"E2E_WORK": work, "E2E_DAGS": " ".join(DAG_IDS), "E2E_DBT": DBT}.items():
            patch.setenv(name, str(value))
        yield work


@pytest.fixture(scope="module")
def runs(work):
    """By DAG and task id, the rows that the finished runs left."""
    pools = {dag_id: {"slots": 1, "description": "", "include_deferred": False} for dag_id in DAG_IDS}
    (work / "pools.json").write_text(json.dumps(pools))
    with Live(work, DAG_FILE.parent) as live:
        live.prepare()
        live.airflow("pools", "import", work / "pools.json")
        live.schedule()
        finished = "select dag_id from dag_run where state in ('success', 'failed')"
        wait_for(lambda: len(live.query(finished)) == len(DAG_IDS), f"the runs; the logs are in {work}")
        rows = "select * from task_instance where dag_id = :dag_id"
        return {dag_id: {row.task_id: row for row in live.query(rows, dag_id=dag_id)} for dag_id in DAG_IDS}


@pytest.fixture(scope="module")
def dags(work):
    return runpy.run_path(str(DAG_FILE))


def tables(work, dag_id):
    dump = [DBT.with_name("python"), "-c", DUMP, work / dag_id / "shop.duckdb"]
    return subprocess.run(dump, check=True, capture_output=True, text=True).stdout.splitlines()


def outcome(rows):
    return {key: (row.state, row.try_number, row.priority_weight) for key, row in rows.items() if "buffer" not in key}


@pytest.mark.parametrize("dag_id", DAG_IDS)
def test_each_task_ends_as_it_should_and_none_is_removed(runs, dags, dag_id):
    expected = dict.fromkeys(dags[dag_id].task_dict, "success")
    if dag_id.endswith("broken"):
        failing = dags[dag_id].get_task("silver.order_totals_run")
        expected |= dict.fromkeys(failing.get_flat_relative_ids(upstream=False), "upstream_failed")
        expected[failing.task_id] = "failed"
        assert runs[dag_id][failing.task_id].try_number == 2
    assert {key: row.state for key, row in runs[dag_id].items()} == expected


@pytest.mark.parametrize("dag_id", DAG_IDS)
def test_no_task_starts_before_its_parents_end(runs, dags, dag_id):
    rows = runs[dag_id]
    waits = [(up, key) for key, ups in parents(dags[dag_id]).items() for up in ups if rows[key].hostname]
    assert len(waits) > 100
    assert [(up, key) for up, key in waits if not rows[up].end_date <= rows[key].queued_dttm] == []


@pytest.mark.parametrize("dag_id", SHAPED)
def test_workers_were_sliced_and_left_the_priorities_alone(work, runs, dags, dag_id):
    sizes = {path.stem.removeprefix(f"{dag_id}."): int(path.read_text()) for path in work.glob(f"{dag_id}.*.size")}
    assert sizes.pop("audit") == sizes.pop("bronze.orders.run") == len(dags[dag_id].tasks)
    assert len(sizes) >= 4
    assert set(sizes.values()) == {62 + 1, 62 + 2}  # the file's own tasks, and one node's
    for key in sizes:
        logs = list(work.glob(f"logs/dag_id={dag_id}/*/task_id={key}/*.log"))
        assert logs
        assert not any("follow-on schedule check" in log.read_text() for log in logs)  # Airflow 2's mini-scheduler
        assert not any("as the task runs" in log.read_text() for log in logs)
        below = dags[dag_id].get_task(key).get_flat_relative_ids(upstream=False)
        assert runs[dag_id][key].priority_weight == 1 + sum("buffer" not in each for each in below)


@pytest.mark.parametrize("dag_id", SHAPED)
def test_buffers_take_no_worker(runs, dag_id):
    (buffer,) = (row for key, row in runs[dag_id].items() if "buffer" in key)
    assert (buffer.state, bool(buffer.hostname), buffer.queued_dttm) == ("success", False, None)


@pytest.mark.parametrize("dag_id", [each for each in SHAPED if "plain_clean" in DAG_IDS and "lineage" not in each])
def test_the_same_states_and_tables_as_plain_cosmos(work, runs, dag_id):
    plain = f"plain_{dag_id.split('_')[1]}"
    assert outcome(runs[dag_id]) == outcome(runs[plain])
    assert tables(work, dag_id) == tables(work, plain)
    assert len(tables(work, dag_id)) == (6 if dag_id.endswith("clean") else 3)


@pytest.mark.skipif("lineage_broken" not in DAG_IDS, reason="not in the short form")
def test_by_lineage_one_chain_finishes_while_the_other_fails(work, runs):
    states = {key: runs["lineage_broken"][f"gold.{key}"].state for key in ("customer_list_run", "revenue.run")}
    assert states == {"customer_list_run": "success", "revenue.run": "upstream_failed"}
    assert runs["plain_broken"]["gold.customer_list_run"].state == "upstream_failed"
    assert set(tables(work, "lineage_broken")) == {
        row for row in tables(work, "plain_clean") if not row.startswith(("order_totals", "revenue"))
    }
