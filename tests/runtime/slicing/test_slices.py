"""A worker's slice against the full DAG, task by task."""

import os
from functools import partial

import cosmos
import pytest
from cosmos.constants import DbtResourceType

from cosmos_shaper import DbtDag, DbtLayers, DbtTaskGroup
from cosmos_shaper.model.naming import name_in
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from tests.support.dags import (
    AIRFLOW,
    EmptyOperator,
    Label,
    arguments_of,
    assert_same_dag,
    chained,
    common,
    flags_for,
    layer_arguments,
    load_file,
    new_dag,
    plain_group,
    sort_excludes,
    tasks,
)
from tests.support.options import DETACH, OPTIONS, has_watcher, new_cosmos
from tests.support.projects import LAYER_FLAGS, LAYERS, check, layer_files, node, random_nodes, wide, write_project

if IS_AIRFLOW_2:
    from airflow.decorators import task_group
else:
    from airflow.sdk import task_group

SLICED = {"slice_workers": True}


def assert_slices_match(worker, build, every=1):
    full = build()
    sort_excludes(full)
    ids = [key for key in sorted(full.task_dict) if name_in(key)]
    assert ids
    for task_id in ids[::every]:
        worker(task_id)
        sliced = build()
        sliced.validate()
        sort_excludes(sliced)
        assert arguments_of(sliced.get_task(task_id)) == arguments_of(full.get_task(task_id))
        others = {key for key in sliced.task_dict if name_in(key) != name_in(task_id)}
        assert task_id.endswith("shop_test") or all("_watcher" in key or key.endswith("shop_test") for key in others)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("way", ["plan", "manifest plan", "drop-in"])
def test_a_slice_has_the_full_dag_s_operator(plan_of, worker, tmp_path, options, way):
    folder = write_project(tmp_path, random_nodes(9, size=18))
    inputs = layer_files(folder) if way == "plan" else [folder / "manifest.json", *LAYER_FLAGS]
    plan = plan_of(*inputs, *flags_for(options))

    def build():
        with new_dag(default_args={"retries": 3}) as dag:
            if way == "drop-in":
                chained(folder, DbtTaskGroup, extra=SLICED, manifest=True, **options)
            else:
                DbtLayers(plan, **SLICED, **common(folder, manifest=way != "plan"))
        return dag

    assert_slices_match(worker, build, every=1 if way == "plan" else 3)


@pytest.mark.parametrize("mode", ["local", pytest.param("watcher", marks=has_watcher)])
def test_a_dbt_dag(worker, tmp_path, mode):
    folder = write_project(tmp_path, random_nodes(10, size=24))
    arguments = layer_arguments(folder, "silver", manifest=True, execution_mode=mode)
    assert_slices_match(worker, lambda: new_dag("d", DbtDag, **SLICED, **arguments))


@has_watcher
def test_watcher_groups_can_be_completed_after_their_first_node(worker, tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2))
    sizes = []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            list(chained(folder, DbtTaskGroup, extra=SLICED, execution_mode="watcher")[0].tasks_map)
        sizes.append((sorted(dag.task_dict), dag.get_task("silver.s1_run").producer_task_id))
    assert sizes[1] == sizes[0]


@new_cosmos
def test_a_name_that_no_node_has_leaves_a_watcher_group_sliced(worker, tmp_path):
    folder = write_project(tmp_path, wide(6, 2, 2))
    arguments = layer_arguments(folder, "bronze", execution_mode="watcher") | {"prefix_group_id": False, **SLICED}
    sizes = []
    for name in ("notify", "b2_run"):
        worker("b1_run")
        with new_dag() as dag:
            DbtTaskGroup("bronze", **arguments)
            TaskGroup(group_id=name, add_suffix_on_collision=True)
        dag.validate()
        sizes.append(sum(task_id.endswith("_run") for task_id in dag.task_dict))
    assert sizes == [1, 6]


