"""Plans with batches, as real Airflow and Cosmos load them."""

import logging

import pytest
from cosmos import ExecutionConfig, constants
from cosmos.operators.local import DbtBuildLocalOperator

from cosmos_shaper import DbtLayers
from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.compat import TaskGroup
from tests.support import dags
from tests.support.dags import COSMOS, common, edge_count, flags_for, new_dag
from tests.support.options import DETACH, OPTIONS
from tests.support.projects import (
    LAYER_FLAGS,
    REAL,
    check,
    layer_files,
    needs_shared,
    node,
    random_nodes,
    real_arguments,
    wide,
    write_project,
)

WITHOUT_WATCHER = [options for options in OPTIONS if "watcher" not in str(options)]
PASSES = [[], ["--fix-order"], ["--wiring=lineage"], ["--max-group-size=3"], ["--fix-order", "--max-group-size=2"]]
SOME_ALONE = ["--alone", "fqn:*1 fqn:*4"]


def tasks_of(made):
    return [task.task_id for task in (made if isinstance(made, TaskGroup) else [made])]


def load(plan, folder, **arguments):
    with new_dag() as dag:
        dbt = DbtLayers(plan, **{**common(folder, manifest=True), **arguments})
    return dag, dbt


def assert_order_is_kept(nodes, old, new):
    (old_dag, old_dbt), (new_dag_, new_dbt) = old, new
    was_after, is_after = dags.ancestors(old_dag), dags.ancestors(new_dag_)
    for listed in nodes:
        key = listed["unique_id"]
        for parent in listed["depends_on"]["nodes"] if listed["resource_type"] != "test" else ():
            if key in old_dbt.tasks_map and parent in old_dbt.tasks_map:
                first, second = (tasks_of(new_dbt.tasks_map[name]) for name in (parent, key))
                if tasks_of(old_dbt.tasks_map[parent])[-1] in was_after[tasks_of(old_dbt.tasks_map[key])[0]]:
                    assert first == second or first[-1] in is_after[second[0]]


@pytest.mark.parametrize("number", range(len(WITHOUT_WATCHER)))
@pytest.mark.parametrize("alone", [[], SOME_ALONE], ids=["all", "some"])
def test_the_dag_is_the_predicted_one(plan_of, tmp_path, number, alone):
    options = WITHOUT_WATCHER[number]
    if not isinstance(options, dict):
        if COSMOS < (1, 15):
            pytest.skip("an option of Cosmos 1.15")
        options = options.values[0]
    nodes = random_nodes(number, size=45, backward=0.15)
    folder = write_project(tmp_path, nodes)
    flags = [folder / "manifest.json", *LAYER_FLAGS, *flags_for(options), *PASSES[number % len(PASSES)]]
    old = load(plan_of(*flags, name="old.plan"), folder)
    dag, dbt = new = load(plan_of(*flags, "--batch-size=4", *alone), folder)

    dag.validate()
    assert plan_of.report["after"] == {"tasks": len(dag.tasks), "edges": edge_count(dag)}
    assert dags.parents(dags.round_trip(dag)) == dags.parents(dag)
    assert_order_is_kept(nodes, old, new)
    for batch in plan_of.report["batches"]:
        assert 1 <= len(batch["nodes"]) <= 4
        assert {dbt.tasks_map[key].task_id for key in batch["nodes"]} == {batch["task_id"]}
        assert isinstance(dag.get_task(batch["task_id"]), DbtBuildLocalOperator)
    batches = {batch["task_id"] for batch in plan_of.report["batches"]}
    for task in (task for task in dag.tasks if task.task_id not in batches and "buffer" not in task.task_id):
        ours, theirs = dags.arguments_of(task), dags.arguments_of(old[0].get_task(task.task_id))
        assert set(words(theirs.get("exclude"))) <= set(words(ours.get("exclude")))
        for described in (ours, theirs):
            for name in ("exclude", "command", "_BaseOperator__init_kwargs", "_needs_expansion"):
                described.pop(name, None)
        assert ours == theirs


def words(described):
    return str(described).replace("'", " ").replace(",", " ").strip("[]").replace("None", "").split()


@pytest.mark.parametrize("options", [{}, DETACH, {"test_behavior": "after_all"}, {"test_behavior": "build"}], ids=str)
@pytest.mark.parametrize("is_manifest", [True, False])
def test_a_slice_has_the_full_dag_s_operator(plan_of, worker, tmp_path, options, is_manifest):
    folder = write_project(tmp_path, random_nodes(3, size=24, backward=0))
    inputs = [folder / "manifest.json", *LAYER_FLAGS] if is_manifest else layer_files(folder)
    plan = plan_of(*inputs, *flags_for(options), "--batch-size=3", *SOME_ALONE)
    arguments = {"slice_workers": True, **common(folder, manifest=is_manifest)}
    full, _ = load(plan, folder, **arguments)
    batches = {batch["task_id"] for batch in plan_of.report["batches"]}
    for task_id in (key for key in full.task_dict if "buffer" not in key):
        worker(task_id)
        sliced, _ = load(plan, folder, **arguments)
        sliced.validate()
        assert dags.arguments_of(sliced.get_task(task_id)) == dags.arguments_of(full.get_task(task_id))
        assert task_id not in batches or len(sliced.task_dict) <= 2


