"""Plans of linked DAGs, as real Airflow and Cosmos load them."""

from datetime import timedelta
from importlib import import_module

import pendulum
import pytest
from airflow import settings

from cosmos_shaper import DbtLayers, planned_dags
from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, TaskGroup
from tests.support import dags
from tests.support.dags import COSMOS, common, edge_count, flags_for, new_dag
from tests.support.linked import BY_FOLDER, HOURLY, NIGHTLY, write_config
from tests.support.linked_dags import START, load_dags, sensors_of, waits
from tests.support.options import DETACH, OPTIONS, new_cosmos
from tests.support.projects import LAYER_FLAGS, check, layer_files, node, random_nodes, write_project

WITHOUT_WATCHER = [options for options in OPTIONS if "watcher" not in str(options)]
PASSES = [[], ["--fix-order"], ["--wiring=lineage"], ["--max-group-size=3"], ["--fix-order", "--max-group-size=2"]]
SHOP = [
    node("bronze/fast/orders"),
    check("bronze/fast/has_id", "orders"),
    node("bronze/stock"),
    node("silver/revenue", "orders"),
    node("silver/shelves", "stock"),
    node("gold/report", "revenue"),
]


def tasks_of(made):
    return [task.task_id for task in (made if isinstance(made, TaskGroup) else [made])]


def is_built(key):
    return key.startswith(("model.", "seed.", "snapshot.", "source."))


@pytest.fixture
def shop(plan_of, tmp_path):
    folder = write_project(tmp_path, SHOP)

    def plan(*specs, flags=()):
        write_config(tmp_path, *(specs or (HOURLY, NIGHTLY)))
        return plan_of(folder / "manifest.json", *LAYER_FLAGS, *flags), folder

    return plan


@pytest.mark.parametrize("number", range(len(WITHOUT_WATCHER)))
@pytest.mark.parametrize("batches", [[], ["--batch-size=3", "--alone=fqn:*1"]], ids=["tasks", "batches"])
def test_the_dags_are_the_predicted_ones_and_do_the_one_dag_s_work(plan_of, tmp_path, number, batches):
    options = WITHOUT_WATCHER[number]
    if not isinstance(options, dict):
        if COSMOS < (1, 15):
            pytest.skip("an option of Cosmos 1.15")
        options = options.values[0]
    nodes = random_nodes(number, size=45, backward=0.1)
    folder = write_project(tmp_path, nodes)
    flags = [folder / "manifest.json", *LAYER_FLAGS, *flags_for(options), *PASSES[number % len(PASSES)]]
    with new_dag() as old:
        old_dbt = DbtLayers(plan_of(*flags, name="old.plan"), **common(folder, manifest=True))
    write_config(tmp_path, *BY_FOLDER)
    built = load_dags(plan_of(*flags, *batches), folder)

    dags.round_trip(old)  # which leaves a mark on each task
    predicted = {dag["id"]: dag for dag in plan_of.report["dags"]}
    for name, (dag, _) in built.items():
        assert (len(dag.tasks), edge_count(dag)) == (predicted[name]["tasks"], predicted[name]["edges"])
        assert sorted({sensor.external_dag_id for sensor in sensors_of(dag)}) == predicted[name]["waits_for"]
        assert dags.parents(dags.round_trip(dag)) == dags.parents(dag)
    home = {key: name for name, (_, dbt) in built.items() for key in dbt.tasks_map if is_built(key)}
    assert home == {key: name for name, dag in predicted.items() for key in dag["nodes"]}
    assert home.keys() == {key for key in old_dbt.tasks_map if is_built(key)}

    was_after, waits_of = dags.ancestors(old), waits(built)
    no_wait = {dag["id"]: dag.get("no_wait", ()) for dag in BY_FOLDER}
    builds = {each["unique_id"] for each in nodes if each["config"]["materialized"] == "table"}
    for listed in (listed for listed in nodes if listed["unique_id"] in builds & home.keys()):
        key = listed["unique_id"]
        for parent in builds & home.keys() & set(listed["depends_on"]["nodes"]):
            had_waited = tasks_of(old_dbt.tasks_map[parent])[-1] in was_after[tasks_of(old_dbt.tasks_map[key])[0]]
            if had_waited and home[parent] not in no_wait[home[key]]:
                first, second = (tasks_of(built[home[one]][1].tasks_map[one]) for one in (parent, key))
                is_together = (home[parent], first) == (home[key], second)
                assert is_together or (home[parent], first[-1]) in waits_of(home[key], second[0])
    if not batches and options.get("test_behavior") != "after_all":
        ours = [task for dag, _ in built.values() for task in dag.tasks if task not in sensors_of(dag)]
        ours = sorted((task for task in ours if "buffer" not in task.task_id), key=lambda task: task.task_id)
        assert [task.task_id for task in ours] == sorted(key for key in old.task_dict if "buffer" not in key)
        dags.sort_excludes(old, *(dag for dag, _ in built.values()))
        for task in ours:
            described = repr(dags.arguments_of(task)).replace(f"{task.dag_id}__", "d__")
            assert described == repr(dags.arguments_of(old.get_task(task.task_id)))


