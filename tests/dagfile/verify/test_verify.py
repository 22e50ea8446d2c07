"""One pair of files holds a DAG for each way of breaking one, so that one run shows them all."""

import os
import subprocess
import sys
from importlib.util import find_spec

import cosmos
import pytest

from tests.support.dags import AIRFLOW, DEPLOYMENT, EmptyOperator
from tests.support.projects import ROOT, check, node, write_project

EMPTY = f"from {EmptyOperator.__module__} import EmptyOperator\n"
CASES = (
    EMPTY
    + """
from airflow.utils.task_group import TaskGroup

def case(name, wire=lambda a, b, c: a >> b >> c, make=PythonOperator, last="c", schedule=None, **more):
    with DAG(name, start_date=START, schedule=schedule):
        a = make(task_id="a", python_callable=print)
        b = PythonOperator(task_id="b", python_callable=print, **more)
        wire(a, b, PythonOperator(task_id=last, python_callable=print))

def buffered(**more):
    return lambda a, b, c: a >> EmptyOperator(task_id="buffer", **more) >> b >> c

def regrouped(*homes):
    with DAG("sort", start_date=START, schedule=None):
        groups = {name: TaskGroup(group_id=name, prefix_group_id=False) for name in "xy"}
        a, b, c = (EmptyOperator(task_id=key, task_group=groups[home]) for key, home in zip("abc", homes))
        a >> b >> c

TABLE = "WORD"
closure = (lambda name: lambda: name)("WORD")
def by_keyword(*, table="WORD"): pass
class Job:
    def __init__(self, table): self.table = table
    def run(self): pass
class Own(PythonOperator):
    def execute(self, context): return "WORD"
for number, code in enumerate([closure, by_keyword, Job("WORD").run, lambda: TABLE]):
    case(f"code{number}", op_args=[code])
case("code4", make=Own)
case("clock", op_args=[datetime.now()])
"""
)
BEFORE = """
for name in "same id class argument schedule rule order extra_order shortcut missing cycle".split():
    case(name)
case("buffer_past")
case("buffer_end")
case("buffer_rule", trigger_rule="all_done")
case("buffer_branch", make=BranchPythonOperator)
case("serialize")
regrouped("x", "x", "x")
"""
AFTER = """
case("same", buffered(priority_weight=0))
case("id", last="d")
case("class", make=BranchPythonOperator)
case("argument", retries=5)
case("schedule", schedule="@daily")
case("rule", trigger_rule="all_done")
case("order", lambda a, b, c: a >> [b, c])
case("extra_order", lambda a, b, c: c >> a >> b)
case("shortcut", lambda a, b, c: (a >> b >> c, a >> c))
case("cycle", lambda a, b, c: a >> b >> c >> a)
case("buffer_rule", buffered(), trigger_rule="all_done")
case("buffer_end", lambda a, b, c: a >> b >> c >> EmptyOperator(task_id="buffer"))
case("buffer_past", buffered(depends_on_past=True))
case("buffer_branch", buffered(), make=BranchPythonOperator)
unregistered = lambda dag: setattr(dag, "timetable", type("Own", (type(dag.timetable),), {})())
case("serialize", lambda a, b, c: (a >> b >> c, unregistered(a.dag)))
regrouped("x", "y", "x")
"""


def test_each_kind_of_difference(shaper, dag_file):
    run = shaper(
        "verify",
        dag_file(CASES.replace("WORD", "old") + BEFORE, "before.py"),
        dag_file(CASES.replace("WORD", "new") + AFTER, "after.py"),
        "--format=json",
    )
    kinds = {}
    for each in run.json["differences"]:
        kinds.setdefault(each["dag_id"], set()).add(each["kind"])
    assert run.code == 1
    assert "serialization" in kinds.pop("serialize")
    assert "order" in kinds.pop("cycle")
    assert kinds == {
        **{name: {name} for name in ("class", "argument", "order")},
        **{f"buffer_{name}": {"buffer"} for name in ("rule", "past", "branch", "end")},
        **{f"code{number}": {"argument"} for number in range(5)},
        "id": {"task-id"},
        "schedule": {"argument"},
        "rule": {"trigger-rule"},
        "extra_order": {"order"},
        "missing": {"dag-id"},
        **({"sort": {"serialization"}} if AIRFLOW >= (3, 3) else {}),
    }
    assert "op_args" in run.json["notes"][0]


CHAIN = """
with DAG("d", start_date=START, schedule=None):
    first, last = (PythonOperator(task_id=name, python_callable=lambda: 1) for name in ("first", "last"))
    first >> layer("bronze") >> layer("silver") >> layer("gold") >> last
"""
PLANNED = """
from cosmos_shaper import DbtLayers

with DAG("d", start_date=START, schedule=None):
    first, last = (PythonOperator(task_id=name, python_callable=lambda: 1) for name in ("first", "last"))
    first >> DbtLayers(
        PROJECT / "shop.plan",
        slice_workers=True,
        project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json"),
        profile_config=layer.PROFILE,
    ) >> last
"""


@pytest.fixture
def planned(shaper, dag_file):
    def write(*flags):
        def with_profile(text):
            profile = text.split("profile_config=")[1].split(",\n")[0]
            return text.replace("layer.PROFILE", profile)

        path = dag_file(PLANNED, "new/dags/dag.py", edit=with_profile)
        shop = path.with_name("shop")
        assert shaper("shape", shop / "manifest.json", "--out", shop / "shop.plan", *DEPLOYMENT, *flags).code == 0
        return path

    return write


