import copy
import os
import subprocess
import sys
import warnings

import pytest
from cosmos import ExecutionConfig, RenderConfig, constants

from cosmos_shaper import DbtLayers
from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.runtime.compat import TaskGroup
from tests.support.dags import (
    COSMOS,
    Label,
    arguments_of,
    assert_same_dag,
    buffers,
    chain,
    chained,
    common,
    edge_count,
    new_dag,
    plain_group,
    round_trip,
    tasks,
)
from tests.support.projects import LAYER_FLAGS, ROOT, SAMPLES, layer_files, node, wide, write_project


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path, wide(12, 10, 11, tested=True))


@pytest.fixture
def plan(plan_of, folder):
    return plan_of(*layer_files(folder))


class CustomGroup(TaskGroup):
    pass


def custom_group(name, count):
    with CustomGroup(group_id=name) as group:
        tasks("t", count)
    return group


def in_a_loop(before, first, last, after):
    for task in before:
        task >> first
    for task in after:
        last >> task


FORMS = {
    "forward": lambda before, first, last, after: (before >> first, last >> after),
    "backward": lambda before, first, last, after: (first << before, after << last),
    "chain": lambda before, first, last, after: (chain(before, first), chain(last, after)),
    "loop": in_a_loop,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("neighbour", [plain_group, custom_group, tasks])
def test_neighbours_on_both_sides_cause_no_explosion(plan, folder, form, neighbour):
    with new_dag() as plain:
        bronze, _, gold = chained(folder)
        FORMS[form](neighbour("ingestion", 15), bronze, gold, neighbour("egress", 15))
    with new_dag() as shaped:
        dbt = DbtLayers(plan, **common(folder))
        FORMS[form](neighbour("ingestion", 15), dbt, dbt, neighbour("egress", 15))
    assert len(buffers(shaped)) == 4
    assert edge_count(shaped) == 17 + (15 + 12) + (12 + 10) + (10 + 11) + (11 + 15)
    assert_same_dag(plain, shaped)


def test_a_label_after_a_plain_group_causes_no_explosion(plan, folder):
    with new_dag() as dag:
        plain_group("ingestion", 15) >> Label("in") >> DbtLayers(plan, **common(folder))
    assert dag.get_task("bronze.b1_run").upstream_task_ids == {"ingestion_bronze_buffer"}


def test_single_tasks_and_labels_are_wired_directly(plan, folder):
    with new_dag() as plain:
        bronze, silver, gold = chained(folder)
        start, sensor, end = tasks("t", 3)
        start >> bronze
        sensor >> silver
        gold >> end
    with new_dag() as shaped:
        dbt = DbtLayers(plan, **common(folder))
        start, sensor, end = tasks("t", 3)
        start >> Label("in") >> dbt >> Label("out") >> end
        sensor >> dbt["silver"]
    assert buffers(shaped) == ["bronze_silver_buffer", "silver_gold_buffer"]
    assert shaped.get_edge_info("t0", "bronze.upstream_join_id") == {"label": "in"}
    assert shaped.get_edge_info("gold.downstream_join_id", "t2") == {"label": "out"}
    assert_same_dag(plain, shaped)


def test_an_enclosing_group_keeps_its_prefix(plan, folder):
    with new_dag() as plain:
        with TaskGroup(group_id="dbt", default_args={"retries": 4}) as outer:
            chained(folder)
        outer >> tasks("end", 1)
    with new_dag() as shaped:
        with TaskGroup(group_id="dbt", default_args={"retries": 4}) as outer:
            DbtLayers(plan, **common(folder))
        outer >> tasks("end", 1)
    assert buffers(shaped) == ["dbt.bronze_silver_buffer", "dbt.silver_gold_buffer"]
    assert_same_dag(plain, shaped)


def test_lookups(plan, folder):
    with new_dag():
        dbt = DbtLayers(plan, **common(folder))
    assert [group.group_id for group in dbt] == ["bronze", "silver", "gold"]
    assert dbt.tasks_map["model.shop.b1"].task_id == "bronze.b1_run"
    assert dbt.tasks_map["model.shop.b0"].group_id == "bronze.b0"
    assert (len(dbt.roots), len(dbt.leaves)) == (12, 11)
    with pytest.raises(KeyError, match="Did you mean 'silver'"):
        dbt["silvr"]


def test_overrides(plan, folder):
    with new_dag() as dag:
        overrides = {"gold": {"operator_args": {"pool": "big"}, "tooltip": "marts"}}
        dbt = DbtLayers(plan, overrides=overrides, operator_args={"retries": 7}, **common(folder))
        with pytest.raises(UsageError, match="'gld', which is no layer"):
            DbtLayers(plan, overrides={"gld": {}}, **common(folder))
        with pytest.raises(UsageError, match="no group_id"):
            DbtLayers(plan, group_id="dbt", **common(folder))
    gold, bronze = dag.get_task("gold.g1_run"), dag.get_task("bronze.b1_run")
    assert (gold.pool, gold.retries, bronze.pool, bronze.retries) == ("big", 7, "default_pool", 7)
    assert dbt["gold"].tooltip == "marts"


@pytest.mark.parametrize(
    "setting",
    [
        {"test_behavior": constants.TestBehavior.BUILD},
        {"source_rendering_behavior": constants.SourceRenderingBehavior.ALL},
        {"should_detach_multiple_parents_tests": True},
        {"node_converters": {"model": print}},
        {"normalize_task_id": str},
        {"select": ["tag:other"]},
        {"exclude": ["b1"]},
        {"selector": "nightly"},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_render_config_that_would_give_other_tasks_is_refused(plan_of, folder, setting):
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS)
    with new_dag() as dag, pytest.raises(UsageError, match=next(iter(setting))):
        DbtLayers(plan, render_config=RenderConfig(**setting), **common(folder))
    assert not dag.tasks


def test_other_render_options_pass_through_and_the_config_is_not_changed(plan_of, folder):
    config = RenderConfig(emit_datasets=False)
    before = copy.deepcopy(config)
    with new_dag() as dag:
        DbtLayers(plan_of(folder / "manifest.json", *LAYER_FLAGS), render_config=config, **common(folder))
    assert dag.get_task("gold.g1_run").emit_datasets is False
    assert config == before


def test_a_mode_or_option_that_does_not_fit(shaper, plan, folder):
    with new_dag(), pytest.raises(UsageError, match="airflow_async"):
        DbtLayers(plan, execution_config=ExecutionConfig(constants.ExecutionMode.AIRFLOW_ASYNC), **common(folder))
    shaper("shape", *layer_files(folder), "--execution-mode=watcher", "--out", plan)
    given = {"execution_config": ExecutionConfig()} if COSMOS >= (1, 11) else {}
    with new_dag(), pytest.raises(UsageError, match="execution_mode"):
        DbtLayers(plan, **given, **common(folder))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (None, "does not exist"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data.replace(b"b11", b"b12"), "damaged"),
        (lambda data: data.replace(b'plan":2', b'plan":3'), "Upgrade cosmos-shaper"),
        (lambda data: b"{}", "not a cosmos-shaper plan"),
    ],
)
def test_a_bad_plan_is_a_clear_error(plan, folder, damage, message):
    plan.write_bytes(damage(plan.read_bytes())) if damage else plan.unlink()
    with new_dag() as dag, pytest.raises(InputError, match=message):
        DbtLayers(plan, **common(folder))
    assert not dag.tasks