@pytest.mark.parametrize(
    ("options", "flags", "is_manifest"),
    [({}, [], True), (DETACH, ["--fix-order"], False), ({"test_behavior": "after_all"}, ["--batch-size=3"], True)],
    ids=str,
)
def test_a_worker_builds_one_dag_and_has_the_full_dag_s_operator(
    plan_of, worker, tmp_path, options, flags, is_manifest
):
    folder = write_project(tmp_path, random_nodes(3, size=24, backward=0))
    write_config(tmp_path, *BY_FOLDER)
    inputs = [folder / "manifest.json", *LAYER_FLAGS] if is_manifest else layer_files(folder)
    if not is_manifest:
        write_config(tmp_path, {**HOURLY, "select": ["tag:bronze"]}, NIGHTLY)
    plan = plan_of(*inputs, *flags_for(options), *flags)
    arguments = {"slice_workers": True, **common(folder, manifest=is_manifest)}
    full = load_dags(plan, folder, **arguments)
    assert any(sensors_of(dag) for dag, _ in full.values())
    for name, (dag, _) in full.items():
        for task in (task for task in dag.tasks if "buffer" not in task.task_id):
            worker(task.task_id, name)
            ((sliced, _),) = load_dags(plan, folder, **arguments).values()
            assert dags.arguments_of(sliced.get_task(task.task_id)) == dags.arguments_of(task)
            assert len(sliced.task_dict) <= 2 or task.task_id.endswith("_test")


@pytest.mark.parametrize(("name", "task_id"), [("wait_for_hourly", "wait_for_hourly__1"), ("wait_for_s3",) * 2])
def test_a_worker_numbers_a_task_that_has_a_sensor_s_id(shop, worker, name, task_id):
    plan, folder = shop(flags=["--wiring=lineage"])
    decorators = import_module("airflow.decorators" if IS_AIRFLOW_2 else "airflow.sdk")
    worker("gold.report_run", "nightly")
    with DAG("nightly", schedule=NIGHTLY["schedule"], start_date=START) as dag:
        DbtLayers(plan, slice_workers=True, **common(folder))
        made = decorators.task(task_id=name)(lambda: None)().operator
    dag.validate()
    assert made.task_id == task_id
    assert (len(dag.tasks) == 2) == (name == task_id)


def test_only_what_needs_the_other_dag_waits(shop):
    built = load_dags(*shop(flags=["--wiring=lineage"]))
    nightly, dbt = built["nightly"]
    (sensor,) = sensors_of(nightly)
    assert (sensor.task_id, sensor.external_dag_id) == ("wait_for_hourly", "hourly")
    assert sensor.external_task_ids == ["bronze.orders.run", "bronze.orders.test"]
    assert (sensor.mode, sensor.deferrable, sensor.poke_interval, sensor.retries) == ("reschedule", False, 30, 2)
    assert sensor.get_flat_relative_ids(upstream=False) == {"silver.revenue_run", "gold.report_run"}
    assert [group.group_id for group in built["hourly"][1]] == ["bronze"]
    with pytest.raises(KeyError, match="The DAG 'hourly' has no task of a layer 'gold'"):
        built["hourly"][1]["gold"]
    assert sensor in dbt.roots


def test_a_sensor_takes_the_file_s_arguments_but_for_those_that_would_block_it(shop):
    defaults = {"retries": 5, "queue": "dbt", "mode": "poke", "depends_on_past": True, "timeout": 60}
    plan, folder = shop()
    built = load_dags(
        plan, folder, default_args={**defaults, "soft_fail": True}, wait_args={"timeout": 99}, overrides={"gold": {}}
    )
    (sensor,) = sensors_of(built["nightly"][0])
    found = {name: getattr(sensor, name) for name in defaults}
    assert found == {"retries": 5, "queue": "dbt", "mode": "reschedule", "depends_on_past": False, "timeout": 99}
    assert not sensor.soft_fail
    with pytest.raises(UsageError, match="wait_args cannot have 'execution_delta'"):
        load_dags(plan, folder, wait_args={"execution_delta": timedelta(1)})