def test_a_sliced_plan_in_another_checkout(shaper, dag_file, planned):
    run = shaper("verify", dag_file(CHAIN, "old/dags/dag.py"), planned())
    assert run.code == 0, run.words
    assert "The same tasks and arguments in the same order, with 2 buffers added." in run.words
    assert "Loaded as the worker of 6 tasks" in run.words


def test_a_worker_that_gets_another_task(shaper, dag_file):
    body = CHAIN.replace('layer("gold")', 'layer("gold", operator_args={"pool": POOL})')
    head = 'POOL = "other" if os.environ.get("_AIRFLOW_PARSING_CONTEXT_TASK_ID") else "usual"\n'
    run = shaper("verify", dag_file('POOL = "usual"\n' + body, "before.py"), dag_file(head + body, "after.py"))
    assert run.code == 1
    assert "On the worker of gold." in run.words
    assert "pool was 'usual', and is 'other'" in run.words


def test_a_deliberate_change_of_order_is_checked_against_lineage(shaper, dag_file, planned):
    before, after = dag_file(CHAIN, "old/dags/dag.py"), planned("--wiring=lineage", "--max-group-size=20")
    run = shaper("verify", before, after, "--reordered")
    assert run.code == 0, run.words
    run = shaper("verify", dag_file(CHAIN.replace(" >> last", ""), "old/dags/loose.py"), before, "--reordered")
    assert "last now waits for first and 3 more." in run.words
    assert run.code == 1
    assert "bronze.early_run does not wait for silver.s0_run, which it needs" in run.words


def test_each_file_imports_from_its_own_checkout_and_each_dag_gets_a_worker(shaper, dag_file, tmp_path, monkeypatch):
    body = """
    from cosmos_shaper import needed_dags
    from lib import POOL

    def later():
        import lib.inner
        return lib.inner.TABLE

    slots = list(range(1, 9))
    for name in NAMES:
        with DAG(name, start_date=START, schedule=None):
            PythonOperator(task_id="a", python_callable=print)
            PythonOperator(task_id="b", python_callable=print, retries=slots.pop())
    with DAG("imports", start_date=START, schedule=None):
        PythonOperator(task_id="a", python_callable=later, pool=POOL)
    """
    files = []
    for checkout, names in (("old", '"abcdefgh"'), ("new", 'needed_dags("abcdefgh")')):
        files.append(dag_file(body.replace("NAMES", names), f"{checkout}/dags/dag.py"))
        (tmp_path / checkout / "lib").mkdir()
        (tmp_path / checkout / "lib" / "__init__.py").write_text(f"POOL = {checkout!r}")
        (tmp_path / checkout / "lib" / "inner.py").write_text(f"TABLE = {checkout!r}")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'new'}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    found = shaper("verify", *files, "--format=json").json["differences"]
    assert {(difference["dag_id"], difference["argument"]) for difference in found} == {
        *(("imports", "pool"), ("imports", "python_callable")),
        *((name, "retries") for name in "bcdefgh"),
    }