def test_a_slice_finds_a_node_s_batch(plan_of, worker, tmp_path):
    folder = write_project(tmp_path, wide(3, 3, 3))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=10")
    worker("bronze.bronze")
    _, dbt = load(plan, folder, slice_workers=True)
    assert dbt.tasks_map["model.shop.g1"].task_id == "gold.gold"


@pytest.mark.parametrize("running", [None, "silver.silver"])
def test_the_file_sees_dbt_s_nodes_and_finds_their_batches(plan_of, worker, tmp_path, running):
    folder = write_project(tmp_path, wide(3, 3, 3))
    plan = plan_of(*layer_files(folder), "--batch-size=10")
    worker(running)
    with new_dag():
        dbt = DbtLayers(plan, slice_workers=True, **common(folder))
        batches = {key: dbt.tasks_map[key].task_id for key in dbt["bronze"].dbt_graph.filtered_nodes}
    assert batches == {f"model.shop.b{number}": "bronze.bronze" for number in range(3)}


def test_a_batch_gets_the_file_s_and_its_nodes_settings(plan_of, tmp_path):
    big = {"meta": {"owner": "finance", "cosmos": {"operator_kwargs": {"pool": "big"}}}}
    nodes = [node("bronze/crm/a"), node("bronze/erp/b", **big), node("bronze/erp/c", **big), *wide(0, 1, 1)]
    folder = write_project(tmp_path, nodes)
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=10")
    dag, _ = load(plan, folder, operator_args={"full_refresh": True, "exclude": "tag:off", "retries": 4})
    crm, erp = dag.get_task("bronze.crm"), dag.get_task("bronze.erp")
    assert (crm.pool, crm.owner, erp.pool, erp.owner, erp.retries) == ("default_pool", "airflow", "big", "finance", 4)
    assert dags.arguments_of(erp)["command"][1:] == [
        *("build", "--indirect-selection", "cautious"),
        *("--select", "fqn:shop.bronze.erp.*", "--exclude", "tag:off", "--full-refresh"),
    ]


@pytest.mark.parametrize("options", [{}, DETACH], ids=str)
def test_a_test_that_a_later_batch_runs_leaves_the_task_that_had_it(plan_of, tmp_path, options):
    nodes = [
        node("bronze/a"),
        node("silver/b"),
        node("gold/c"),
        check("silver/both", "a", "b"),
        check("bronze/one", "a"),
    ]
    folder = write_project(tmp_path, nodes)
    dag, _ = load(
        plan_of(folder / "manifest.json", *LAYER_FLAGS, *flags_for(options), "--batch-size=5", "--alone=a"), folder
    )
    assert sorted(dag.task_dict) == ["bronze.a.run", "bronze.a.test", "gold.gold", "silver.silver"]
    assert "both" in str(dag.get_task("bronze.a.test").exclude)
    assert dag.get_task("silver.silver").extra_context["dbt_batch"]["tests"] == ["test.shop.both.0123456789"]


@pytest.mark.parametrize("running", ["a.test", "a.run"])
def test_a_slice_without_prefixes_also_leaves_out_a_moved_test(plan_of, worker, tmp_path, running):
    folder = write_project(tmp_path, [node("bronze/a"), node("bronze/b", "a"), check("bronze/both", "a", "b")])
    plan = plan_of(folder / "manifest.json", "--layer=dbt=path:models", "--batch-size=5", "--alone=a")
    worker(running)
    with new_dag() as dag:
        DbtLayers(plan, as_dbt_dag=True, slice_workers=True, **common(folder, manifest=True))
        assert "both" in str(dag.get_task("a.test").exclude)


def test_a_batch_whose_id_is_taken_without_its_prefix_is_refused(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=10")
    with pytest.raises(UsageError, match="the batch 'bronze' is named after its folder"):
        load(plan, folder, prefix_group_id=False)


def test_cosmos_says_nothing_of_converters(plan_of, tmp_path, caplog):
    folder = write_project(tmp_path, wide(2, 2, 2))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=10")
    with caplog.at_level(logging.WARNING, "cosmos.airflow.graph"):
        load(plan, folder)
    assert "node_converters" not in caplog.text


@pytest.mark.skipif((1, 12) <= dags.COSMOS < (1, 15), reason="there batches need a replaced name")
def test_the_plain_path_gives_the_same_dag(plan_of, tmp_path, monkeypatch):
    folder = write_project(tmp_path, random_nodes(5))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=4", *SOME_ALONE)
    tuned, _ = load(plan, folder)
    monkeypatch.setenv("AIRFLOW__COSMOS_SHAPER__TUNING", "False")
    dags.assert_same_dag(load(plan, folder)[0], tuned)


def test_another_indirect_selection_than_the_plan_s_is_refused(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2, tested=True))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--batch-size=10")
    config = ExecutionConfig(test_indirect_selection=constants.TestIndirectSelection.CAUTIOUS)
    with pytest.raises(UsageError, match="with --test-indirect-selection cautious"):
        load(plan, folder, execution_config=config)


@needs_shared
@pytest.mark.filterwarnings("ignore:The plan")
@pytest.mark.parametrize("name", REAL)
def test_real_graphs(plan_of, name, tmp_path):
    plan = plan_of(*real_arguments(name), "--batch-size=100", "--fix-order")
    with new_dag() as dag:
        DbtLayers(plan, **common(write_project(tmp_path, wide(1))))
    dag.validate()
    assert plan_of.report["after"] == {"tasks": len(dag.tasks), "edges": edge_count(dag)}
