"""DAG files as teams write them. Each follows HEAD, and makes the DAG that has its name."""

HEAD = """\
import os
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from airflow import DAG
from airflow.decorators import dag, task
from airflow.models.baseoperator import chain
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup
from cosmos import DbtDag, DbtTaskGroup, ExecutionConfig, LoadMode, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import DbtResourceType, SourceRenderingBehavior, TestBehavior
from OPERATORS.empty import EmptyOperator

ROOT = Path(__file__).parent / "shop"
PROJECT = ProjectConfig(ROOT, manifest_path=ROOT / "target" / "manifest.json")
PROFILE = ProfileConfig("shop", "dev", profiles_yml_filepath=ROOT / "profiles.yml")
COMMON = {"project_config": PROJECT, "profile_config": PROFILE}
WHEN = {"start_date": datetime(2025, 1, 1), "schedule": None}


def alert(context):
    print("failed")


def layer(name, *select, **more):
    render = RenderConfig(select=list(select) or [f"path:models/{name}"])
    return DbtTaskGroup(group_id=name, project_config=PROJECT, profile_config=PROFILE, render_config=render, **more)


"""

HELPER = """\
import os
from pathlib import Path

from cosmos import DbtTaskGroup, ProfileConfig, ProjectConfig, RenderConfig

ROOT = Path(__file__).parent / "shop"
RETRIES = 4


def team_group(name, pool="default_pool"):
    profile = ProfileConfig("shop", os.getenv("DBT_TARGET", "dev"), profiles_yml_filepath=ROOT / "profiles.yml")
    return DbtTaskGroup(
        group_id=name,
        project_config=ProjectConfig(ROOT, manifest_path=ROOT / "target" / "manifest.json"),
        profile_config=profile,
        render_config=RenderConfig(select=[f"tag:{name}"]),
        operator_args={"retries": RETRIES, "pool": pool},
    )


def all_groups():
    team_group("bronze") >> team_group("silver")
"""

