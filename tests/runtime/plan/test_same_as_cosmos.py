"""Real Cosmos is the oracle: for the predicted counts, and for the DAG that a plan builds."""

import json
import shutil
from itertools import pairwise
from random import Random

import pytest

from cosmos_shaper import DbtLayers
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.runtime.wiring.groups import leaves_of, roots_of
from tests.support import dags
from tests.support.dags import COSMOS, assert_same_dag, chained, common, edge_count, flags_for, new_dag
from tests.support.options import DETACH, OPTIONS
from tests.support.projects import (
    LAYER_FLAGS,
    LAYERS,
    REAL,
    SAMPLES,
    SHARED,
    check,
    layer_files,
    needs_shared,
    node,
    random_nodes,
    real_layers,
    wide,
    write_project,
)


def assert_counts(report, plain, groups, shaped):
    assert report["before"] == {"tasks": len(plain.tasks), "edges": edge_count(plain)}
    assert report["after"] == {"tasks": len(shaped.tasks), "edges": edge_count(shaped)}
    assert {each["buffer"] for each in report["boundaries"]} - {None} == set(dags.buffers(shaped))
    for predicted, group in zip(report["groups"], groups, strict=True):
        ids = {task.task_id for task in group}
        assert (predicted["tasks"], predicted["roots"], predicted["leaves"]) == (
            len(ids),
            len(group.roots),
            len(group.leaves),
        )
        assert predicted["edges"] == sum(len(task.downstream_task_ids & ids) for task in group)


def compare(plan_of, folder, *, manifest=False, **options):
    inputs = [folder / "manifest.json", *LAYER_FLAGS] if manifest else layer_files(folder)
    plan = plan_of(*inputs, *flags_for(options))
    with new_dag() as plain:
        groups = chained(folder, manifest=manifest, **options)
    with new_dag() as shaped:
        DbtLayers(plan, **common(folder, manifest=manifest))
    assert_counts(plan_of.report, plain, groups, shaped)
    return plain, shaped


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("seed", [1, 2])
def test_generated_graphs_from_layer_files(plan_of, tmp_path, seed, options):
    assert_same_dag(*compare(plan_of, write_project(tmp_path, random_nodes(seed)), **options))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_generated_graph_from_a_manifest(plan_of, tmp_path, options):
    plain, shaped = compare(plan_of, write_project(tmp_path, random_nodes(3)), manifest=True, **options)
    dags.sort_excludes(plain, shaped)
    assert_same_dag(plain, shaped)


def test_what_real_dbt_wrote(plan_of, tmp_path):
    folder = shutil.copytree(SAMPLES / "shop", tmp_path / "shop")
    shutil.copy(SAMPLES / "manifest.json", folder)
    assert_same_dag(*compare(plan_of, folder, manifest=True, source_rendering_behavior="all"))


KWARGS = [
    *({"trigger_rule": rule} for rule in ("all_done", "none_failed", "one_failed", "all_skipped")),
    {"wait_for_downstream": True},
    {"pool": "big"},
]