def test_a_prefix_and_an_enclosing_group_reach_the_sensors(shop):
    plan, folder = shop()
    assert sensors_of(load_dags(plan, folder, "dev_")["dev_nightly"][0])[0].external_dag_id == "dev_hourly"
    with DAG("qa_nightly", schedule="0 3 * * *", start_date=START) as dag, TaskGroup("dbt"):
        DbtLayers(plan, dag_id_prefix="qa_", **common(folder))
    sensor = dag.get_task("dbt.wait_for_hourly")
    assert (sensor.external_dag_id, sensor.external_task_ids[0]) == ("qa_hourly", "dbt.bronze.orders.run")


def test_the_plain_path_gives_the_same_dags(shop, monkeypatch):
    plan, folder = shop()
    tuned = load_dags(plan, folder)
    monkeypatch.setenv("AIRFLOW__COSMOS_SHAPER__TUNING", "False")
    for name, (dag, _) in load_dags(plan, folder).items():
        dags.assert_same_dag(dag, tuned[name][0])


@pytest.mark.parametrize(
    ("dag_id", "schedule", "words"),
    [
        ("nightlie", "0 3 * * *", "has no DAG 'nightlie'. It has hourly, nightly. Did you mean"),
        ("prod_nightly", "0 3 * * *", "pass dag_id_prefix="),
        ("nightly", "0 4 * * *", r"has the schedule '0 4 \* \* \*', but the plan .* has '0 3 \* \* \*'"),
        ("nightly", None, "has the schedule None"),
        ("hourly", timedelta(hours=1), "has the schedule 'Delta"),
    ],
)
def test_a_dag_that_is_not_the_plan_s_is_refused(shop, dag_id, schedule, words):
    plan, folder = shop()
    with pytest.raises(UsageError, match=words), DAG(dag_id, schedule=schedule, start_date=START):
        DbtLayers(plan, **common(folder))


def test_a_preset_is_its_cron_and_a_dag_may_have_no_schedule(shop):
    plan, folder = shop(HOURLY, {"id": "nightly"})
    assert [tuple(planned) for planned in planned_dags(plan)] == [
        ("hourly", "0 * * * *", None),
        ("nightly", None, None),
    ]
    for dag_id, schedule in (("hourly", "@hourly"), ("nightly", None)):
        dag = DAG(dag_id, schedule=schedule, start_date=START)
        DbtLayers(plan, dag=dag, **common(folder))
        assert dag.tasks


def test_time_zones_are_shared_or_stated(shop):
    berlin = pendulum.datetime(2025, 1, 1, tz="Europe/Berlin")
    plan, folder = shop()
    assert sensors_of(load_dags(plan, folder, start_date=berlin)["nightly"][0])[0].external_timezone == "Europe/Berlin"

    def in_two_zones(plan):
        with DAG("hourly", schedule="@hourly", start_date=berlin) as hourly:
            DbtLayers(plan, **common(folder))
        with DAG("nightly", schedule="0 3 * * *", start_date=START) as nightly:
            DbtLayers(plan, **common(folder))
        return hourly, nightly

    with pytest.raises(UsageError, match="Give 'hourly' timezone = \"Europe/Berlin\""):
        in_two_zones(plan)
    plan, _ = shop({**HOURLY, "timezone": "Europe/Berlin"}, NIGHTLY)
    assert sensors_of(in_two_zones(plan)[1])[0].external_timezone == "Europe/Berlin"
    with pytest.raises(UsageError, match=r"runs in the time zone UTC, but the plan .* has Europe/Berlin"):
        load_dags(plan, folder)


def test_a_plan_of_one_dag_names_none(plan_of, tmp_path):
    with pytest.raises(UsageError, match="names no DAGs"):
        planned_dags(plan_of(write_project(tmp_path, SHOP) / "manifest.json"))


BY_LAYER = {"id": "hourly", "schedule": "@hourly", "select": ["path:models/bronze"]}


@new_cosmos
@pytest.mark.parametrize("is_an_older_plan", [False, True])
def test_watcher_s_producer_waits_for_what_its_layer_reads(shop, plan_of, tmp_path, monkeypatch, is_an_older_plan):
    write_project(tmp_path, [*SHOP, node("silver/calendar")])
    with monkeypatch.context() as patch:
        if is_an_older_plan:
            patch.setattr("cosmos_shaper.predict.sensors.with_waiting_producers", lambda shape: shape)
        plan, folder = shop(BY_LAYER, NIGHTLY, flags=["--execution-mode=watcher"])
    dag, _ = load_dags(plan, folder)["nightly"]
    sensors = {sensor.task_id for sensor in sensors_of(dag)}
    for task_id in ("silver.dbt_producer_watcher", "silver.calendar_run", "silver.shelves_run"):
        assert dag.get_task(task_id).upstream_task_ids == sensors != set()
    dags.round_trip(dag)
    if not is_an_older_plan:
        assert edge_count(dag) == plan_of.report["dags"][1]["edges"]


