"""A plan that is loaded somewhere other than where it was made for says so."""

import warnings
import zipfile

import airflow
import cosmos
import pytest
from cosmos import ExecutionConfig, LoadMode, ProjectConfig, RenderConfig, constants

from cosmos_shaper import DbtLayers
from cosmos_shaper.errors import InputError, UsageError
from tests.support.dags import COSMOS, PROFILE, common, new_dag
from tests.support.projects import LAYER_FLAGS, layer_files, node, wide, write_ls, write_project


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path, wide(2, 2, 2, tested=True))


@pytest.fixture
def plan(plan_of, folder):
    return plan_of(folder / "manifest.json", *LAYER_FLAGS)


def warned(plan, project_config, **arguments):
    with new_dag() as dag, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        DbtLayers(plan, project_config=project_config, profile_config=PROFILE, **arguments)
    assert dag.tasks
    return [str(each.message) for each in caught if str(each.message).startswith("The plan")]


def test_a_plan_in_its_place_says_nothing(plan, folder):
    with_manifest = ProjectConfig(folder, manifest_path=folder / "manifest.json", dbt_vars={"day": "{{ ds }}"})
    assert warned(plan, with_manifest) == []
    assert warned(plan, ProjectConfig(folder), operator_args={"vars": {"day": "{{ ds }}"}}) == []
    assert warned(plan, ProjectConfig(folder), render_config=RenderConfig(load_method=LoadMode.DBT_MANIFEST)) == []


@pytest.mark.parametrize("from_manifest", [True, False])
def test_another_dbt_project(plan_of, folder, from_manifest):
    plan = plan_of(*([folder / "manifest.json"] if from_manifest else layer_files(folder)))
    (folder / "dbt_project.yml").write_text("# ours\nname: 'other'\n")
    (message,) = warned(plan, ProjectConfig(folder))
    assert "project shop" in message and "project other" in message


@pytest.mark.parametrize("flag", ["--airflow=4.0", "--cosmos=1.99"])
def test_another_airflow_or_cosmos(shaper, folder, flag):
    versions = [f"--airflow={airflow.__version__}", f"--cosmos={cosmos.__version__}", flag]
    shaper("shape", folder / "manifest.json", *versions, "--out=a.plan")
    (message,) = warned("a.plan", ProjectConfig(folder))
    assert all(text in message for text in (flag.partition("=")[2], airflow.__version__, cosmos.__version__))


@pytest.mark.skipif(COSMOS >= (1, 9), reason="only this Cosmos renders another project's model")
def test_a_task_that_the_plan_has_no_order_for_is_an_import_error(shaper, folder):
    foreign = {**node("bronze/theirs", package="core"), "original_file_path": ""}
    write_ls(folder / "bronze.jsonl", [*wide(2), foreign])
    shaper("shape", *layer_files(folder), "--wiring=lineage", "--out=a.plan")
    with new_dag(), pytest.raises(UsageError, match=r"Cosmos 1\.15.*Cosmos 1\.8.*theirs"):
        DbtLayers("a.plan", **common(folder))


def test_a_load_method_or_vars_that_it_cannot_follow(plan, folder):
    listing = RenderConfig(load_method=LoadMode.DBT_LS)
    (message,) = warned(plan, ProjectConfig(folder), render_config=listing)
    assert "load_method DBT_LS" in message
    (message,) = warned(plan, ProjectConfig(folder, dbt_vars={"refunds": True}))
    assert "dbt_vars (refunds)" in message


def test_a_layer_file_whose_test_would_run_the_whole_project(plan_of, folder):
    plan = plan_of(*layer_files(folder), "--test-behavior=after_all")
    selecting = RenderConfig(test_behavior=constants.TestBehavior.AFTER_ALL, select=["tag:gold"])
    messages = warned(plan, ProjectConfig(folder), overrides={"gold": {"render_config": selecting}})
    assert [message.partition("the layer ")[2][:6] for message in messages] == ["bronze", "silver"]


def test_the_indirect_selection_that_the_gate_was_told_of(plan_of, folder):
    plan = plan_of(folder / "manifest.json", "--test-indirect-selection=buildable")
    with new_dag() as dag:
        DbtLayers(plan, **common(folder))
    assert dag.get_task("bronze.b0.test").indirect_selection == "buildable"
    with new_dag(), pytest.raises(UsageError, match="test_indirect_selection is 'eager'"):
        DbtLayers(plan, execution_config=ExecutionConfig(), **common(folder))


def test_a_plan_inside_a_zipped_dag(plan, folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "dags.zip", "w") as archive:
        archive.write(plan, "shop.plan")
    with new_dag(), pytest.raises(InputError, match="in the zip archive"):
        DbtLayers(tmp_path / "dags.zip" / "shop.plan", **common(folder))
