"""What a slice cannot be sure of, outside the DAG file's own questions."""

import gc
import sys
from types import ModuleType

import cosmos
import pytest
from cosmos import ProjectConfig
from cosmos.exceptions import CosmosValueError
from cosmos.operators.local import DbtRunLocalOperator

from cosmos_shaper import DbtTaskGroup
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, BaseOperator, DAGNode
from tests.support.dags import AIRFLOW, EmptyOperator, chained, layer_arguments, load_file, new_dag, parents
from tests.support.options import keeps_xcom_arguments
from tests.support.projects import wide, write_project

SLICED = {"slice_workers": True}
THREE_LAYERS = """
from pathlib import Path
from cosmos_shaper import DbtTaskGroup
from tests.support.dags import chained, new_dag  # for airflow

with new_dag() as dag:
    chained(Path(__file__).with_name("shop"), DbtTaskGroup, extra={"slice_workers": True})
"""


@pytest.fixture
def folder(tmp_path, worker):
    worker("silver.s1_run")
    return write_project(tmp_path, wide(3, 3, 3))


def dag_policy(dag):
    dag.get_task("silver.s1_run").retries = len(dag.tasks)


def task_policy(task):
    task.retries = len(task.dag.tasks)


@pytest.mark.parametrize("policy", [dag_policy, task_policy])
def test_a_cluster_policy_sees_the_full_dag(folder, cluster_policy, policy, caplog):
    caplog.set_level("INFO", "cosmos_shaper")
    assert len(load_file(folder.parent, THREE_LAYERS).tasks) == 1
    cluster_policy(policy)
    assert load_file(folder.parent, THREE_LAYERS).get_task("silver.s1_run").retries == 9
    assert f"because the cluster has a {policy.__name__}" in caplog.text


TRACKER = """
import functools
made = []
def tracking(method):
    return functools.wraps(method)(lambda *given, **more: made.append(method(*given, **more)))
"""


@pytest.mark.parametrize(
    ("owner", "method"),
    [(DbtRunLocalOperator, "__init__"), (DAG, "add_task"), (BaseOperator, "set_downstream"), (DAGNode, "set_upstream")],
)
def test_an_installed_package_that_sees_each_task_being_made(folder, monkeypatch, caplog, owner, method):
    caplog.set_level("INFO", "cosmos_shaper")
    tracker = ModuleType("tracker")
    tracker.__file__ = str(folder / "site-packages/tracker.py")
    monkeypatch.setitem(sys.modules, "tracker", tracker)
    exec(compile(TRACKER, tracker.__file__, "exec"), vars(tracker))
    monkeypatch.setattr(owner, method, tracker.tracking(getattr(owner, method)))
    assert len(load_file(folder.parent, THREE_LAYERS).tasks) == 9
    assert method in caplog.text


def test_a_later_base_class_s_join_runs_on_a_worker_too(folder):
    class Company(cosmos.DbtTaskGroup):
        def set_downstream(self, other):
            super().set_downstream(other)
            if other.group_id == "silver":
                other.tasks_map["model.shop.s1"].retries = 7
            return other

    with new_dag() as dag:
        bronze, _, gold = chained(folder, type("Fast", (DbtTaskGroup, Company), {}), extra=SLICED)
        assert bronze.set_downstream(gold) is gold
    dag.validate()
    assert [(task.task_id, task.retries) for task in dag.tasks] == [("silver.s1_run", 7)]


def test_a_policy_that_comes_after_the_groups(folder, cluster_policy):
    with new_dag() as dag:
        chained(folder, DbtTaskGroup, extra=SLICED)
    cluster_policy(task_policy)
    dag.validate()
    assert len(dag.tasks) == 9


@pytest.mark.parametrize(("template", "count"), [("{{ dag.tasks | length }}", 9), ("{{ ds }}", 1)])
def test_a_template_that_asks_about_other_tasks(folder, template, count):
    with new_dag() as dag:
        chained(folder, DbtTaskGroup, extra={**SLICED, "operator_args": {"vars": {"value": template}}})
    dag.validate()
    assert len(dag.tasks) == count


def test_a_group_that_cannot_be_made_raises_where_it_stands(folder):
    with new_dag(), pytest.raises(CosmosValueError):
        arguments = {**layer_arguments(folder, "bronze"), "project_config": ProjectConfig(folder / "absent")}
        DbtTaskGroup(group_id="bronze", **SLICED, **arguments)


def test_a_group_s_input_may_be_gone_when_the_slice_is_given_up(folder):
    with new_dag() as dag:
        chained(folder, DbtTaskGroup, extra=SLICED)
        (folder / "bronze.jsonl").unlink()
        assert len(dag.tasks) == 9


@keeps_xcom_arguments
def test_another_task_s_output_in_operator_args_keeps_its_edges(folder, worker):
    found = []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            day = EmptyOperator(task_id="day").output
            chained(folder, DbtTaskGroup, extra={**SLICED, "operator_args": {"vars": {"day": day}}})
        found.append(parents(dag))
    assert found[1] == found[0]
    assert "day" in found[1]["silver.s1_run"]


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="setup tasks came with Airflow 2.7")
def test_a_setup_block_does_not_adopt_tasks_that_are_built_late(folder, worker):
    found = []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            gold = chained(folder, DbtTaskGroup, extra=SLICED)[2]
            with EmptyOperator(task_id="setup").as_setup() >> EmptyOperator(task_id="teardown").as_teardown():
                gold.tasks_map["model.shop.g1"] >> EmptyOperator(task_id="audit")
        found.append(parents(dag))
    assert found[1] == found[0]


def test_airflow_gets_its_own_methods_back(folder):
    gc.collect()  # a DAG that another test never validated keeps the hooks in place
    with new_dag() as dag:
        chained(folder, DbtTaskGroup, extra=SLICED)
    dag.validate()
    assert DAGNode.set_downstream.__code__.co_name == "set_downstream"


@pytest.mark.skipif(not IS_AIRFLOW_2, reason="an Airflow 3 worker cannot write the row")
def test_the_dag_s_row_is_written_from_the_full_dag(folder):
    from airflow.models import DagModel

    with new_dag() as dag:
        chained(folder, DbtTaskGroup, layers=["silver"], extra=SLICED)
        limited = {"owner": "finance", "max_active_tis_per_dag": 1}
        chained(folder, DbtTaskGroup, layers=["gold"], extra={**SLICED, "default_args": limited})
    dag.validate()
    assert len(dag.tasks) == 1
    type(dag).bulk_write_to_db([dag])
    row = DagModel.get_dagmodel("d")
    assert "finance" in row.owners
    assert row.has_task_concurrency_limits


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("__init__.py", THREE_LAYERS + "dag.validate()"),
        ("outer.py", "from tests.support.dags import load_file\ndag = load_file(FOLDER, THREE_LAYERS)"),
    ],
    ids=["package", "DagBag"],
)
def test_a_file_that_goes_on_after_a_validation(folder, name, source):
    given = f"from pathlib import Path  # airflow\nFOLDER, THREE_LAYERS = Path(__file__).parent, {THREE_LAYERS!r}\n"
    dag = load_file(folder.parent, f"{given}{source}\ndag.doc_md = str(len(dag.tasks))", name=name)
    assert dag.doc_md == "9"
