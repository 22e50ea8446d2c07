"""Which tasks go through a buffer, and what the buffer is made with."""

from datetime import datetime, timedelta

import pytest

from cosmos_shaper import connect
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from tests.support.dags import (
    AIRFLOW,
    EmptyOperator,
    assert_same_dag,
    buffers,
    new_dag,
    parents,
    plain_group,
    tasks,
)

if IS_AIRFLOW_2:
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task_group
    from airflow.sensors.python import PythonSensor
else:
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.sdk import Asset, task_group
if AIRFLOW < (3, 1):
    from airflow.utils.trigger_rule import TriggerRule
else:
    from airflow.task.trigger_rule import TriggerRule

has_teardowns = pytest.mark.skipif(AIRFLOW < (2, 7), reason="teardown tasks came with Airflow 2.7")

# Without the old names that Airflow 2 turns into other rules.
RULES = sorted({rule.value for rule in TriggerRule} - {"dummy", "none_failed_or_skipped"})
RULES_WITHOUT_A_BUFFER = {"all_failed", "all_skipped", "one_failed", "all_done_setup_success"}


def ids(members):
    return {task.task_id for task in members}


@pytest.mark.parametrize(("leaves", "roots", "count"), [(4, 18, 1), (18, 4, 1), (6, 11, 0), (3, 26, 0), (1, 90, 0)])
def test_a_buffer_must_save_fifty_edges(leaves, roots, count):
    """4 x 18 saves 50, and 6 x 11 saves 49."""
    with new_dag() as dag:
        connect(tasks("a", leaves), tasks("b", roots))
    assert len(buffers(dag)) == count


@pytest.mark.parametrize("rule", RULES)
def test_a_root_gets_a_buffer_of_its_own_rule_or_keeps_direct_edges(rule):
    with new_dag() as dag:
        connect(first := plain_group("a", 10), plain_group("b", 10, trigger_rule=rule))
    dag.validate()
    above = dag.get_task("b.t0").upstream_list
    if rule in RULES_WITHOUT_A_BUFFER:
        assert (ids(above), buffers(dag)) == (ids(first), [])
    else:
        assert [(task.task_id, task.trigger_rule) for task in above] == [("a_b_buffer", rule)]


@has_teardowns
def test_a_teardown_keeps_direct_edges_on_either_side():
    with new_dag() as dag:
        first, last = tasks("first", 10), tasks("last", 10)
        teardowns = [task.as_teardown() for task in tasks("teardown", 10)]
        connect(first, [*teardowns, *tasks("middle", 10)], last)
    dag.validate()
    assert len(buffers(dag)) == 2
    for teardown in teardowns:
        assert (teardown.upstream_task_ids, teardown.downstream_task_ids) == (ids(first), ids(last))


@has_teardowns
def test_what_follows_a_group_does_not_wait_for_its_teardown():
    def build(join):
        with new_dag() as dag:
            with TaskGroup(group_id="a") as first:
                tasks("t", 10) >> EmptyOperator(task_id="teardown").as_teardown()
            join(first, plain_group("b", 10))
        return dag

    ours = build(connect)
    assert_same_dag(build(TaskGroup.set_downstream), ours)
    assert ours.get_task("a_b_buffer").upstream_task_ids == {f"a.t{number}" for number in range(10)}


def test_a_group_that_names_its_own_leaves_is_believed():
    class WithoutTheFirst(TaskGroup):
        def get_leaves(self):
            return (task for task in super().get_leaves() if task.task_id != "a.t0")

    with new_dag() as dag:
        with WithoutTheFirst(group_id="a") as first:
            tasks("t", 11)
        connect(first, plain_group("b", 10))
    assert parents(dag)["b.t0"] == ids(first) - {"a.t0"}


def test_the_tasks_of_a_mapped_group_keep_direct_edges():
    @task_group
    def mapped(region):
        tasks("t", 10)

    with new_dag() as dag:
        connect(plain_group("a", 10), mapped.expand(region=["eu", "us"]), plain_group("b", 10))
    task = dag.get_task("mapped.t0")
    assert (len(task.upstream_task_ids), len(task.downstream_task_ids), buffers(dag)) == (10, 10, [])


def test_sensors_can_stand_before_a_buffer():
    with new_dag() as dag:
        sensors = [PythonSensor(task_id=f"s{number}", python_callable=print) for number in range(10)]
        connect(sensors, plain_group("b", 10))
    assert dag.get_task("tasks_b_buffer").upstream_task_ids == ids(sensors)


def test_a_buffer_inherits_nothing_that_would_need_a_worker_or_block_a_run():
    unwanted = {
        "on_success_callback": print,
        "on_execute_callback": print,
        "outlets": [Asset("written")],
        "inlets": [Asset("read")],
        "depends_on_past": True,
        "wait_for_downstream": True,
        "priority_weight": 5,
    }
    if IS_AIRFLOW_2:
        unwanted["sla"] = timedelta(hours=1)
    with new_dag(default_args=unwanted) as dag:
        connect(plain_group("a", 10, wait_for_downstream=False), plain_group("b", 10))
    assert {name for name in unwanted if getattr(dag.get_task("b.t0"), name)} == set(unwanted)
    assert {name for name in unwanted if getattr(dag.get_task("a_b_buffer"), name)} == set()


def test_a_buffer_is_in_every_run_of_its_roots_and_adds_no_owner():
    with new_dag() as dag:
        early = tasks("early", 5, owner="data", start_date=datetime(2025, 2, 1), end_date=datetime(2025, 4, 1))
        late = tasks("late", 5, owner="data", start_date=datetime(2025, 3, 1), end_date=datetime(2025, 5, 1))
        connect(plain_group("a", 10), [*early, *late])
    buffer = dag.get_task("a_tasks_buffer")
    assert (buffer.start_date, buffer.end_date, buffer.owner) == (early[0].start_date, late[0].end_date, "data")
