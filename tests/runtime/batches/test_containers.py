"""Batches in the container modes, as far as the command. No daemon or cluster is asked."""

from importlib import import_module

import pytest
from cosmos import ExecutionConfig, ProjectConfig
from cosmos.constants import ExecutionMode

from cosmos_shaper import DbtLayers
from tests.support.dags import PROFILE, arguments_of, new_dag, round_trip
from tests.support.projects import LAYER_FLAGS, check, node, write_project

pytest.importorskip("airflow.providers.docker")
pytest.importorskip("airflow.providers.cncf.kubernetes")

NODES = [
    node("bronze/crm/a"),
    node("bronze/crm/b"),
    check("bronze/crm/has_id", "a"),
    node("silver/c", "a"),
    check("silver/both", "b", "c"),
    node("gold/d", "c"),
]
MODES = pytest.mark.parametrize("mode", ["docker", "kubernetes"])


def load(plan, mode, **arguments):
    with new_dag() as dag:
        DbtLayers(
            plan,
            project_config=ProjectConfig(project_name="shop", manifest_path=next(plan.parent.rglob("manifest.json"))),
            profile_config=PROFILE,
            execution_config=ExecutionConfig(execution_mode=ExecutionMode(mode), dbt_project_path="/dbt/shop"),
            operator_args={"image": "shop:1", "full_refresh": True},
            **arguments,
        )
    return dag


def command_of(task, mode):
    if mode == "docker":
        task.build_command({}, task.add_cmd_flags())
        return task.command
    task.build_kube_args({}, task.add_cmd_flags())
    return [*task.cmds, *task.arguments]


@pytest.fixture
def plan(plan_of, tmp_path):
    manifest = write_project(tmp_path, NODES) / "manifest.json"
    return lambda *flags: plan_of(manifest, *LAYER_FLAGS, "--batch-size=5", "--alone=d", *flags)


@MODES
def test_a_batch_is_cosmos_s_build_operator_and_names_each_node(plan, mode):
    dag = load(plan(f"--execution-mode={mode}"), mode)
    assert sorted(round_trip(dag).task_dict) == ["bronze.crm", "gold.d_run", "silver.silver"]
    task = dag.get_task("bronze.crm")
    assert type(task) is getattr(import_module(f"cosmos.operators.{mode}"), f"DbtBuild{mode.title()}Operator")
    assert task.image == "shop:1"
    assert command_of(task, mode)[:7] == [
        *("dbt", "build", "--indirect-selection", "cautious"),
        *("--select", "fqn:shop.bronze.crm.a fqn:shop.bronze.crm.b", "--full-refresh"),
    ]
    assert "both" in " ".join(command_of(dag.get_task("silver.silver"), mode))


@MODES
def test_a_slice_has_the_full_dag_s_operator(plan, worker, mode):
    made = plan(f"--execution-mode={mode}")
    full = load(made, mode, slice_workers=True)
    for task in full.tasks:
        worker(task.task_id)
        sliced = load(made, mode, slice_workers=True)
        sliced.validate()  # as Airflow does when the file ends; before that, a count builds everything
        assert len(sliced.task_dict) < len(full.task_dict)
        assert arguments_of(sliced.get_task(task.task_id)) == arguments_of(task)


@MODES
def test_a_plan_that_selects_folders_is_not_run_in_silence(plan, mode):
    with pytest.warns(UserWarning, match=f"with --execution-mode {mode}"):
        load(plan(), mode)


@MODES
def test_the_loss_of_on_warning_callback_is_told(plan, mode):
    with pytest.warns(UserWarning, match="A batch cannot call on_warning_callback"):
        load(plan(f"--execution-mode={mode}"), mode, on_warning_callback=print)
