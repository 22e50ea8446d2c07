"""DbtLayers in place of a DbtDag."""

import pytest
from cosmos import DbtDag, RenderConfig

from cosmos_shaper import DbtLayers
from tests.support.dags import arguments_of, assert_same_dag, common, new_dag, round_trip
from tests.support.projects import wide, write_project


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path, wide(4, 3, 2, tested=True))


def planned(plan_of, folder, *flags, **arguments):
    plan = plan_of(folder / "manifest.json", "--layer=dbt=path:models", *flags)
    with new_dag() as dag:
        dbt = DbtLayers(plan, as_dbt_dag=True, **common(folder, manifest=True), **arguments)
    return dag, dbt


def plain(folder):
    return new_dag(make=DbtDag, render_config=RenderConfig(select=["path:models"]), **common(folder, manifest=True))


def test_it_has_a_dbt_dag_s_tasks(plan_of, folder):
    dag, dbt = planned(plan_of, folder)
    assert_same_dag(plain(folder), dag)
    assert {task.task_id for task in dbt["dbt"]} == set(dag.task_ids)


@pytest.mark.parametrize("task_id", ["b1_run", "b0.test"])
def test_a_worker_s_slice(plan_of, folder, worker, task_id):
    expected = plain(folder)
    worker(task_id)
    dag, _ = planned(plan_of, folder, slice_workers=True)
    dag.validate()
    assert len(dag.task_dict) <= 2
    assert arguments_of(dag.task_dict[task_id]) == arguments_of(expected.get_task(task_id))


@pytest.mark.parametrize("flag", ["--batch-size=3", "--max-group-size=4"])
def test_passes(plan_of, folder, flag):
    dag, dbt = planned(plan_of, folder, flag)
    assert len(round_trip(dag).tasks) == len(list(dbt["dbt"])) == plan_of.report["after"]["tasks"]
    assert [task_id for task_id in dag.task_ids if task_id.startswith("dbt.")] == []