@new_cosmos
def test_a_look_up_that_finds_nothing_changes_no_watcher_task(worker, tmp_path):
    folder = write_project(tmp_path, [*wide(2, 2), check("bronze/agree", "b0", "b1")])
    arguments = layer_arguments(folder, "bronze", manifest=True, execution_mode="watcher", **DETACH)
    found = []
    for task_id in (None, "bronze.agree_test"):
        worker(task_id)
        with new_dag() as dag:
            bronze = DbtTaskGroup("bronze", **arguments, **SLICED)
            dag.get_task("bronze.dbt_producer_watcher").depends_on_past = True
            assert bronze.tasks_map.get("model.shop.s1") is None
        dag.validate()
        found.append(dag.get_task("bronze.agree_test").wait_for_downstream)
    assert found[1] == found[0]


def test_default_args_that_hold_a_dag_without_a_task_yet(worker, tmp_path):
    folder = write_project(tmp_path, wide(2, 2, 2))
    worker("gold.g1_run")
    with new_dag() as dag:
        default_args = {"on_failure_callback": partial(print, dag)}
        chained(folder, DbtTaskGroup, extra={**SLICED, "default_args": default_args})
    assert len(dag.tasks) == 6


def test_a_late_build_keeps_what_the_file_changed_in_a_node_s_arguments(worker, tmp_path):
    meta = {"cosmos": {"operator_kwargs": {"dbt_cmd_global_flags": ["--debug"]}}}
    write_project(tmp_path, [node("bronze/orders", meta=meta), node("bronze/stock")])
    source = """
from pathlib import Path
from cosmos_shaper import DbtTaskGroup
from tests.support.dags import layer_arguments, new_dag

with new_dag(auto_register=False) as dag:  # of airflow
    bronze = DbtTaskGroup("bronze", **layer_arguments(Path(__file__).with_name("shop"), "bronze"), slice_workers=True)
    if "model.shop.orders" in bronze.dbt_graph.filtered_nodes:
        dag.get_task("bronze.orders_run").dbt_cmd_global_flags.append("--warn-error")
"""
    worker("bronze.orders_run")
    dag = load_file(tmp_path, source)
    assert len(dag.task_dict) == 1
    task = dag.get_task("bronze.orders_run")
    dag.user_defined_macros = {"count": lambda: len(dag.task_ids)}
    assert task.render_template("{{ count() }}", {}) == "2"
    assert task.dbt_cmd_global_flags == ["--debug", "--warn-error"]


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path, wide(10, 10, 10, tested=True))


@pytest.fixture(params=["plan", "drop-in"])
def layers(request, plan_of, folder):
    """Makes the three chained groups in the current DAG."""
    plan = plan_of(*layer_files(folder))

    def make(**options):
        if request.param == "plan":
            return list(DbtLayers(plan, **SLICED, **common(folder), **options))
        return chained(folder, DbtTaskGroup, extra={**SLICED, **options})

    return make


def wired_by_hand(layers):
    with new_dag() as dag:
        start, sensor = tasks("t", 2)
        with TaskGroup(group_id="dbt") as outer:
            bronze, silver, gold = layers()
        plain_group("ingestion", 10) >> bronze
        start >> Label("go") >> bronze
        sensor >> silver.tasks_map["model.shop.s1"]
        sensor >> dag.get_task("dbt.gold.g3_run")
        sensor >> gold.get_child_by_label("g0")
        silver.tasks_map["model.shop.s3"].retries = 9
        assert "model.shop.absent" not in gold.tasks_map
        assert len(bronze.dbt_graph.filtered_nodes) == 15
        outer >> EmptyOperator(task_id="smoke_test")
    dag.validate()
    return dag


def test_the_file_s_own_wiring_works(worker, layers):
    worker("dbt.silver.s3_run")
    dag = wired_by_hand(layers)
    built = {key.removeprefix("dbt.") for key in dag.task_dict if key.startswith("dbt.")}
    assert built == {"silver.s1_run", "silver.s3_run", "gold.g3_run", "gold.g0.run", "gold.g0.test"}
    assert dag.get_task("dbt.silver.s3_run").retries == 9
    assert type(dag.task_dict) is dict