@pytest.mark.parametrize("options", [{}, DETACH, {"test_behavior": "build"}, {"test_behavior": "after_all"}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_counts_follow_each_node_s_operator_kwargs(plan_of, tmp_path, seed, options):
    random = Random(seed)
    nodes = [*wide(22, 22, 22, tested=True), check("silver/both", "s1", "s3")]
    common_ones = random.sample(KWARGS, 2)
    for each in nodes:
        kwargs = random.choice([*common_ones * 3, random.choice(KWARGS), {}, {}])
        each["config"] |= {"meta": {"cosmos": {"operator_kwargs": kwargs}}}
        if each["resource_type"] == "model" and random.random() < 0.15:
            each["config"]["materialized"] = "ephemeral"
    plan = plan_of(*layer_files(folder := write_project(tmp_path, nodes)), *flags_for(options))
    with new_dag() as plain:
        chained(folder, **options)
    with new_dag() as shaped:
        DbtLayers(plan, **common(folder))
    assert plan_of.report["after"] == {"tasks": len(shaped.tasks), "edges": edge_count(shaped)}
    assert [unit.tasks[0] for unit in open_plan(plan).shape().units.values() if not unit.layer] == dags.buffers(shaped)
    assert dags.parents(shaped) == dags.parents(plain)


def test_wide_layers_get_buffers(plan_of, tmp_path):
    plain, shaped = compare(plan_of, write_project(tmp_path, wide(20, 12, 2, tested=True)))
    assert dags.buffers(shaped) == ["bronze_silver_buffer"]
    assert_same_dag(plain, shaped)


@pytest.mark.parametrize(
    "behavior",
    [
        "after_each",
        pytest.param("after_all", marks=pytest.mark.skipif((1, 9) <= COSMOS < (1, 15), reason="plain Cosmos crashes")),
    ],
)
def test_an_empty_layer_is_what_this_airflow_makes_of_it(plan_of, tmp_path, behavior):
    assert_same_dag(*compare(plan_of, write_project(tmp_path, wide(10, 0, 10)), test_behavior=behavior))


def test_a_detached_test_with_a_long_name(plan_of, tmp_path):
    nodes = [*wide(2, 1, 1), check("bronze/" + "x" * 260, "b0", "s0")]
    _, shaped = compare(plan_of, write_project(tmp_path, nodes), **DETACH)
    assert sum(".detached_" in task_id for task_id in shaped.task_dict) == 2
    assert not [each for each in plan_of.report["findings"] if each["code"].startswith("task-id")]


@pytest.mark.skipif((1, 9) <= COSMOS < (1, 13), reason="plain Cosmos crashes on a node without a file")
def test_awkward_nodes(plan_of, tmp_path):
    folder = write_project(
        tmp_path, [*wide(1, 0, 1), node("silver/sales", "b0", "b0", "unlisted", "s1"), node("silver/s1")]
    )
    windows = {**node("bronze/stores"), "original_file_path": "models\\bronze\\stores.sql"}
    foreign = {**node("bronze/customers", package="core"), "original_file_path": ""}
    with (folder / "bronze.jsonl").open("a") as file:
        for each in (
            windows,
            foreign,
            node("bronze/board", "b0", kind="exposure"),
            node("bronze/u", "b0", kind="unit_test"),
        ):
            print(json.dumps(each), file=file)
    assert_same_dag(*compare(plan_of, folder))


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_real_graphs(plan_of, name):
    """Plain `>>` would take minutes here, so its edges are worked out from the plain groups' own ends."""
    folder, layers = SHARED / "projects" / name, [layer["name"] for layer in real_layers(name)]
    with new_dag() as plain:
        groups = [chained(folder, layers=[layer])[0] for layer in layers]
    expected = dags.parents(plain)
    for first, second in pairwise(groups):
        leaves = {task.task_id for task in leaves_of(first)}
        expected |= {task.task_id: leaves for task in roots_of(second)}
    with new_dag() as shaped:
        DbtLayers(plan_of(*layer_files(folder, layers)), **common(folder))
    assert dags.parents(shaped) == expected
    assert plan_of.report["before"] == {"tasks": len(expected), "edges": sum(map(len, expected.values()))}
    assert plan_of.report["after"] == {"tasks": len(shaped.tasks), "edges": edge_count(shaped)}
    for task in plain.tasks[::20]:
        assert dags.arguments_of(shaped.get_task(task.task_id)) == dags.arguments_of(task)


def test_fan_out_and_fan_in(plan_of, tmp_path):
    """bronze >> [sales, finance] >> gold"""
    layers = ("bronze", "sales", "finance", "gold")
    folder = write_project(tmp_path, [node(f"{layer}/{layer}{n}") for layer in layers for n in range(10)], layers)
    (tmp_path / "cosmos-shaper.toml").write_text(
        '[layers.finance]\nafter = "bronze"\n[layers.gold]\nafter = ["sales", "finance"]\n'
    )
    with new_dag() as plain:
        bronze, sales, finance, gold = groups = [chained(folder, layers=[layer])[0] for layer in layers]
        bronze >> [sales, finance] >> gold
    with new_dag() as shaped:
        DbtLayers(plan_of(*layer_files(folder, layers)), **common(folder))
    assert_counts(plan_of.report, plain, groups, shaped)
    assert dags.buffers(shaped) == ["bronze_finance_buffer", "bronze_sales_buffer", "groups_gold_buffer"]
    assert_same_dag(plain, shaped)


def test_options_per_layer(plan_of, tmp_path):
    folder = write_project(tmp_path, wide(3, 3, 3, tested=True))
    (tmp_path / "cosmos-shaper.toml").write_text('[layers.silver]\ntest_behavior = "build"\nafter = "bronze"\n')
    with new_dag() as shaped:
        DbtLayers(plan_of(*layer_files(folder, LAYERS)), **common(folder))
    assert {"bronze.b0.run", "silver.s1_model_build", "gold.g0.test"} <= set(shaped.task_dict)