SAME = {
    "chained": """
with DAG("chained", **WHEN):
    start = EmptyOperator(task_id="start")
    # Raw data
    bronze = DbtTaskGroup(
        group_id="bronze",
        project_config=PROJECT,
        profile_config=PROFILE,
        render_config=RenderConfig(load_method=LoadMode.DBT_MANIFEST, select=["path:models/bronze"]),
        operator_args={"retries": 2},
    )

    silver = DbtTaskGroup(
        "silver", **COMMON, render_config=RenderConfig(select=["tag:silver"]), operator_args={"retries": 2}
    )

    gold = layer("gold", operator_args={"retries": 2, "pool": "märts"})
    end = EmptyOperator(task_id="end", trigger_rule="all_done")

    start >> bronze >> silver >> gold >> end  # the order
""",
    "inline": """
with DAG("inline", **WHEN):
    (
        EmptyOperator(task_id="end")
        << layer("gold")
        << layer("silver")
        << layer("bronze")
        << EmptyOperator(task_id="start")
    )
""",
    "lists": """
with DAG("lists", **WHEN):
    bronze, gold = layer("bronze"), layer("gold")
    finance = layer("finance", "path:models/silver/finance")
    others = RenderConfig(select=["tag:silver"], exclude=["path:models/silver/finance"])
    rest = DbtTaskGroup(group_id="rest", render_config=others, **COMMON)
    bronze >> [finance, rest] >> gold
""",
    "side_by_side": """
with DAG("side_by_side", **WHEN):
    groups = [layer(name) for name in ("bronze", "silver", "gold")]
    EmptyOperator(task_id="start") >> groups >> EmptyOperator(task_id="end")
""",
    "chain_call": """
with DAG("chain_call", **WHEN):
    groups = [layer(name) for name in ("bronze", "silver", "gold")]
    chain(EmptyOperator(task_id="start"), *groups, EmptyOperator(task_id="end"))
""",
    "loop": """
LAYERS = {"bronze": {"retries": 1}, "silver": {"retries": 2, "on_failure_callback": alert}, "gold": {}}
with DAG("loop", **WHEN):
    previous = None
    for name, arguments in LAYERS.items():
        behavior = TestBehavior.BUILD if name == "gold" else TestBehavior.AFTER_EACH
        render = RenderConfig(select=[f"tag:{name}"], test_behavior=behavior)
        group = DbtTaskGroup(group_id=name, render_config=render, operator_args=arguments, **COMMON)
        if previous:
            previous >> group
        previous = group
""",
    "loop_from_a_task": """
with DAG("loop_from_a_task", **WHEN):
    previous = EmptyOperator(task_id="start")
    for name, minutes in [("bronze", 5), ("silver", 5), ("gold", 30)]:
        group = layer(name, default_args={"execution_timeout": timedelta(minutes=minutes)})
        previous >> group
        previous = group
    previous >> EmptyOperator(task_id="end")
""",
    "by_name": """
with DAG("by_name", **WHEN):
    groups = {}
    for name in ("bronze", "silver", "gold"):
        groups[name] = layer(name)
    for first, second in zip(list(groups), list(groups)[1:]):
        groups[first].set_downstream(groups[second])
""",
    "helper_module": """
from team import team_group

with DAG("helper_module", **WHEN):
    team_group("bronze") >> team_group("silver") >> team_group("gold", pool="marts")
""",
    "subclass_and_partial": """
class Layer(DbtTaskGroup):
    def __init__(self, name, retries=1):
        arguments = {"pool": "dbt"}
        arguments["retries"] = retries
        super().__init__(name, render_config=RenderConfig(select=["tag:" + name]), operator_args=arguments, **COMMON)


make = partial(DbtTaskGroup, project_config=PROJECT, profile_config=PROFILE)
with DAG("subclass_and_partial", **WHEN):
    gold = make(group_id="gold", render_config=RenderConfig(select=["tag:gold"]))
    Layer("bronze") >> Layer("silver", retries=3) >> gold
""",
    "decorated": """
@dag(**WHEN)
def decorated():
    target = os.getenv("DBT_TARGET", "dev")

    def group(name):
        profile = ProfileConfig("shop", "marts" if name == "gold" else target, ROOT / "profiles.yml")
        render = RenderConfig(select=[f"tag:{name}"])
        return DbtTaskGroup(name, project_config=PROJECT, profile_config=profile, render_config=render)

    @task
    def ingest():
        return 1

    ingest() >> group("bronze") >> group("silver") >> group("gold")


decorated()
""",
    "no_with": """
no_with = DAG("no_with", **WHEN)
first = layer("bronze", dag=no_with)
second = layer("silver", dag=no_with); third = layer("gold", dag=no_with)
first >> second; second >> third
""",
    "nested": """
with DAG("nested", **WHEN):
    with TaskGroup("transform") as transform:
        layer("bronze") >> layer("silver") >> layer("gold")
    EmptyOperator(task_id="start") >> transform
""",
    "partly_nested": """
with DAG("partly_nested", **WHEN):
    bronze = layer("bronze")
    with TaskGroup("marts") as marts:
        silver = layer("silver")
        with TaskGroup("public"):
            gold = layer("gold")
        silver >> gold >> EmptyOperator(task_id="publish")
    bronze >> marts
""",
    "task_between": """
with DAG("task_between", **WHEN):
    layer("bronze") >> EmptyOperator(task_id="audit") >> layer("silver") >> Label("then") >> layer("gold")
""",
    "lenient_task_between": """
with DAG("lenient_task_between", **WHEN):
    layer("bronze") >> EmptyOperator(task_id="audit", trigger_rule="all_done") >> layer("silver") >> layer("gold")
""",
    "one_model_waits": """
with DAG("one_model_waits", **WHEN):
    bronze = layer("bronze")
    silver = layer("silver")
    bronze >> silver >> layer("gold")
    EmptyOperator(task_id="sensor") >> silver.get_child_by_label("customer_names_run")
""",
    "options": """
def with_options(name, **options):
    return DbtTaskGroup(group_id=name, render_config=RenderConfig(select=[f"path:models/{name}"], **options), **COMMON)


with DAG("options", **WHEN):
    sources = SourceRenderingBehavior.ALL
    chain(
        with_options("bronze", test_behavior=TestBehavior.AFTER_ALL, source_rendering_behavior=sources),
        with_options("silver", test_behavior=TestBehavior.NONE, emit_datasets=False, exclude=["big_orders"]),
        with_options("gold", should_detach_multiple_parents_tests=True),
    )
""",
    "drop_in": """
import cosmos_shaper

with DAG("drop_in", **WHEN):
    bronze, silver, gold = (
        cosmos_shaper.DbtTaskGroup(group_id=name, render_config=RenderConfig(select=[f"tag:{name}"]), **COMMON)
        for name in ("bronze", "silver", "gold")
    )
    cosmos_shaper.connect(bronze, silver, gold)
""",
    "ls_files": """
with DAG("ls_files", **WHEN):
    chain(*[
        DbtTaskGroup(
            group_id=name,
            project_config=ProjectConfig(ROOT),
            profile_config=PROFILE,
            render_config=RenderConfig(load_method=LoadMode.DBT_LS_FILE, dbt_ls_path=ROOT / f"ls_{name}.json"),
        )
        for name in ("bronze", "silver", "gold")
    ])
""",
    "one_group": """
with DAG("one_group", **WHEN):
    EmptyOperator(task_id="start") >> DbtTaskGroup(**COMMON) >> EmptyOperator(task_id="end")
""",
    "dbt_dag": """
dbt_dag = DbtDag(dag_id="dbt_dag", operator_args={"retries": 1}, **COMMON, start_date=datetime(2025, 1, 1))
""",
    "dbt_dag_from_a_function": """
def make_dag(dag_id):
    render = RenderConfig(exclude=["tag:gold"], test_behavior=TestBehavior.AFTER_ALL)
    return DbtDag(dag_id=dag_id, project_config=PROJECT, profile_config=PROFILE, render_config=render, **WHEN)


made_by_a_function = make_dag("dbt_dag_from_a_function")
""",
    "read_otherwise": """
with DAG("read_otherwise", **WHEN):
    layer("bronze", "path:models") >> layer("gold", "tag:gold")
""",
    "with_a_converter": """
with DAG("with_a_converter", **WHEN):
    render = RenderConfig(select=["tag:silver"], node_converters={DbtResourceType.SEED: alert})
    layer("bronze") >> DbtTaskGroup(group_id="silver", render_config=render, **COMMON) >> layer("gold")
""",
    "empty_layer": """
with DAG("empty_layer", **WHEN):
    layer("bronze") >> layer("silver") >> layer("gold") >> layer("platinum")
""",
    "by_a_flag": """
with DAG("by_a_flag", **WHEN):
    last = layer("silver")
    layer("bronze") >> last
    if os.getenv("WITH_GOLD", "yes") == "yes":
        last >> layer("gold")
""",
    "from_a_generator": """
SPECS = [{"name": "bronze", "select": ["tag:bronze"]}, {"name": "silver", "select": ["tag:silver"], "retries": 5}]


def from_spec(name, select, retries=0):
    return layer(f"dbt_{name}", *select, operator_args=dict(retries=retries, on_failure_callback=lambda _: print(1)))


def all_layers():
    for spec in SPECS:
        yield from_spec(**spec)


with DAG("from_a_generator", **WHEN):
    chain(*all_layers())
""",
    "task_group_function": """
from airflow.decorators import task_group


@task_group
def transform():
    groups = {name: layer(name, on_warning_callback=alert) for name in ("bronze", "silver", "gold")}
    groups["gold"].set_upstream(groups["silver"])
    groups["bronze"] >> groups["silver"]


with DAG("task_group_function", default_args={"retries": 3}, **WHEN):
    EmptyOperator(task_id="start") >> transform() >> EmptyOperator(task_id="end")
""",
    "a_task_after_each": """
with DAG("a_task_after_each", **WHEN):
    last = EmptyOperator(task_id="start")
    for number, name in enumerate(["bronze", "silver", "gold"]):
        done = EmptyOperator(task_id=f"{name}_done")
        last >> layer(name, operator_args={"priority_weight": 10 - number}) >> done
        last = done
""",
    "project_in_render": """
def elsewhere(name):
    return DbtTaskGroup(
        group_id=name,
        project_config=ProjectConfig(manifest_path=ROOT / "target" / "manifest.json", project_name="shop"),
        profile_config=PROFILE,
        execution_config=ExecutionConfig(dbt_project_path=ROOT, dbt_executable_path="/opt/dbt"),
        render_config=RenderConfig(select=[f"tag:{name}"], dbt_project_path=ROOT, test_behavior=TestBehavior.AFTER_ALL),
    )


with DAG("project_in_render", **WHEN):
    elsewhere("bronze") >> elsewhere("silver")
""",
    "same_name_twice": """
with DAG("same_name_twice", **WHEN):
    with TaskGroup("a") as first:
        layer("dbt", "tag:bronze")
    with TaskGroup("b") as second:
        layer("dbt", "tag:silver")
    first >> second >> layer("gold")
""",
    "tenants": """
for tenant, tags in {"north": ["bronze"], "south": ["bronze", "silver"]}.items():
    with DAG(f"tenants_{tenant}", **WHEN):
        raw = layer("raw", *[f"tag:{tag}" for tag in tags], operator_args={"vars": {"tenant": tenant}})
        raw >> layer("gold", operator_args={"vars": {"tenant": tenant}})
""",
}

NAMED_SELECTOR = """
with DAG("named_selector", **WHEN):
    picked = DbtTaskGroup(group_id="picked", render_config=RenderConfig(selector="tested_silver"), **COMMON)
    layer("bronze") >> picked >> layer("gold")
"""

BY_HAND = {
    "other DAG files may use it": """
from team import all_groups

with DAG("by_hand", **WHEN):
    all_groups()
""",
    "TaskGroup of its own": """
with DAG("by_hand", **WHEN):
    for name in ("bronze", "silver"):
        with TaskGroup(f"{name}_stage"):
            layer(name)
""",
    "does more": """
def staged(name):
    return [layer(name), EmptyOperator(task_id=f"{name}_done")]


with DAG("by_hand", **WHEN):
    chain(*staged("bronze"), *staged("silver"))
""",
    "could not be written out": """
def with_secret(name):
    environment = {}
    environment["PASSWORD"] = os.environ["WAREHOUSE_PASSWORD"]
    return layer(name, operator_args={"env": environment})


with DAG("by_hand", **WHEN):
    with_secret("bronze") >> with_secret("silver")
""",
}