@pytest.mark.parametrize("manifest", [True, False])
def test_changed_dbt_output_warns(plan_of, tmp_path, folder, manifest):
    plan = plan_of(*([folder / "manifest.json"] if manifest else layer_files(folder)))

    def stale():
        with new_dag(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            DbtLayers(plan, **common(folder, manifest=manifest))
        return [str(each.message) for each in caught if "stale" in str(each.message)]

    assert not stale()
    write_project(tmp_path, wide(12, 10, 11, tested=True)[::-1])
    assert not stale()
    write_project(tmp_path, [*wide(12, 10, 11, tested=True), node("gold/new")])
    for _ in ("read", "remembered"):
        (message,) = stale()
        assert ("manifest.json" if manifest else "gold.jsonl") in message


def test_a_plan_in_a_read_only_folder_with_windows_line_endings(plan, folder):
    plan.write_bytes(b"\xef\xbb\xbf" + plan.read_bytes().replace(b"\n", b"\r\n"))
    before = sorted(os.listdir(plan.parent))
    plan.parent.chmod(0o555)
    with new_dag() as dag:
        DbtLayers(plan, **common(folder))
    plan.parent.chmod(0o755)
    assert len(dag.tasks) == 52
    assert sorted(os.listdir(plan.parent)) == before


@pytest.mark.parametrize("name", ["format-1.plan", "format-2.plan"])
def test_a_plan_of_each_released_format_loads_and_slices(worker, name):
    def load():
        with new_dag() as dag:
            dbt = DbtLayers(ROOT / "tests" / "fixtures" / name, slice_workers=True, **common(SAMPLES / "shop"))
        dag.validate()
        return dag, dbt

    dag, dbt = load()
    tasks = 15 if COSMOS >= (1, 12) else 17  # before that, each parent of a detached test kept a test task
    assert (len(dag.tasks), len(list(dbt["late"]))) == (tasks, 1)
    assert dag.get_task("silver.big_orders_run").task_group.group_id.startswith("silver.silver_")
    worker("bronze.orders.test")
    sliced, _ = load()
    assert sorted(sliced.task_dict) == ["bronze.orders.run", "bronze.orders.test"]
    assert arguments_of(sliced.get_task("bronze.orders.test")) == arguments_of(dag.get_task("bronze.orders.test"))
    round_trip(dag)


def test_two_processes_load_one_plan_at_once(plan, folder):
    script = f"""
from pathlib import Path
from cosmos_shaper import DbtLayers
from tests.support.dags import common, new_dag
for _ in range(10):
    with new_dag() as dag:
        DbtLayers({str(plan)!r}, **common(Path({str(folder)!r})))
    assert len(dag.tasks) == 52
"""
    processes = [subprocess.Popen([sys.executable, "-W", "error:The plan", "-c", script], cwd=ROOT) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]


@pytest.mark.parametrize("shape", ["deep", "wide", "layers"])
def test_extreme_graphs_load(plan_of, tmp_path, shape):
    """A tenth of the planner's extremes, which is still far past Python's limit on recursion."""
    nodes = {
        "deep": [node(f"l0/m{n}", f"m{n - 1}") for n in range(2000)],
        "wide": [*(node(f"l0/m{n}") for n in range(1000)), node("l0/all", *(f"m{n}" for n in range(1000)))],
        "layers": [node(f"l{n}/m{n}", f"m{n - 1}") for n in range(500)],
    }[shape]
    folder = write_project(tmp_path, nodes)
    layers = (f"--layer=l{n}=tag:l{n}" for n in range(500 if shape == "layers" else 1))
    with new_dag() as dag:
        DbtLayers(plan_of(folder / "manifest.json", *layers, "--max-group-size=300"), **common(folder))
    dag.validate()
    assert (len(dag.tasks), edge_count(dag)) == (len(nodes), len(nodes) - 1)


def test_a_task_in_a_group_before_a_label_stands_for_its_group(plan, folder):
    with new_dag() as dag:
        plain_group("ingest", 2).children["ingest.t0"] >> Label("loaded") >> DbtLayers(plan, **common(folder))
    assert dag.get_task("bronze.b1_run").upstream_task_ids == {"ingest.t0", "ingest.t1"}
