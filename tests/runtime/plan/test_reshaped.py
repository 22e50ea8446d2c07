"""Plans with passes, in real Airflow."""

import json

import pytest
from cosmos import RenderConfig

from cosmos_shaper import DbtLayers
from cosmos_shaper.runtime.compat import TaskGroup
from tests.support import dags
from tests.support.dags import chained, common, edge_count, flags_for, new_dag, plain_group
from tests.support.options import DETACH
from tests.support.projects import (
    LAYER_FLAGS,
    REAL,
    SHARED,
    needs_shared,
    node,
    random_nodes,
    real_arguments,
    wide,
    write_project,
)

FLAGS = [
    ["--fix-order"],
    ["--wiring=lineage"],
    ["--max-group-size=6"],
    ["--fix-order", "--max-group-size=5"],
    ["--wiring=lineage", "--max-group-size=5"],
]


def tasks_of(made):
    return [task.task_id for task in (made if isinstance(made, TaskGroup) else [made])]


def assert_in_lineage_order(dag, dbt, nodes):
    parents = {key: each.get("depends_on", {}).get("nodes", []) for key, each in nodes.items()}
    ancestors = dags.ancestors(dag)
    for key, made in dbt.tasks_map.items():
        stack, seen = list(parents.get(key, ())), set()
        while stack:
            if (parent := stack.pop()) in dbt.tasks_map:
                assert tasks_of(dbt.tasks_map[parent])[-1] in ancestors[tasks_of(made)[0]]
            elif parent not in seen:
                seen.add(parent)
                stack += parents.get(parent, ())


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
@pytest.mark.parametrize(("seed", "options"), [(11, {}), (12, DETACH), (13, {"test_behavior": "after_all"})])
def test_the_same_tasks_in_the_planned_order(plan_of, tmp_path, flags, seed, options):
    nodes = [*random_nodes(seed, size=60, backward=0.2), node("gold/last"), node("bronze/early", "last")]
    folder = write_project(tmp_path, nodes)
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, *flags, *flags_for(options))
    with new_dag() as plain:
        chained(folder, manifest=True, **options)
    with new_dag() as shaped:
        dbt = DbtLayers(plan, **common(folder, manifest=True))
    dags.sort_excludes(plain, shaped)
    dags.assert_same_tasks(plain, shaped)
    assert plan_of.report["after"] == {"tasks": len(shaped.tasks), "edges": edge_count(shaped)}
    restored = dags.round_trip(shaped)
    assert dags.parents(restored) == dags.parents(shaped)
    assert sorted(task.task_id for task in shaped.task_group) == sorted(restored.task_dict)
    assert set(restored.task_group.get_task_group_dict()) == set(shaped.task_group.get_task_group_dict())
    if flags == ["--max-group-size=6"]:
        assert "late" not in dbt
        assert dags.parents(shaped) == dags.parents(plain)
        assert max(len(list(part)) for part in dbt["bronze"].children.values() if isinstance(part, TaskGroup)) <= 6
    else:
        assert list(dbt["late"])
        assert_in_lineage_order(shaped, dbt, {each["unique_id"]: each for each in nodes})


@pytest.fixture
def folder(tmp_path):
    return write_project(
        tmp_path, [*wide(12, 10, 11, tested=True), node("bronze/early", "g0"), node("gold/next", "early")]
    )


@pytest.mark.parametrize("flags", FLAGS[3:], ids=" ".join)
def test_neighbours_come_before_and_after_everything_inside_an_enclosing_group(plan_of, folder, flags):
    with new_dag() as dag, TaskGroup(group_id="all"):
        dbt = DbtLayers(plan_of(folder / "manifest.json", *flags), **common(folder))
        plain_group("in", 10) >> dbt >> plain_group("out", 10)
    ancestors, own = dags.ancestors(dags.round_trip(dag)), {task.task_id for group in dbt for task in group}
    assert [task.task_id for task in dbt["late"]] == ["all.bronze.early_run", "all.gold.next_run"]
    assert own <= ancestors["all.out.t0"]
    assert all("all.in.t0" in ancestors[key] for key in own)
    assert edge_count(dag) < 150