@pytest.mark.parametrize("task_id", ["t0", "smoke_test", "dbt.silver.unknown_run", "dbt.bronze_silver_buffer"])
def test_any_other_task_gets_the_full_dag(worker, layers, task_id):
    full = wired_by_hand(layers)
    worker(task_id)
    dag = wired_by_hand(layers)
    assert_same_dag(full, dag)
    assert not getattr(dag, "partial", False)


def test_a_task_that_is_not_found_by_the_end_of_the_file(worker, layers):
    with new_dag() as full:
        tasks("in", 10) >> layers()[0]
    worker("gold.absent_run")
    with new_dag() as dag:
        tasks("in", 10) >> layers()[0]
    assert_same_dag(full, dag)


def test_a_loop_over_a_task_map_builds_everything(worker, layers):
    with new_dag() as full:
        layers()
    worker("silver.s0.test")
    with new_dag() as dag:
        gold = layers()[2]
        with TaskGroup(group_id="elsewhere"):
            assert len(list(gold.tasks_map.values())) == 10
    assert set(dag.task_dict) == set(full.task_dict)
    assert dag.get_task("gold.g1_run").upstream_task_ids == {"silver_gold_buffer"}


def test_an_enclosing_group_that_the_slice_leaves_empty_makes_no_cycle(worker, folder):
    worker("first.bronze.b1_run")
    with new_dag() as dag:
        outers = [TaskGroup(group_id=name) for name in ("first", "second")]
        for outer in outers:
            with outer:
                chained(folder, DbtTaskGroup, extra=SLICED)
        outers[1] >> EmptyOperator(task_id="end")
    dag.validate()
    assert sorted(dag.task_dict) == ["end", "first.bronze.b1_run"]
    assert "end" not in dag.get_task("end").upstream_task_ids


