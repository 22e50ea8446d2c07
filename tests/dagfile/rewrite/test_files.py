"""Rewrites of files that really run, each proved by `verify`."""

import shutil

import pytest

MANY_FORMS = """
from airflow.decorators import dag
from airflow.utils.task_group import TaskGroup

@dag(start_date=START, schedule=None, default_args={"trigger_rule": "none_failed", "depends_on_past": True})
def decorated():
    (
        layer("bronze")  # raw
        # then the cleaning
        >> layer("silver")
        >> PythonOperator(task_id="end", python_callable=print)
    )

decorated()

with DAG("looped", start_date=START, schedule=None):
    with TaskGroup(group_id="outer"):
        groups = [layer("bronze"), layer("silver"), layer("gold")]
    for first, second in zip(groups, groups[1:]):
        second << first

with DAG("branching", start_date=START, schedule=None):
    with TaskGroup(group_id="checks") as checks:
        for number in range(9):
            BranchPythonOperator(task_id=f"pick{number}", python_callable=print)
    checks >> layer("silver")

explicit = DAG("explicit", start_date=START, schedule=None)
target = layer("silver", dag=explicit)
[layer("bronze", dag=explicit), layer("gold", dag=explicit)] >> target

for tenant in ["north", "south"]:
    with DAG(f"tenant_{tenant}", start_date=START, schedule=None):
        layer("silver") >> layer("gold")
"""


@pytest.mark.parametrize("flags", [[], ["--standalone"]], ids=["drop-in", "standalone"])
def test_a_rewrite_keeps_the_dag_and_is_made_once(shaper, dag_file, tmp_path, flags):
    path = dag_file(MANY_FORMS)
    before = shutil.copy(path, tmp_path / "before.py")
    run = shaper("rewrite", path, "--write", *flags)
    text = path.read_text()
    assert run.code == 0
    assert [text.count(comment) for comment in ("# raw", "# then the cleaning")] == [1, 1]
    assert ("cosmos_shaper" in text, "get_parsing_context" in text) == (not flags, bool(flags))
    assert ("pick0 acts on its direct children" in run.err) == bool(flags)
    proof = shaper("verify", before, path, "--format=json").json
    assert (proof["differences"], proof["notes"], len(proof["buffers"])) == ([], [], 6)
    again = shaper("rewrite", path, "--write", *flags)
    assert (again.out, path.read_text()) == ("", text)


def test_an_import_in_another_module_is_named_and_can_be_rewritten(shaper, dag_file, tmp_path):
    factory = dag_file("from . import settings", "dags/common/factory.py")
    factory.with_name("settings.py").write_text("")
    path = tmp_path / "dags" / "dag.py"
    path.write_text(
        'from common.factory import *\nwith DAG("d", start_date=START, schedule=None):\n    layer("gold")\n'
    )
    run = shaper("rewrite", path)
    assert (run.code, run.out) == (0, "")
    assert "dags/common/factory.py, line 6: this module imports Cosmos's classes" in run.err
    source = factory.read_bytes()
    assert "\n+from cosmos_shaper import DbtTaskGroup\n" in shaper("rewrite", factory).out
    assert factory.read_bytes() == source


def test_a_rewrite_that_would_change_the_dag_is_not_written(shaper, dag_file, tmp_path):
    dag_file("", "factory.py")
    path = tmp_path / "dag.py"
    path.write_text("""from factory import DAG, START, PythonOperator, layer
from cosmos import DbtTaskGroup
with DAG("d", start_date=START, schedule=None):
    if isinstance(gold := layer("gold"), DbtTaskGroup):
        gold >> PythonOperator(task_id="end", python_callable=print)
""")
    source = path.read_text()
    run = shaper("rewrite", path, "--write")
    assert (run.code, "end is missing" in run.err, path.read_text()) == (3, True, source)


def test_a_loop_whose_second_dag_comes_from_another_file(shaper, dag_file, tmp_path):
    (tmp_path / "extra.py").write_text("from airflow import DAG\nbackfill = lambda name: DAG(f'{name}_old')\n")
    path = dag_file(
        "from extra import backfill\nfor t in 'ab':\n    globals()[t] = DAG(t)\n    globals()[t * 2] = backfill(t)\n"
    )
    run = shaper("rewrite", path, "--standalone")
    assert (run.out, "a round makes more than one DAG" in run.err) == ("", True)