@pytest.mark.parametrize("task_id", ["bronze.early_run", "silver.s2.test", "silver.s1_run"])
@pytest.mark.parametrize("sliced", [True, False])
def test_a_worker_s_task_keeps_its_arguments_and_the_group_that_names_its_alias(
    plan_of, folder, worker, task_id, sliced
):
    plan = plan_of(folder / "manifest.json", *FLAGS[4])
    with new_dag() as plain:
        chained(folder, manifest=True)
    worker(task_id)
    with new_dag() as dag:
        dbt = DbtLayers(plan, slice_workers=sliced, **common(folder, manifest=True))
        plain_group("in", 1) >> dbt
        dbt["late"] >> plain_group("out", 1)
    dag.validate()
    task, expected = dag.get_task(task_id), plain.get_task(task_id)
    assert (len(dag.tasks) <= 4) is sliced
    assert (dags.arguments_of(task), task.task_group.group_id) == (
        dags.arguments_of(expected),
        expected.task_group.group_id,
    )


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_real_graphs(plan_of, name):

    folder = SHARED / "projects" / name
    plan = plan_of(*real_arguments(name), "--wiring=lineage", "--max-group-size=150")
    with new_dag() as dag:
        dbt = DbtLayers(plan, render_config=RenderConfig(emit_datasets=False), **common(folder))
    assert plan_of.report["after"] == {"tasks": len(dag.tasks), "edges": edge_count(dag)}
    assert_in_lineage_order(dags.round_trip(dag), dbt, json.loads((folder / "manifest.json").read_text())["nodes"])


def test_two_copies_of_a_plan_whose_late_group_is_split(plan_of, folder):
    plan = plan_of(
        write_project(folder.parent, [node("gold/g"), *(node(f"bronze/b{n}", "g") for n in range(5))])
        / "manifest.json",
        "--fix-order",
        "--max-group-size=2",
    )
    with new_dag() as dag:
        for region in ("eu", "us"):
            with TaskGroup(group_id=region):
                DbtLayers(plan, **common(folder))
    assert len(dags.round_trip(dag).task_dict) == 12


@pytest.mark.parametrize("name", ["bronze", "late"])
def test_a_loop_over_a_group_in_a_slice_sees_a_moved_task_where_it_belongs(plan_of, folder, worker, name):
    plan = plan_of(folder / "manifest.json", "--fix-order")
    worker("bronze.early_run")
    with new_dag():
        ids = [task.task_id for task in DbtLayers(plan, slice_workers=True, **common(folder))[name]]
    assert ("bronze.early_run" in ids) is (name == "late")


@pytest.mark.skipif(dags.COSMOS == (1, 10), reason="it deep-copies its arguments, and so takes no task's result")
@pytest.mark.parametrize("flags", [["--wiring=lineage"], ["--batch-size=4"]], ids=str)
def test_a_task_s_result_among_the_arguments_leaves_the_plan_its_first_tasks(plan_of, folder, flags):
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, *flags)
    with new_dag() as dag:
        day = dags.PythonOperator(task_id="day", python_callable=dict)
        dbt = DbtLayers(plan, operator_args={"vars": day.output}, **common(folder, manifest=True))
        dags.EmptyOperator(task_id="ingestion") >> dbt
    dag.validate()
    ancestors = dags.ancestors(dag)
    assert all({"day", "ingestion"} <= ancestors[task.task_id] for group in dbt for task in group)


def test_a_branch_before_the_first_tasks_of_several_layers_gets_a_warning(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2))
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--wiring=lineage")
    with new_dag():
        dbt = DbtLayers(plan, **common(folder, manifest=True))
        with pytest.warns(UserWarning, match="The branch pick stands directly before"):
            dags.BranchPythonOperator(task_id="pick", python_callable=print) >> dbt