def test_reordering_keeps_every_wait_between_dbt_s_tasks_and_the_user_s(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        gate, report = (PythonOperator(task_id=name, python_callable=print) for name in ("gate", "report"))
        bronze, silver, gold = map(layer, ("bronze", "silver", "gold"))
    """
    before = dag_file(body + "    bronze >> gate >> silver >> gold >> report", "before.py")
    after = dag_file(body + "    bronze >> gate >> silver\n        bronze >> gold >> report", "after.py")
    found = shaper("verify", before, after, "--reordered", "--format=json").json["differences"]
    messages = {difference["task_id"]: difference["message"] for difference in found}
    assert messages["gold.g1.run"] == "gold.g1.run no longer waits for gate."
    assert messages["report"].startswith("report no longer waits for gate and ")


def test_reordering_relaxes_nothing_among_the_user_s_tasks_in_a_model_s_group(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        with (model := layer("gold").get_child_by_label("g1")):
            export, upload = (PythonOperator(task_id=name, python_callable=print) for name in ("export", "upload"))
        model.get_child_by_label("test")"""
    before, after = dag_file(body + " >> export >> upload", "old.py"), dag_file(body + " >> [export, upload]", "new.py")
    found = shaper("verify", before, after, "--reordered", "--format=json").json["differences"]
    assert {difference["message"] for difference in found} == {"gold.g1.upload no longer waits for gold.g1.export."}


def test_a_value_is_compared_as_the_process_that_reads_it_has_it(shaper, dag_file):
    body = """
    import sys
    from airflow.decorators import task
    import defaults, settings

    def finance():
        import finance_job
        finance_job.run()

    def orders():
        print(settings.VALUES)

    with DAG("d", start_date=START, schedule=None):
        for job in (finance, orders):
            PythonOperator(task_id=job.__name__, python_callable=job)

        @task.external_python(python=sys.executable)
        def elsewhere():
            import defaults
            print(defaults.SCHEMA)

        elsewhere()
    defaults.SCHEMA = "prod"
    """
    before, after = dag_file(body + "settings.VALUES['schema'] = 'prod'", "old/d.py"), dag_file(body, "new/d.py")
    for file, default in ((before, "prod"), (after, "dev")):
        file.with_name("defaults.py").write_text(f"SCHEMA = {default!r}")
        file.with_name("settings.py").write_text("VALUES = {}")
        file.with_name("finance_job.py").write_text(
            "from settings import VALUES\nVALUES['schema'] = 'prod'\nrun = print"
        )
    proof = shaper("verify", before, after, "--format=json").json
    assert [found["task_id"] for found in proof["differences"]] == ["orders"]
    assert [place["task_id"] for place in proof["not_compared"]] == ["elsewhere"]


def test_what_a_task_s_import_does_counts_though_a_later_argument_names_that_module(shaper, dag_file):
    body = """
    def export():
        import uploads
        uploads.upload()

    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="export", python_callable=export)
        layer("gold", operator_args={"callback": "uploads.upload"})
    """
    files = dag_file(body, "old/d.py"), dag_file(body, "new/d.py")
    for file, target in zip(files, ("prod", "dev"), strict=True):
        file.with_name("uploads.py").write_text(f"import os\nos.environ['TARGET'] = {target!r}\nupload = print")
    assert "export" in [found["task_id"] for found in shaper("verify", *files, "--format=json").json["differences"]]


def test_a_moved_file_is_named_though_the_dags_folders_share_no_other_name(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="load", python_callable=lambda: open("sql/load.sql").read())
    """
    before, after = dag_file(body, "old-dags/d.py"), dag_file(body, "dags/d.py")
    for folder in (before.with_name("sql"), after.with_name("queries")):
        folder.mkdir()
        (folder / "load.sql").write_text("select 1")
    (place,) = shaper("verify", before, after, "--format=json").json["not_compared"]
    assert (place["task_id"], "load.sql" in place["reason"]) == ("load", True)


def test_a_changed_file_that_a_task_names_in_a_folder_of_dbt_s_or_behind_a_link(shaper, dag_file):
    body = """
    from airflow.operators.bash import BashOperator
    COMMANDS = dict(
        profile="cat .dbt/profiles.yml", seed="cat seeds/rates.csv", smoke="python -m tests.smoke",
        linked="cat settings/db", ending="cat $TABLE.sql", same="cat shared/db",
        default="cat ${SEED:-rates.csv}", any_seed="cat ${DIR:-seeds}/*", script="sh load.sh", models="echo models",
        moves="cd seeds; cat *", lines="cat \\\\\\nseeds/*",
    )
    with DAG("d", start_date=START, schedule=None):
        for task_id, command in COMMANDS.items():
            BashOperator(task_id=task_id, bash_command=command)
        layer("gold", operator_args={"exclude": "path:models/orders.sql"})
    """
    files = [dag_file(body, f"{word}/dags/d.py") for word in ("old", "new")]
    changed = ".dbt/profiles.yml", ".dbt/.user.yml", ".git", "seeds/rates.csv", "tests/smoke.py", "models/orders.sql"
    for file, schema in zip(files, ("prod", "dev"), strict=True):
        for name in changed:
            (file.parent / name).parent.mkdir(exist_ok=True)
            (file.parent / name).write_text(schema)
        file.with_name("dbt_project.yml").touch()
        file.with_name("load.sh").write_text("cat seeds/*.csv")
        (file.parent / schema / "config").mkdir(parents=True)
        file.with_name("settings").symlink_to(f"{schema}/config")
        file.with_name("shared").symlink_to(file.with_name("seeds"))
    found = shaper("verify", *files, "--format=json").json
    named = {place["task_id"] for place in found["not_compared"] if place["argument"] != "profile_config"}
    assert named == {"profile", "seed", "smoke", "linked", "default", "any_seed", "script", "moves", "lines"}
    assert [note.partition(",")[0] for note in found["notes"]] == ["The checkouts also differ in 2 files"]


def test_reordering_names_a_model_whose_ancestors_no_group_has_loaded(shaper, dag_file, tmp_path):
    body = """
    from tests.support.dags import layer_arguments

    with DAG("d", start_date=START, schedule=None):
        bronze, gold = (DbtTaskGroup(name, **layer_arguments(PROJECT, name)) for name in ("bronze", "gold"))
    """
    before, after = dag_file(body + "    bronze >> gold", "before.py"), dag_file(body, "after.py")
    between = node("intermediate/between", "b0", materialized="ephemeral")
    write_project(tmp_path, [node("bronze/b0"), between, node("gold/fx", "between"), node("gold/calendar")])
    proof = shaper("verify", before, after, "--reordered", "--format=json").json
    assert [(place["task_id"], "between" in place["reason"]) for place in proof["not_compared"]] == [
        ("gold.fx_run", True)
    ]


def test_reordering_keeps_a_wait_for_each_group_that_builds_a_parent(shaper, dag_file):
    body = """
    from cosmos_shaper.runtime.compat import TaskGroup

    with DAG("d", start_date=START, schedule=None):
        with TaskGroup(group_id="eu"):
            eu_silver = layer("silver")
        with TaskGroup(group_id="us"):
            us_bronze, us_silver = layer("bronze"), layer("silver")
    """
    before = dag_file(body + "    eu_silver >> us_silver >> us_bronze", "before.py")
    after = dag_file(body + "    eu_silver >> us_silver\n        eu_silver >> us_bronze", "after.py")
    run = shaper("verify", before, after, "--reordered")
    assert run.code == 1
    assert "us.bronze.early_run does not wait for us.silver.s0_run" in run.words


def test_reordering_keeps_an_edge_to_the_user_s_task_that_a_trigger_rule_needs(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        names = ("gate", "publish", "report")
        gate, publish, report = (PythonOperator(task_id=name, python_callable=print) for name in names)
        cleanup = PythonOperator(task_id="cleanup", python_callable=print, trigger_rule="all_done")
        bronze, gold = layer("bronze"), layer("gold")
        silver = layer("silver", operator_args={"trigger_rule": "all_done"})
        gate >> bronze >> silver >> gold >> [cleanup, publish, report]
        either = PythonOperator(task_id="either", python_callable=print, trigger_rule="none_failed_min_one_success")
        report >> either
        patient = layer("gold", "patient", operator_args={"wait_for_downstream": True})
        patient >> (audit := PythonOperator(task_id="audit", python_callable=print))
        audit >> (last := PythonOperator(task_id="last", python_callable=print))
    """
    more = "    bronze >> [cleanup, publish]\n        gate >> gold\n        silver >> report\n        gold >> either"
    more += "\n        patient >> last"
    files = dag_file(body + more, "before.py"), dag_file(body, "after.py")
    found = shaper("verify", *files, "--reordered", "--format=json").json["differences"]
    by_edge = [difference["task_id"] for difference in found if "direct edge" in difference["message"]]
    assert {task_id.partition(".")[0] for task_id in by_edge} == {"cleanup", "publish", "gold", "either", "last"}


@pytest.mark.skipif(not hasattr(cosmos.ExecutionMode, "WATCHER"), reason="WATCHER came with Cosmos 1.11")
def test_reordering_keeps_the_waits_of_a_producer_and_of_what_needs_one_success(shaper, dag_file):
    body = """
    from cosmos import ExecutionConfig, ExecutionMode
    with DAG("d", start_date=START, schedule=None):
        bronze, gold = layer("bronze"), layer("gold")
        mode = ExecutionConfig(execution_mode=ExecutionMode.WATCHER)
        watched = layer("gold", "watched", execution_config=mode)
        publish = PythonOperator(task_id="publish", python_callable=print, trigger_rule="one_success")
        [bronze, gold] >> publish
        silver = layer("silver")
        report = PythonOperator(task_id="report", python_callable=print, trigger_rule="none_failed")
        [bronze, PythonOperator(task_id="may_skip", python_callable=print)] >> silver >> report
    """
    files = dag_file(body + "    bronze >> [gold, watched, report]", "before.py"), dag_file(body, "after.py")
    found = shaper("verify", *files, "--reordered", "--format=json").json["differences"]
    waiting_less = {difference["task_id"] for difference in found if "no longer waits" in difference["message"]}
    assert waiting_less >= {"publish", "watched.dbt_producer_watcher"}
    assert "report" in {difference["task_id"] for difference in found if "direct edge" in difference["message"]}


def test_reordering_adds_no_wait_for_the_user_s_task_that_lineage_does_not_need(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        silver, gold, bronze = map(layer, ("silver", "gold", "bronze"))
        PythonOperator(task_id="gate", python_callable=print) >> silver
    """
    files = dag_file(body, "before.py"), dag_file(body + "    silver >> bronze", "after.py")
    found = shaper("verify", *files, "--reordered", "--format=json").json["differences"]
    gained = {difference["task_id"] for difference in found if "now waits for gate" in difference["message"]}
    assert "bronze.b0.run" in gained
    assert "bronze.early_run" not in gained


def test_reordering_keeps_what_a_model_s_failure_does_to_the_user_s_task(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        silver, gold = layer("silver"), layer("gold")
        cleanup = PythonOperator(task_id="cleanup", python_callable=print, trigger_rule="all_done")
        publish = PythonOperator(task_id="publish", python_callable=print, trigger_rule="none_failed")
        silver >> cleanup >> gold >> publish
        unread, other = (silver.tasks_map[f"model.shop.{name}"] for name in ("s29", "s28"))
        unread >> PythonOperator(task_id="export", python_callable=print)
        if BARRIER:
            silver >> gold
        else:
            [model for model in silver.tasks_map.values() if model is not unread and model is not other] >> gold
            other >> unread
    """
    files = [dag_file(body.replace("BARRIER", value), f"{value}.py") for value in ("True", "False")]
    proof = shaper("verify", *files, "--reordered", "--format=json").json
    found = [difference["message"] for difference in proof["differences"]]
    assert [message.partition(" silver.")[0] for message in found] == ["publish now runs, and did not before, if"]
    assert [(place["task_id"], place["argument"]) for place in proof["not_compared"]] == [
        ("export", "its place in the order")
    ]


def test_reordering_names_a_test_that_no_longer_waits_for_its_other_model(shaper, dag_file, tmp_path):
    body = """
    from cosmos import TestBehavior
    with DAG("d", start_date=START, schedule=None):
        bronze, silver = layer("bronze"), layer("silver")
        gold = DbtTaskGroup(
            group_id="gold",
            project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "manifest.json"),
            profile_config=bronze.dbt_graph.profile_config,
            render_config=RenderConfig(select=["path:models/gold"], test_behavior=TestBehavior.AFTER_ALL),
        )
    """
    files = dag_file(body + "    bronze >> silver >> gold", "before.py"), dag_file(body, "after.py")
    nodes = [node("bronze/customers"), node("other/inline", "customers", materialized="ephemeral")]
    nodes += node("silver/orders"), check("silver/known", "orders", "customers"), node("silver/stock")
    nodes += check("silver/has_id", "stock"), node("silver/visits"), check("silver/is_seen", "visits", "inline")
    write_project(tmp_path, [*nodes, node("gold/sales"), check("gold/is_sold", "sales", "customers")])
    proof = shaper("verify", *files, "--reordered", "--format=json").json
    named = {place["task_id"].split(".")[-2] for place in proof["not_compared"]}
    assert (proof["differences"], named) == ([], {"orders", "visits", "gold"})


def test_reordering_keeps_the_order_of_two_runs_of_one_model(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        with TaskGroup("first") as first:
            layer("gold")
        with TaskGroup("again") as again:
            layer("gold")
    """
    body = f"\n    from cosmos_shaper.runtime.compat import TaskGroup{body}"
    files = dag_file(body + "    first >> again", "before.py"), dag_file(body + "    again >> first", "after.py")
    run = shaper("verify", *files, "--reordered")
    assert (run.code, "does not wait for first.gold." in run.words) == (1, True), run.words


def test_a_module_that_airflow_imported_from_one_checkout(shaper, dag_file, tmp_path, monkeypatch):
    body = """
    from company import POOL

    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="a", python_callable=print, pool=POOL)
    """
    files = [dag_file(body, f"{word}/dags/dag.py") for word in ("old", "new")]
    for word in ("old", "new"):
        (tmp_path / word / "config").mkdir()
        (tmp_path / word / "config/airflow_local_settings.py").write_text("import company")
        (tmp_path / word / "config/company.py").write_text(f"POOL = {word!r}")
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "new"))
    run = shaper("verify", *files)
    assert (run.code, "company.py differs" in run.words) == (3, True), run.words


@pytest.mark.parametrize(
    ("dags", "old_module", "new_module"),
    [("airflow/dags", "libs/company.py", "libs/company.py"), ("dags", "src/company.py", "libs/company/__init__.py")],
)
def test_a_module_that_both_files_import_after_a_move(
    shaper, dag_file, tmp_path, monkeypatch, dags, old_module, new_module
):
    body = "import company\nd = DAG('d', start_date=START, schedule=None, description=company.TEAM)"
    files = dag_file(body, "old/dags/dag.py"), dag_file(body, f"new/{dags}/dag.py")
    for module in (tmp_path / "old" / old_module, tmp_path / "new" / new_module):
        module.parent.mkdir(parents=True)
        module.write_text(f"TEAM = {str(module)!r}")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'new/libs'}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    (place,) = shaper("verify", *files, "--format=json").json["not_compared"]
    assert place["argument"] == f"new/{new_module}"
    assert f"old/{old_module} differs" in place["reason"]


INPUTS = """
import contextlib, importlib.util, jinja2, sqlalchemy, sys, tempfile
from pathlib import Path
from airflow.decorators import task
from airflow.models import Connection, Pool, Variable
from airflow.utils.session import create_session

os.environ.get("BOTH_READ_THIS"), os.environ.get("POOL_WORD"), os.listdir("tables")
Variable.get("queue_WORD", default_var="default")
Variable.set("size", "WORD")
os.environ.copy().get("COPIED_NUMBER")
MORE = {"include_deferred": False} if hasattr(Pool, "include_deferred") else {}
with create_session() as session:
    session.add_all([Pool(pool="marts", slots=NUMBER, **MORE), Connection("lake", "http", password="same")])
    session.add(Variable("stage", "WORD"))
    session.execute(sqlalchemy.text("update slot_pool set slots = NUMBER where pool = 'default_pool'"))
if importlib.util.find_spec("pydantic_settings"):
    from pydantic_settings import BaseSettings
    class Settings(BaseSettings, env_prefix="WORD_"): bucket: str = "raw"
Path(__file__).with_name("draft").write_text("WORD")
Path(__file__).with_name("draft").rename(Path(__file__).with_name("made.txt"))
Path(__file__).with_name("same.txt").write_text(__file__)
expanded = os.path.expandvars("$EXPANDED_NUMBER")
with contextlib.suppress(Exception): lake = Connection.get_connection_from_secrets("lake_WORD")
(made := Path(__file__).with_name("WORD")).mkdir(exist_ok=True)
(log := Path(__file__).parents[2] / "loads.log").open("a").write("same")
with tempfile.TemporaryDirectory() as folder: (temporary := Path(folder, "a")).touch()
dump = jinja2.Template("WORD").stream().dump
dump(str(Path(__file__).with_name("profiles.txt")))
os.environ["AIRFLOW__COSMOS__PROPAGATE_LOGS"] = "False"
in_WORD = task.external_python(python=sys.executable)

@in_WORD
def elsewhere(retries=int(os.name != "WORD")): pass

with DAG("d", start_date=START, schedule=None):
    PythonOperator(task_id="a", python_callable=print, op_args=[Path("settings.txt").read_text()])
    elsewhere()
"""


def test_what_the_files_read_from_one_checkout_or_from_unset_variables(shaper, dag_file, tmp_path, monkeypatch):
    files = [
        dag_file(INPUTS.replace("WORD", word).replace("NUMBER", number), f"{word}/dags/dag.py")
        for word, number in (("old", "1"), ("new", "2"))
    ]
    early = 'import os\nos.environ["AIRFLOW__COSMOS__PROPAGATE_LOGS"] = "False"\n'
    files[0].write_text(early + files[0].read_text())
    settings = ["OLD_BUCKET", "NEW_BUCKET"] if find_spec("pydantic_settings") else []
    for word in ("old", "new"):
        (tmp_path / word / "settings.txt").write_text(word)
        (tmp_path / word / "dags/.airflowignore").write_text(word)
        (tmp_path / word / "tables" / word).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "new")
    found = shaper("verify", *files, "--format=json").json
    changed = [difference["argument"] for difference in found["differences"]]
    assert changed == ["its function's decorators", "its function's defaults"]
    assert {place["argument"] for place in found["not_compared"]} == {
        *("settings.txt", "tables", "the environment variable POOL_old", "the environment variable POOL_new"),
        *(
            "the Variable queue_old",
            "the Variable queue_new",
            "the Variable size",
            "the file '<checkout>/dags/made.txt'",
        ),
        *(
            f"the environment variable {name}"
            for name in ("COPIED_1", "COPIED_2", "EXPANDED_1", "EXPANDED_2", *settings)
        ),
        *(
            "the environment variable AIRFLOW__COSMOS__PROPAGATE_LOGS",
            "the connection lake_old",
            "the connection lake_new",
            "the file '<checkout>/dags/profiles.txt'",
        ),
        *("the path '<checkout>/dags/old'", "the path '<checkout>/dags/new'"),
        *(".airflowignore", "the pool marts", "the Variable stage", "the tables of Airflow"),
        *(f"the call of pathlib.Path.with_name.{name}" for name in ("write_text", "rename")),
    }


READS_EDGES = """
import textwrap, time
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroup
from tests.support.dags import new_dag, tasks  # for airflow

class Slow(TaskGroup):
    def get_roots(self): return time.sleep(0.3) or super().get_roots()

textwrap.fill = lambda: NUMBER
with new_dag("edges"):
    first = tasks("a", 3)
    with Slow(group_id="second") as second:
        tasks("b", 10)
    for task in first:
        task >> second
    first[2].retries = int(len(first[2].downstream_list) > NUMBER)
    if NUMBER == 50:
        last = list(second)[-1]
        first[1].downstream_task_ids.remove(last.task_id)
        last.upstream_task_ids.remove(first[1].task_id)
if IS_AIRFLOW_2:
    from airflow.operators.subdag import SubDagOperator
    inner = new_dag("outer.inner", max_active_runs=NUMBER)
    with new_dag("outer"):
        SubDagOperator(task_id="inner", subdag=inner)
    del inner
"""


def test_what_a_file_does_after_a_slow_join_to_a_library_and_in_a_subdag(shaper, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for number in ("5", "50"):
        (tmp_path / f"dag{number}.py").write_text(READS_EDGES.replace("NUMBER", number))
    found = shaper("verify", "dag5.py", "dag50.py", "--format=json").json["differences"]
    assert [difference["message"] for difference in found if difference["kind"] == "order"] == [
        "second.b9 no longer waits for a1."
    ]
    found = {(difference["dag_id"], difference["argument"]) for difference in found}
    assert found >= {("edges", "retries"), ("edges", "change to textwrap.fill")}
    assert (("outer.inner", "max_active_runs") in found) == (AIRFLOW < (3, 0))


NAMES_FILES = """
from airflow.operators.bash import BashOperator

class Load(BashOperator):
    def __init__(self, table, **more): super().__init__(bash_command=f"load/{table}.bash", **more)

import commented, mimetypes, sys
mimetypes.guess_type("rules.yml")

COMMANDS = dict(
    gone="perl gone.pl", added="cat *.csv", percent="cat %s.awk", bare="bin/load", spaced="cat 'all orders.tsv'",
    module="python -m jobs.export", python="python export.py", inline="python -c 'from jobs import util'",
    lines="cat \\\\\\n\\trules.yml", itself=f"python {__file__}", mode="./runnable", star="python starred.py",
)

def from_the_repository():
    from etl.merge import main

def namesake():
    sys.path.insert(0, "/deployed/jobs")
    from calendar import main

def later():
    from own_settings import SCHEMA
    return SCHEMA

with DAG("d", start_date=START, schedule=None, doc_md="See rules.yml", description="See rules.yml"):
    Load(task_id="described", table="customers").description = "rules.yml"
    layer("gold")
    Load.partial(task_id="mapped").expand(table=["orders"])
    BashOperator(task_id="script", bash_command="sh /deployed/outer.sh --all")
    BashOperator(task_id="by_env", bash_command="python -m $JOB", env={"JOB": "commented"})
    BashOperator(task_id="unchanged", bash_command="cat same.yml")
    PythonOperator(task_id="opens", python_callable=lambda: (PROJECT.parent / "rules.yml").read_text())
    PythonOperator(task_id="lists", python_callable=lambda folder: os.listdir(folder), op_args=["/deployed/steps"])
    PythonOperator(task_id="lists_another", python_callable=lambda: os.listdir("/deployed/inbox"))
    PythonOperator(task_id="imports", python_callable=later)
    PythonOperator(task_id="namesake", python_callable=namesake)
    PythonOperator(task_id="library", python_callable=from_the_repository)
    PythonOperator(task_id="listed", python_callable=lambda run: run([os.sep, "-m", "jobs.util"]))
    PythonOperator(task_id="as_script", python_callable=lambda run: run(["python", commented.__file__]))
    PythonOperator(task_id="helper", python_callable=commented.folder)
    for task_id, command in COMMANDS.items():
        BashOperator(task_id=task_id, bash_command=command)
"""


def test_a_changed_file_that_a_task_may_open_or_import_is_named(shaper, dag_file):
    files = [dag_file(f"{NAMES_FILES}# {word}", f"{word}/dags/dag.py") for word in ("old", "new")]
    for word, file in zip(("old", "new"), files, strict=True):
        changed = ["load/orders.bash", "inner.awk", "rules.yml", "unused.txt", "bin/load", "all orders.tsv"]
        changed.append("jobs/calendar.py")
        for name in [*changed, "jobs/util.py", "../libs/etl/merge.py", "gone.pl" if word == "old" else "added.csv"]:
            (file.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (file.parent / name).write_text(word)
        (file.parent / "jobs/export.py").write_text("from jobs import (  # all (raw)\n    util,\n)")
        (file.parent / "jobs/starred.py").write_text("from jobs.util import *")
        file.with_name("commented.py").write_text(f"# {word}\ndef folder(): return __file__")
        (file.parent / "steps").mkdir()
        (file.parent / "steps" / word).touch()
        file.with_name("outer.sh").write_text("awk -f ${1:-inner.awk}")
        file.with_name("same.yml").write_text("from airflow import util\nget().yml()")
        file.with_name("runnable").touch(0o755 if word == "old" else 0o644)
        file.with_name("own_settings.py").write_text(f"import os\nSCHEMA = os.getenv('SCHEMA_{word}')")
        with (file.parent / "shop/manifest.json").open("a") as manifest:
            manifest.write(" " if word == "new" else "")
    found = shaper("verify", *files, "--format=json").json
    assert found["differences"] == []
    assert ["The checkouts also differ in 14 files" in note for note in found["notes"]] == [True]
    assert {place["task_id"] or place["argument"] for place in found["not_compared"]} == {
        *("by_env", "described", "lists", "namesake"),
        *("mapped", "script", "opens", "imports", "library", "star", "as_script", "the call of mimetypes.guess_type"),
        *(
            "gone",
            "added",
            "percent",
            "bare",
            "spaced",
            "module",
            "python",
            "inline",
            "lines",
            "itself",
            "mode",
            "listed",
        ),
        *(f"the environment variable SCHEMA_{word}" for word in ("old", "new")),
    }


USES_A_MODULE_AS_A_FILE = """
from airflow.operators.bash import BashOperator
import commented.same, jobs.load, packed.settings, unnamed.settings

COMMANDS = dict(
    lists="cat jobs/*", runner="python run.py load", folder="python jobs", packs="zip -r all.zip packed",
    comments="cat commented/*", wrapped="sh start.sh jobs.load", finds="find jobs -type f | xargs cat",
    resolves="python resolve.py", joined="python -mjobs.load",
    program="python -c 'import importlib, sys; importlib.import_module(sys.argv[1])' jobs.load",
)
with DAG("d", start_date=START, schedule=None):
    for task_id, command in COMMANDS.items():
        BashOperator(task_id=task_id, bash_command=command)
    BashOperator(task_id="by_env", bash_command="uv run -m $JOB", env={"JOB": "jobs.load"})
    PythonOperator(task_id="copies", python_callable=lambda shutil, to: shutil.copytree("jobs", to))
    PythonOperator(task_id="calls", python_callable=lambda: unnamed.settings.SAME)
"""


def test_an_imported_module_that_a_task_may_also_take_as_a_file(shaper, dag_file):
    files = [dag_file(USES_A_MODULE_AS_A_FILE, f"{word}/dags/dag.py") for word in ("old", "new")]
    for number, file in enumerate(files):
        changed = f"LIMIT = {number}\nSAME = 1"
        sources = dict.fromkeys(["jobs/load.py", "packed/settings.py", "unnamed/settings.py"], changed)
        sources["commented/same.py"] = f"LIMIT = 1  # {number}"
        sources["start.sh"] = '"$PYTHON" -m "$1"'
        sources["jobs/__main__.py"] = "import load"
        sources["resolve.py"] = "import pkgutil, sys\npkgutil.resolve_name(sys.argv[1])"
        sources["run.py"] = "import importlib, sys\nimportlib.import_module('jobs.' + sys.argv[1])"
        for name, source in sources.items():
            (file.parent / name).parent.mkdir(exist_ok=True)
            (file.parent / name).write_text(source)
    found = shaper("verify", *files, "--format=json").json
    assert {place["task_id"] for place in found["not_compared"]} == {
        *("lists", "runner", "folder", "wrapped", "by_env", "finds", "resolves", "copies", "joined", "program"),
    }
    (note,) = found["notes"]
    assert "differ in 2 files" in note
    assert "packed/settings.py" in note


def test_the_place_of_a_folder_on_the_import_path_that_only_the_deployment_has(shaper, dag_file):
    body = (
        "import sys\nsys.path.append(None)\nsys.path.{}'/deployed/libs')\nd = DAG('d', start_date=START, schedule=None)"
    )
    files = dag_file(body.format("insert(0, "), "first.py"), dag_file(body.format("append("), "last.py")
    (found,) = shaper("verify", *files, "--format=json").json["differences"]
    assert "after the installed libraries" in found["message"]


def test_a_setting_that_a_helper_gives_to_a_library_is_named(shaper, dag_file):
    body = "import own_setup\nown_setup.apply()\nd = DAG('d', start_date=START, schedule=None)"
    files = [dag_file(body, f"{word}/dags/dag.py") for word in ("old", "new")]
    for seconds, file in enumerate(files, 60):
        file.with_name("own_setup.py").write_text(
            f"import socket\nN = {seconds}\ndef apply(): socket.setdefaulttimeout(N)"
        )
    found = shaper("verify", *files, "--format=json").json
    assert [place["argument"] for place in found["not_compared"]] == ["the call of socket.setdefaulttimeout"]


def test_a_path_that_follows_a_dag_file_that_has_moved(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="folder", python_callable=print, op_args=[Path(__file__).parent / "reports"])
        PythonOperator(task_id="above", python_callable=lambda: Path(__file__).parents[1])
        PythonOperator(task_id="moved_along", python_callable=print, op_args=[PROJECT])
    """
    before, after = dag_file(body, "old/dags/dag.py"), dag_file(body, "new/dags/team/dag.py")
    before.with_name("reports").mkdir()
    found = shaper("verify", before, after, "--format=json").json
    assert [place["task_id"] for place in found["not_compared"]] == ["folder", "above"]


def test_an_order_that_comes_from_a_set_is_named(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="a", python_callable=print, op_args=list(TABLES), op_kwargs={"at": datetime.now()})
    """
    script = "print(list({'orders', 'items'}))"
    environment = {"PYTHONHASHSEED": "0"}
    as_verify_gets_it = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()
    before = dag_file(body.replace("TABLES", as_verify_gets_it), "before.py")
    after = dag_file(body.replace("TABLES", "{'orders', 'items'}"), "after.py")
    found = shaper("verify", before, after, "--format=json").json
    assert [(place["task_id"], place["argument"]) for place in found["not_compared"]] == [
        ("a", "op_kwargs"),
        ("a", "op_args"),
    ]


def test_reordering_must_still_stop_a_model_whose_parent_fails(shaper, dag_file):
    body = """
    with DAG("d", start_date=START, schedule=None):
        bronze, silver = layer("bronze"), layer("silver")
        silver >> PythonOperator(task_id="report", python_callable=print, trigger_rule="all_done") >> bronze
    """
    files = dag_file(body + "    silver >> bronze", "before.py"), dag_file(body, "after.py")
    run = shaper("verify", *files, "--reordered")
    assert (run.code, "no longer hand its state on" in run.words) == (1, True), run.words


def test_a_file_in_a_subfolder_is_loaded_as_airflow_loads_it(shaper, dag_file):
    body = """
    import logging, sys, pydantic
    from cosmos_shaper.runtime.compat import TaskGroup
    from team import settings

    RETRIES = 3 if os.getenv("STAGE") == "prod" else 0

    @getattr(pydantic, "validate_call", lambda function: function)  # Pydantic 1 has none
    def checked(limit: int): pass

    with DAG("same", start_date=START, schedule=None):
        PythonOperator(task_id="a", python_callable=checked)
    with DAG("d", start_date=START, schedule=None, on_failure_callback=lambda c: c["task"].task_group.tooltip):
        with TaskGroup("g", tooltip="old"):
            PythonOperator(task_id="a", python_callable=print, pool=settings.POOL)
    """
    changed = body.replace("from team import settings", "import settings, beside").replace('"old"', '"new"')
    changed += "logging.getLogger('airflow.task').setLevel('ERROR')\n    os.environ['PYTHONUNBUFFERED'] = '1'\n"
    changed += "    def unused():\n        from . import settings"
    files = [dag_file(body, "old/dags/team/dag.py"), dag_file(changed, "new/dags/team/dag.py")]
    for file in files:
        file.with_name("beside.py").touch()
        for folder in file.parents[:2]:
            (folder / "settings.py").write_text(f"POOL = {folder.name!r}")
    found = shaper("verify", *files, "--format=json").json
    settings = {"change to the logger airflow.task", "environment variable PYTHONUNBUFFERED"}
    assert {difference["argument"] for difference in found["differences"]} == {None, "pool", *settings}
    assert found["notes"][0].startswith("The files choose by STAGE,")
    named = ("the module beside", "the call of logging.getLogger.setLevel")
    assert "relative import fails" in found["differences"][0]["message"]
    assert {(place["dag_id"], place["argument"]) for place in found["not_compared"]} == {
        *((dag_id, name) for dag_id in ("d", "same") for name in named),
        ("d", "its code"),
    }


def test_what_differs_only_with_other_settings_or_in_a_file_that_was_read(shaper, dag_file):
    source = """
    import json
    SETTINGS = json.loads(Path(__file__).with_name("stages.json").read_text())[os.getenv("STAGE_HERE", "dev")]
    Path(__file__).with_name("copy.ini").write_text(Path(__file__).with_name(".conf").joinpath("own.ini").read_text())
    with DAG("d", start_date=START, schedule=None):
        PythonOperator(task_id="a", python_callable=print, op_args=[SETTINGS])
    """
    files = [dag_file(source, f"{word}/dags/dag.py") for word in ("old", "new")]
    for file in files:
        file.with_name("stages.json").write_text(f'{{"dev": "scratch", "prod": "{file.parents[1].name}"}}')
        file.with_name(".conf").mkdir()
        (file.with_name(".conf") / "own.ini").write_text(file.parents[1].name)
    found = shaper("verify", *files, "--format=json").json
    assert "the file '<checkout>/dags/copy.ini'" in [place["argument"] for place in found["not_compared"]]
    choice, changed_files = found["notes"]
    assert ("choose by STAGE_HERE" in choice, "stages.json" in changed_files) == (True, True)