@new_cosmos
@pytest.mark.parametrize("seed", range(6))
def test_watcher_s_producers_wait_for_all_that_they_read(plan_of, tmp_path, seed):
    nodes = random_nodes(seed, size=30, backward=0)
    folder = write_project(tmp_path, nodes)
    write_config(tmp_path, BY_LAYER, NIGHTLY)
    flags = ["--execution-mode=watcher", *(["--test-behavior=after_all"] if seed % 2 else [])]
    built = load_dags(plan_of(folder / "manifest.json", *LAYER_FLAGS, *flags), folder)
    (_, hourly), (nightly_dag, nightly) = built.values()
    assert edge_count(nightly_dag) == plan_of.report["dags"][1]["edges"]
    tables = {each["unique_id"]: each for each in nodes if each["config"]["materialized"] == "table"}
    crossing = [
        (parent, listed["fqn"][1])
        for key, listed in tables.items()
        for parent in listed["depends_on"]["nodes"]
        if key in nightly.tasks_map and parent in tables and parent in hourly.tasks_map
    ]
    assert crossing
    waits_of = waits(built)
    for parent, layer in crossing:
        read = "hourly", tasks_of(hourly.tasks_map[parent])[-1]
        assert all(read in waits_of("nightly", task.task_id) for task in nightly[layer])


@new_cosmos
@pytest.mark.parametrize(
    ("first", "flags", "advice"),
    [(HOURLY, {}, "Split the layer as the DAGs"), (BY_LAYER, DETACH, "shop.agree.0123456789 also reads nightly")],
)
def test_a_watcher_layer_in_two_dags_is_refused(shaper, tmp_path, first, flags, advice):
    folder = write_project(tmp_path, [*SHOP, check("bronze/agree", "stock", "revenue")])
    write_config(tmp_path, first, NIGHTLY)
    run = shaper("analyze", folder / "manifest.json", *LAYER_FLAGS, *flags_for({"execution_mode": "watcher", **flags}))
    assert run.code == 2
    assert advice in " ".join(run.err.split())


@pytest.mark.parametrize(
    ("given", "flags"),
    [({"as_dbt_dag": True}, []), ({"overrides": {"bronze": {"prefix_group_id": False}}}, ["--batch-size=2"])],
)
def test_a_sensor_waits_for_the_ids_of_a_layer_without_a_prefix(shop, given, flags):
    built = load_dags(*shop(BY_LAYER, NIGHTLY, flags=flags), **given)
    awaited = {task_id for sensor in sensors_of(built["nightly"][0]) for task_id in sensor.external_task_ids}
    assert awaited == set(built["hourly"][0].task_ids)


def behind_a_task(plan, folder, **arguments):
    with DAG("nightly", schedule=NIGHTLY["schedule"], start_date=START) as dag:
        load = dags.PythonOperator(task_id="load", python_callable=print)
        load >> DbtLayers(plan, **arguments, **common(folder, manifest=True))
    return dag


@pytest.mark.parametrize("argument", ["operator_args", "default_args"])
def test_a_sensor_has_the_rule_of_all_the_layers(shop, argument, recwarn):
    dag = behind_a_task(*shop(), **{argument: {"trigger_rule": "none_failed"}})
    dag.resolve_template_files()
    assert {sensor.trigger_rule for sensor in sensors_of(dag)} == {"none_failed"}
    assert not [found for found in recwarn if "without waiting" in str(found.message)]


def test_a_reader_that_may_start_without_its_sensor_gets_a_warning(shop):
    dag = behind_a_task(*shop())
    dag.get_task("silver.revenue_run").trigger_rule = "none_failed"
    with pytest.warns(UserWarning, match="silver.revenue_run may start without waiting for hourly"):
        dag.resolve_template_files()


def test_a_reader_for_which_another_parent_is_enough_gets_a_warning(shop):
    dag = behind_a_task(*shop(), operator_args={"trigger_rule": "one_success"})
    with pytest.warns(UserWarning, match="may start without waiting for hourly: any one of its parents"):
        dag.resolve_template_files()


def test_a_reader_s_rule_from_a_cluster_policy_gets_the_warning(shop, cluster_policy):
    def task_policy(task):
        if task.task_id.endswith("_run"):
            task.trigger_rule = "none_failed"

    cluster_policy(task_policy)
    dag = behind_a_task(*shop())
    dag.resolve_template_files()
    with pytest.warns(UserWarning, match="may start without waiting for hourly: a skip"):
        for task in dag.tasks:
            settings.task_policy(task)