@pytest.mark.parametrize(
    "variables",
    [
        {"AIRFLOW__COSMOS_SHAPER__SLICE_WORKERS": "False"},
        {"_AIRFLOW_PARSING_CONTEXT_DAG_ID": "another"},
        {"_AIRFLOW_PARSING_CONTEXT_TASK_ID": ""},
        {"AIRFLOW_CTX_TASK_ID": "silver.s1_run"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_a_parse_that_must_not_be_sliced(worker, layers, variables):
    worker("silver.s1_run")
    os.environ.update(variables)
    with new_dag() as dag:
        layers()
    assert len(dag.tasks) == 47


def test_slicing_is_asked_for_by_name(worker, folder):
    worker("silver.s1_run")
    with new_dag() as dag:
        chained(folder, DbtTaskGroup)
    assert len(dag.tasks) == 47


def test_unsafe_settings_build_in_full(worker, folder):
    worker("silver.s1_run")
    with new_dag() as converted:
        chained(folder, DbtTaskGroup, extra=SLICED, node_converters={DbtResourceType.SEED: print})
    with new_dag() as excluding:
        chained(folder, DbtTaskGroup, extra={**SLICED, "operator_args": {"exclude": ["x"]}}, **DETACH)
    assert (len(converted.tasks), len(excluding.tasks)) == (47, 47)


@new_cosmos
@pytest.mark.parametrize(
    "option", [{"normalize_task_id": lambda node: f"{node.name}_run"}, {"group_nodes_by_folder": True}], ids=min
)
def test_settings_that_change_ids_build_in_full(worker, folder, option):
    def build():
        with new_dag() as dag:
            DbtTaskGroup(group_id="dbt", **SLICED, **layer_arguments(folder, "silver", **option))
        return dag

    full = sorted(build().task_dict)
    worker(next(task_id for task_id in full if task_id.endswith("s1_run")))
    assert sorted(build().task_dict) == full


def test_a_mapped_group_builds_in_full(worker, folder):
    @task_group
    def per_region(region):
        chained(folder, DbtTaskGroup, extra=SLICED)

    built = []
    for task_id in (None, "per_region.silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            per_region.expand(region=["eu", "us"])
        dag.validate()
        built.append({task.task_id: task.upstream_task_ids for task in dag.tasks})
    assert built[1] == built[0]
    assert len(built[1]) == 45


@pytest.mark.skipif(not (2, 7) <= AIRFLOW < (3, 0), reason="only there does the worker stop the other tasks")
def test_fail_stop_builds_in_full(worker, layers):
    worker("silver.s1_run")
    with new_dag(fail_stop=True) as dag:
        layers()
    assert len(dag.tasks) == 47


@new_cosmos
def test_the_watcher_s_producer_sees_the_whole_project(plan_of, worker, folder):
    plan = plan_of(folder / "manifest.json", *LAYER_FLAGS, "--execution-mode=watcher")
    worker("bronze.dbt_producer_watcher")
    with new_dag():
        dbt = DbtLayers(plan, **SLICED, **common(folder, manifest=True))
    assert (len(dbt["bronze"].dbt_graph.filtered_nodes), len(dbt["bronze"].dbt_graph.nodes)) == (15, 45)


def test_a_config_that_a_loop_changes_between_groups(worker, folder):
    worker("gold.g1_run")
    config = cosmos.RenderConfig()
    with new_dag():
        groups = []
        for name in LAYERS:
            config.select = [f"tag:{name}"]
            groups.append(DbtTaskGroup(name, render_config=config, **SLICED, **common(folder, manifest=True)))
        assert groups[0].tasks_map["model.shop.b1"].task_id == "bronze.b1_run"


@pytest.mark.skipif(not IS_AIRFLOW_2, reason="an Airflow 3 worker writes none of this")
def test_an_airflow_2_worker_keeps_its_conclusions_to_itself(worker, layers):
    from airflow.configuration import conf
    from airflow.models.taskinstance import TaskInstance

    with new_dag() as full:
        layers()
    instance = TaskInstance(full.get_task("bronze.b1_run"), run_id="run")
    worker("bronze.b1_run")
    with new_dag() as dag:
        tasks("start", 1) >> layers()[0].tasks_map["model.shop.b1"]
    dag.validate()
    instance.refresh_from_task(dag.get_task("bronze.b1_run"))
    assert instance.priority_weight == 31
    assert dag.partial
    assert not conf.getboolean("scheduler", "schedule_after_task_execution")
    assert not dag.get_task("bronze.b1_run").upstream_task_ids
    assert not dag.get_task("start0").downstream_task_ids
    instance.refresh_from_task(full.get_task("gold.g1_run"))
    assert instance.priority_weight == 1


QUESTIONS = {
    "roots": lambda dag, silver: [task.task_id for task in silver.roots],
    "leaves": lambda dag, silver: [task.task_id for task in silver.get_leaves()],
    "the DAG's roots": lambda dag, silver: [task.task_id for task in dag.roots],
    "a buffer": lambda dag, silver: dag.get_task("bronze_silver_buffer").downstream_task_ids,
    "groups": lambda dag, silver: dag.task_group.get_task_group_dict().keys() - {None},
    "a copy": lambda dag, silver: silver.tasks_map.copy(),
    "a union": lambda dag, silver: {} | silver.tasks_map | silver.tasks_map,
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_that_a_slice_would_answer_wrongly_builds_everything(worker, layers, question):
    answers = []
    for task_id in (None, "silver.s1_run"):
        worker(task_id)
        with new_dag() as dag:
            answers.append(sorted(QUESTIONS[question](dag, layers()[1])))
    assert answers[1] == answers[0]


def test_a_task_map_answers_as_a_dictionary_does(worker, layers):
    worker("silver.s1_run")
    with new_dag() as dag:
        tasks_map = layers()[2].tasks_map
        assert tasks_map.get("model.shop.g1").task_id == "gold.g1_run"
        assert tasks_map.get("model.shop.absent", "default") == "default"
        assert 7 not in tasks_map
        assert dag.has_task("gold.g3_run")
        with pytest.raises(KeyError):
            tasks_map["model.shop.absent"]
    dag.validate()
    assert len(dag.tasks) == 3


def test_a_file_that_asks_for_very_many_nodes_gets_the_full_dag(worker, tmp_path):
    folder = write_project(tmp_path, wide(1, 110, 1))
    worker("silver.s0_run")
    with new_dag() as dag:
        silver = chained(folder, DbtTaskGroup, extra=SLICED)[1]
        found = [silver.tasks_map[f"model.shop.s{number}"].task_id for number in range(110)]
    assert found == [f"silver.s{number}_run" for number in range(110)]
    assert len(dag.get_task("gold.g0_run").upstream_task_ids) == 110


@pytest.mark.parametrize("is_made_first", [True, False])
def test_the_file_s_own_task_with_an_id_like_cosmos_s_gets_the_full_dag(worker, layers, is_made_first):
    worker("load_run")
    with new_dag() as dag:
        if is_made_first:
            EmptyOperator(task_id="load_run") >> layers()[0]
        else:
            layers()[0] << EmptyOperator(task_id="load_run")
    dag.validate()
    assert (len(dag.tasks), len(dag.get_task("load_run").downstream_task_ids)) == (48, 10)


def test_a_loop_over_an_enclosing_group_before_the_task_is_found(worker, layers):
    found = []
    for task_id in (None, "later.s1_run"):
        worker(task_id)
        with new_dag(), TaskGroup(group_id="dbt") as outer:
            layers()
            found.append(sorted(task.task_id for task in outer))
    assert found[1] == found[0]


def test_a_loop_over_a_group_after_the_task_is_found_builds_everything(worker, layers):
    worker("silver.s1_run")
    with new_dag() as dag:
        for task in layers()[1]:
            task.retries = 9
    dag.validate()
    assert (len(dag.tasks), sum(task.retries == 9 for task in dag.tasks)) == (47, 15)


def test_a_group_that_is_made_after_the_slice_was_given_up(worker, folder):
    worker("silver.s1_run")
    with new_dag() as dag:
        (bronze,) = chained(folder, DbtTaskGroup, layers=["bronze"], extra=SLICED)
        assert len(bronze.tasks_map) == 10
        bronze >> chained(folder, DbtTaskGroup, layers=["silver"], extra=SLICED)[0]
    dag.validate()
    assert len(dag.tasks) == 31


@pytest.mark.parametrize("test_behavior", ["after_each", "after_all"])
def test_a_slice_that_is_given_up_gets_cosmos_s_edges_inside_its_groups(worker, tmp_path, test_behavior):
    folder = write_project(tmp_path, random_nodes(9, size=18))

    def build():
        with new_dag() as dag:
            chained(folder, DbtTaskGroup, extra=SLICED, test_behavior=test_behavior)
        return dag

    full = build()
    worker("silver.absent_run")
    assert_same_dag(full, build())


def test_a_graph_that_the_file_has_read_stays_whole(worker, layers):
    worker("silver.s1_run")
    with new_dag():
        bronze = layers()[0]
        graph = bronze.dbt_graph
        assert bronze.tasks_map["model.shop.b1"].task_id == "bronze.b1_run"
        assert len(graph.filtered_nodes) == 15


def test_either_an_exclude_list_or_detached_tests_alone_can_be_sliced(worker, folder):
    worker("silver.s1_run")
    with new_dag() as excluding:
        chained(folder, DbtTaskGroup, extra={**SLICED, "operator_args": {"exclude": ["x"]}})
    with new_dag() as detaching:
        chained(folder, DbtTaskGroup, extra=SLICED, **DETACH)
    excluding.validate()
    detaching.validate()
    assert list(excluding.task_dict) == list(detaching.task_dict) == ["silver.s1_run"]
