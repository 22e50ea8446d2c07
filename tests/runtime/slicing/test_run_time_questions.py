"""Code that no search of words can judge, called by Airflow as a slice's task runs."""

import logging
import sys
from functools import partial

import pytest

from cosmos_shaper import DbtLayers
from cosmos_shaper.errors import InputError
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from tests.support.dags import common, load_file, new_dag, parents
from tests.support.projects import layer_files, wide, write_project

DAG_FILE = """
from pathlib import Path
import company_alerts
from cosmos_shaper import DbtTaskGroup, connect
from tests.support.dags import EmptyOperator, chained, new_dag

with new_dag(auto_register=False, user_defined_macros={"ask": company_alerts.ask}) as dag:  # of airflow
    # EARLIER
    extra = {"slice_workers": True, "operator_args": {"vars": {"answer": "{{ ask(dag, task) }}"}}}
    layers = chained(Path(__file__).with_name("shop"), DbtTaskGroup, extra=extra)
    company_alerts.marts = layers[2].tasks_map
    # LATER
    layers[2].tasks_map["model.shop.g1"].trigger_rule = "all_done"
"""
LIBRARY = """
from concurrent.futures import ThreadPoolExecutor
import copy, jinja2

answers = []

def ask(dag, task):
    answers.append({question})
"""
QUESTIONS = [
    "dag.task_ids",
    "dag.get_task('gold.g2_run').task_id",
    "task.downstream_task_ids",
    "len(marts)",
    "sorted(dag.owner.split(', '))",
    "'model.shop.g2' in marts",
    "'{task.dag.task_ids}'.format(task=task)",
    "[child.task_id for child in task.task_group]",
    "list(task.task_group.tasks_map)",
    "task.task_group.upstream_group_ids",
    "jinja2.Template('{{ task.get_flat_relative_ids(upstream=True) | sort }}').render(task=task)",
    "ThreadPoolExecutor().submit(lambda: dag.task_ids).result()",
    "ThreadPoolExecutor().submit(task.get_flat_relative_ids).result()",
    "copy.deepcopy(dag).task_ids",
    *(["dag.task_count", "task.priority_weight_total"] if IS_AIRFLOW_2 else []),
]


@pytest.fixture
def run_with(worker, tmp_path, monkeypatch):
    """Gives the full DAG and the worker's, after a task of each has called an installed library."""
    write_project(tmp_path, wide(6, 6, 6))
    (tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")

    def run(question, earlier="", later=""):
        source = LIBRARY.format(question=question)
        (tmp_path / "site-packages/company_alerts.py").write_text(source)
        for task_id in (None, "silver.s1_run"):
            worker(task_id)
            dag = load_file(tmp_path, DAG_FILE.replace("# EARLIER", earlier).replace("# LATER", later))
            if not earlier:
                assert (len(dag.tasks) == 2) == bool(task_id)
            assert sum("." in task.task_id for task in dag.tasks) == (2 if task_id else 18)
            task = dag.get_task("silver.s1_run").prepare_for_execution()
            task.render_template_fields({"dag": dag, "task": task})
            yield dag

    yield run
    del sys.modules["company_alerts"]


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_library_gets_the_full_dag_s_answer(run_with, question, caplog):
    with caplog.at_level(logging.INFO, "cosmos_shaper"):
        full, completed = run_with(question)
    expected, found = sys.modules["company_alerts"].answers
    assert found == expected
    assert parents(completed) == parents(full)
    assert [task.upstream_task_ids for task in completed.tasks] == [task.upstream_task_ids for task in full.tasks]
    assert "as the task runs" in caplog.text


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("[connect(sensors, load) for load in loads]", ""),
        ("connect(sensors, loads)", "loads[0].trigger_rule = 'all_done'"),
        ("connect(sensors, loads)", "for load in loads: load.trigger_rule = 'one_failed'"),
        ("connect(sensors, loads[:9])", "connect(sensors, loads[9:])"),
        ("connect(sensors, loads[:2])", "connect(sensors, loads[2:])"),
    ],
)
def test_a_join_from_before_the_slice_that_is_made_again(run_with, earlier, later):
    tasks = "sensors, loads = ([EmptyOperator(task_id=f'{kind}{n}') for n in range(20)] for kind in 'sl')"
    full, completed = (
        {task.task_id: (task.upstream_task_ids, task.downstream_task_ids, task.trigger_rule) for task in dag.tasks}
        for dag in run_with("dag.task_ids", f"{tasks}; {earlier}", f"loads >> layers[0]\n    {later}")
    )
    assert completed == full


def test_a_library_that_asks_about_its_own_task_leaves_the_slice(run_with):
    _, sliced = run_with("(task.task_id, task.owner, task.task_group.group_id, dag.dag_id, repr(dag))")
    assert len(sliced.tasks) == 2


@pytest.mark.parametrize("deploy", ["replace", "overwrite"])
def test_a_deploy_while_the_task_runs(plan_of, worker, tmp_path, deploy):
    folder = write_project(tmp_path, wide(3, 3, 3))
    plan = plan_of(*layer_files(folder))
    worker("silver.s1_run")
    with new_dag() as dag:
        DbtLayers(plan, slice_workers=True, **common(folder))
    dag.validate()
    if deploy == "replace":
        plan.unlink()
    plan.write_text("another plan")
    count = partial(dag.get_task("silver.s1_run").render_template, "{{ dag.tasks | length }}", {"dag": dag})
    for _ in range(2):
        if deploy == "replace" or IS_AIRFLOW_2:
            assert count() == "9"
        else:
            with pytest.raises(InputError, match="was replaced"):
                count()
