"""Rewrites of files that really run, each proved by `verify`."""

import re
import runpy
import shutil

import pytest

from tests.support.dags import AIRFLOW, EmptyOperator

MANY_FORMS = """
from airflow.decorators import dag
from airflow.utils.task_group import TaskGroup

@dag(start_date=START, schedule=None, default_args={"trigger_rule": "none_failed", "depends_on_past": True})
def decorated():
    (
        layer("bronze")  # raw
        # then the cleaning
        >> layer("silver")
        >> PythonOperator(task_id="end", python_callable=print)
    )

decorated()

with DAG("looped", start_date=START, schedule=None):
    with TaskGroup(group_id="outer"):
        groups = [layer("bronze"), layer("silver"), layer("gold")]
    for first, second in zip(groups, groups[1:]):
        second << first

with DAG("one_round", start_date=START, schedule=None):
    for suffix in [""]:
        raw, clean = layer("bronze", f"raw{suffix}"), layer("silver", f"clean{suffix}")
        raw >> clean

with DAG("branching", start_date=START, schedule=None):
    with TaskGroup(group_id="checks") as checks:
        for number in range(9):
            BranchPythonOperator(task_id=f"pick{number}", python_callable=print)
    checks >> layer("silver")

explicit = DAG("explicit", start_date=START, schedule=None)
target = layer("silver", dag=explicit)
[layer("bronze", dag=explicit), layer("gold", dag=explicit)] >> target

for tenant in ["north", "south"]:
    with DAG(f"tenant_{tenant}", start_date=START, schedule=None):
        layer("silver") >> layer("gold")
"""


@pytest.mark.parametrize("flags", [[], ["--standalone"]], ids=["drop-in", "standalone"])
def test_a_rewrite_keeps_the_dag_and_is_made_once(shaper, dag_file, tmp_path, flags):
    path = dag_file(MANY_FORMS)
    before = shutil.copy(path, tmp_path / "before.py")
    run = shaper("rewrite", path, "--write", *flags)
    text = path.read_text()
    assert run.code == 0
    assert [text.count(comment) for comment in ("# raw", "# then the cleaning")] == [1, 1]
    assert ("cosmos_shaper" in text, "get_parsing_context" in text) == (not flags, bool(flags))
    assert ('f"{raw.group_id}_{clean.group_id}_buffer"' in text) == bool(flags)
    assert ("pick0 acts on its direct children" in run.err) == bool(flags)
    proof = shaper("verify", before, path, "--format=json").json
    assert (proof["differences"], proof["notes"], len(proof["buffers"])) == ([], [], 7)
    again = shaper("rewrite", path, "--write", *flags)
    assert (again.out, path.read_text()) == ("", text)


def test_an_import_in_another_module_is_named_and_can_be_rewritten(shaper, dag_file, tmp_path):
    factory = dag_file("from . import settings\nos.getenv('STAGE')", "dags/common/factory.py")
    factory.with_name("settings.py").write_text("")
    path = tmp_path / "dags" / "dag.py"
    path.write_text(
        'from common.factory import *\nwith DAG("d", start_date=START, schedule=None):\n    layer("gold")\n'
    )
    run = shaper("rewrite", path)
    assert (run.code, run.out) == (0, "")
    assert "dags/common/factory.py, line 6: this module imports Cosmos's classes" in run.err
    source = factory.read_bytes()
    run = shaper("rewrite", factory)
    assert "\n+from cosmos_shaper import DbtTaskGroup\n" in run.out
    assert "If another DAG file imports from this one" in run.err
    assert "the environment variable STAGE" in run.err
    assert factory.read_bytes() == source


def test_a_rewrite_that_would_change_the_dag_is_not_written(shaper, dag_file, tmp_path):
    dag_file("", "factory.py")
    path = tmp_path / "dag.py"
    path.write_text("""from factory import DAG, START, PythonOperator, layer
from cosmos import DbtTaskGroup
with DAG("d", start_date=START, schedule=None):
    if isinstance(gold := layer("gold"), DbtTaskGroup):
        gold >> PythonOperator(task_id="end", python_callable=print)
""")
    source = path.read_text()
    run = shaper("rewrite", path, "--write")
    assert (run.code, run.out, "end is missing" in run.err, path.read_text()) == (0, "", True, source)


def test_a_loop_whose_second_dag_comes_from_another_file(shaper, dag_file, tmp_path):
    (tmp_path / "extra.py").write_text("from airflow import DAG\nbackfill = lambda name: DAG(f'{name}_old')\n")
    path = dag_file(
        "from extra import backfill\nfor t in 'ab':\n    globals()[t] = DAG(t)\n    globals()[t * 2] = backfill(t)\n"
    )
    run = shaper("rewrite", path, "--standalone")
    assert (run.out, "a round makes more than one DAG" in run.err) == ("", True)


LOOPS = """
import functools, itertools, threading

def make(dag_id, *values):
    with DAG(dag_id, start_date=START, schedule=None):
        PythonOperator(task_id="first", python_callable=print)
        PythonOperator(task_id="last", python_callable=print, op_args=values)

for region, rows in itertools.groupby(["a1", "a2", "b1"], key=lambda row: row[0]):  # rewritten
    make(f"grouped_{region}", list(rows))
for team in [{"on": False}, {"on": True, "id": "a"}, {"on": True, "id": "b"}]:  # rewritten
    if team["on"]:
        make(f"enabled_{team['id']}")
ports = [1, 2]
for name in "ab":  # would change popped_b
    make(f"popped_{name}", ports.pop())
total = 0
for name in "ab":  # would change
    total += 1
    make(f"counted_{name}")
make("after", total)
for name in []:  # made none
    make(f"none_{name}")
registry = functools.lru_cache(None)(lambda: [])
for name in "ab":  # would change cached_a
    registry().append(name)
    make(f"cached_{name}", registry)
for name in ["dev"]:  # made only one
    make(f"single_{name}")
for name in ["a.yml", "b.yml"]:  # rewritten
    make(f"bound_{name.split('.')[0]}", lambda name=name: name)
is_first = True
for name in "ab":  # which the scheduler's lacks
    with DAG(f"first_{name}", start_date=START, schedule=None):
        PythonOperator(task_id="load", python_callable=print)
        if is_first:
            PythonOperator(task_id="create_schema", python_callable=print)
    is_first = False
port = 0
for name in "ab":  # would change detached_b
    port += 1
    with DAG(f"detached_{name}", start_date=START, schedule=None):
        PythonOperator(task_id="detached_0_test", python_callable=print)
        PythonOperator(task_id="load", python_callable=print, op_args=[port])
"""
DROP_IN_LOOPS = """
class Factory:
    plain = staticmethod(make)
    renaming = staticmethod(lambda dag_id: make(f"renamed_{dag_id}"))
for name in "ab":  # rewritten
    Factory.plain(dag_id=f"handed_on_{name}")
for name in "ab":  # no worker would skip
    Factory.renaming(dag_id=name)
for name in "ab":  # holds a _thread.lock
    make(f"opaque_{name}", threading.Lock())
for name in "ab":  # changes at every parse
    make(f"clock_{name}", datetime.now())
import socket
for name in "ab":  # socket.setdefaulttimeout differs on its worker
    if name == "a":
        socket.setdefaulttimeout(60)
    make(f"patient_{name}")
names = []
for name in "ab":  # is written in another way on its worker
    names.append(name)
    make(f"indexed_{name}")
with open(__file__ + ".index", "w") as index: index.write(repr(names))
controller = DAG("controller", start_date=START, schedule=None)
for name in "ab":  # which a worker may build in part
    make(f"controlled_{name}", controller)
"""


@pytest.mark.parametrize("flags", [[], ["--standalone"]], ids=["drop-in", "standalone"])
def test_only_the_loops_that_run_the_same_on_each_worker_are_changed(shaper, dag_file, flags):
    # Only the standalone guard skips a loop's rounds on the worker of a DAG from outside it.
    path = dag_file(LOOPS if flags else LOOPS.replace("# would change\n", "# rewritten\n") + DROP_IN_LOOPS)
    loops = {number: line.partition("# ")[2] for number, line in enumerate(path.read_text().splitlines(), 1)}
    run = shaper("rewrite", path, *flags)
    reasons = {int(line): reason for line, reason in re.findall(r"Left alone: .*?, line (\d+): (.*)", run.err)}
    assert reasons.keys() == {number for number, outcome in loops.items() if outcome not in ("", "rewritten")}
    assert [reason for number, reason in reasons.items() if loops[number] not in reason] == []
    assert run.out.count("continue" if flags else " in needed_dags(") == list(loops.values()).count("rewritten")
    assert "What those rounds write to files or set in a library was not compared." in run.err


def test_a_standalone_guard_is_not_offered_where_an_earlier_dag_cannot_be_compared(shaper, dag_file):
    path = dag_file("""
    with DAG("report", start_date=START, schedule=None):
        PythonOperator(task_id="t", python_callable=lambda: globals()["tables"])
    tables = []
    for name in "ab":
        tables.append(name)
        globals()[name] = DAG(name)
    """)
    run = shaper("rewrite", path, "--standalone")
    assert (run.out, "not all could be compared" in run.err) == ("", True)


@pytest.mark.skipif(AIRFLOW < (2, 7), reason="it has no setup tasks")
def test_a_buffer_that_a_setup_block_would_wire_is_not_offered(shaper, dag_file):
    path = dag_file(f"""
    from {EmptyOperator.__module__} import EmptyOperator
    with DAG("d", start_date=START, schedule=None):
        bronze, silver = layer("bronze"), layer("silver")
        with EmptyOperator(task_id="setup").as_setup() >> EmptyOperator(task_id="teardown").as_teardown():
            bronze >> silver
    """)
    run = shaper("rewrite", path, "--standalone")
    assert (run.code, run.out, "a buffer would pay here, but" in run.err) == (0, "", True)


def test_a_standalone_buffer_adds_no_owner(shaper, dag_file):
    path = dag_file("""
    with DAG("d", start_date=START, schedule=None):
        team = {"owner": 'the "marts" team', "vars": {"by": "{{ dag.owner }}"}}
        layer("bronze", operator_args={**team}) >> layer("silver", operator_args={**team})
    """)
    run = shaper("rewrite", path, "--standalone")
    assert (r'owner="the \"marts\" team"' in run.out, "Not compared" in run.err) == (True, False), run.words


def test_a_buffer_that_a_loop_would_give_a_priority_is_not_offered(shaper, dag_file):
    path = dag_file("""
    with DAG("d", start_date=START, schedule=None) as dag:
        layer("bronze") >> layer("silver")
    for task in dag.tasks:
        task.priority_weight = 5
    more = [DAG(name) for name in "ab"]
    first, second = more
    """)
    run = shaper("rewrite", path, "--standalone")
    assert (run.out, "a priority_weight" in run.err, "is no `for` statement" in run.err) == ("", True, True)


def test_a_file_that_airflow_would_start_to_load_is_named(shaper, dag_file):
    path = dag_file("", "common.py").with_name("tenants.py")
    path.write_text("from common import *\nfor t in 'ab':\n    globals()[t] = DAG(t)\n")
    assert "will load the new one" in shaper("rewrite", path, "--standalone").err


def test_an_escape_stays_one_and_a_large_import_is_not_read(shaper, tmp_path):
    (tmp_path / "table.py").write_text(f"ROWS = {[{'id': number} for number in range(20_000)]}")
    path = tmp_path / "dag.py"
    path.write_text(
        "# coding: ascii\nimport table\nfrom airflow import DAG\n"
        "for x in('ab'):\n    globals()[x] = DAG('caf\\xe9' + x)\n"
    )
    assert shaper("rewrite", path, "--write").code == 0
    assert "in needed_dags(('ab'), key=lambda x: 'caf\\xe9' + x):" in path.read_text("ascii")


def test_a_loop_is_tried_on_the_dags_that_it_makes_even_if_airflow_finds_none(shaper, tmp_path):
    path = tmp_path / "dag.py"
    path.write_text(
        "from airflow import DAG\nfrom airflow.operators.bash import BashOperator\nports = [1, 2]\n"
        "for x in 'ab':\n    DAG(f'plain_{x}')\n"
        "for x in 'ab':\n    dag = DAG(f'popped_{x}')\n"
        "    BashOperator(task_id='t', bash_command=f'serve {ports.pop()}', dag=dag)\n"
        "dag = None\n"
    )
    run = shaper("rewrite", path)
    assert (run.code, run.out.count("+for x in needed_dags("), "f'plain_{x}'):" in run.out) == (0, 1, True)
    assert "would change popped_b" in run.err


def test_lines_that_no_edit_touches_keep_their_bytes(shaper, tmp_path):
    path, rest = tmp_path / "dag.py", b"try: pass\nexcept (KeyError) : pass\n"
    path.write_bytes(rest)
    assert (shaper("rewrite", path, "--write").out, path.read_bytes()) == ("", rest)
    path.write_bytes(b"from cosmos import DbtDag\n" + rest)
    assert shaper("rewrite", path, "--write").code == 0
    assert path.read_bytes() == b"from cosmos_shaper import DbtDag\n" + rest


def test_what_the_run_did_not_show_is_named(shaper, dag_file):
    path = dag_file(f"""
    if os.getenv("WITH_DRAFTS", "yes") == "yes":
        from {EmptyOperator.__module__} import EmptyOperator
    def make(names):
        for name in names:
            with DAG(name, start_date=START, schedule=None):
                layer("bronze") >> layer("silver")
    make("ab")
    """)
    run = shaper("rewrite", path, "--standalone")
    assert f"\n+from {EmptyOperator.__module__} import EmptyOperator\n" in run.out
    for words in ("at the file's top level", "is in a function", "the environment variable WITH_DRAFTS"):
        assert words in run.err


def test_a_call_to_a_library_in_each_round_is_named(shaper, dag_file):
    path = dag_file("""
    import re
    for name in "ab":
        re.compile(name)
        with DAG(name, start_date=START, schedule=None):
            PythonOperator(task_id="load", python_callable=print)
    """)
    run = shaper("rewrite", path)
    assert ("needed_dags" in run.out, "re.compile is made for fewer rounds" in run.words) == (True, True), run.words


def tables_in_a_macro(path):
    context = {"tables": lambda: "".join(runpy.run_path(path, run_name="unusual_prefix_1_ingest")["TABLES"])}
    return EmptyOperator(task_id="load").render_template("{{ tables() }}", context)


def test_a_dag_file_or_macro_that_loads_a_wrapped_loop_gets_every_round(shaper, dag_file, monkeypatch, tmp_path):
    path = dag_file("TABLES = []\nfor t in 'ab':\n    TABLES.append(t)\n    globals()[t] = DAG(t)\n", "own_ingest.py")
    assert "needed_dags" in shaper("rewrite", path, "--write").out
    (tmp_path / "report.py").write_text("import sys\nfrom own_ingest import TABLES\ndel sys.modules['own_ingest']")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "b")
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_TASK_ID", "load")
    assert runpy.run_path(tmp_path / "report.py")["TABLES"] == ["a", "b"]
    assert runpy.run_path(path)["TABLES"] == ["b"]
    assert tables_in_a_macro(path) == "ab"


def test_a_file_or_macro_that_loads_a_guarded_loop_gets_every_round(shaper, dag_file, monkeypatch):
    path = dag_file("TABLES = []\nfor t in 'ab':\n    TABLES.append(t)\n    globals()[t] = DAG(t)\n", "ingest.py")
    assert "continue" in shaper("rewrite", path, "--standalone", "--write").out
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "cleanup")
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_TASK_ID", "drop")
    importer = path.with_name("controller.py")
    importer.write_text(f"import runpy\nTABLES = runpy.run_path({str(path)!r}, run_name='any_name')['TABLES']")
    assert runpy.run_path(importer)["TABLES"] == ["a", "b"]
    assert runpy.run_path(path, run_name="unusual_prefix_1_ingest")["TABLES"] == []
    assert tables_in_a_macro(path) == "ab"


def test_the_timeout_bounds_the_reading_of_the_source_too(shaper, tmp_path):
    path = tmp_path / "dag.py"
    path.write_text("from cosmos import DbtDag\n" + "x = [1, 2, 3]\n" * 20_000)
    run = shaper("rewrite", path, "--timeout=0.1")
    assert (run.code, "was not done after 0.1 s" in run.err) == (3, True)


CLEANS_UP = """
import shutil
from concurrent.futures import ThreadPoolExecutor
from airflow.models import Pool
from airflow.utils.session import create_session

state, made = Path(__file__).with_name("state"), Path(__file__).with_name("made")
def make(dag_id):
    globals()[dag_id] = DAG(dag_id, start_date=START, schedule=None)
    PythonOperator(task_id="load", python_callable=print, dag=globals()[dag_id])

active = []
for name in ["east", "north", "south"]:  # which its full parse keeps
    active.append(name)
    make(name)
if (index := state.with_name("index")).read_text() != " ".join(active):
    index.write_text(" ".join(active))
for folder in state.iterdir():
    try:
        if folder.name == "east" not in active:
            ThreadPoolExecutor().submit(os.rmdir, folder).result()
        elif folder.name not in active:
            shutil.rmtree(folder) if folder.name == "north" else folder.rename(folder.with_suffix(".old"))
    except:
        pass

for old in made.iterdir():
    old.unlink()
for name in "ab":  # is written in another way on its worker
    (made / name).write_text(name)
    make(f"generated_{name}")

with create_session() as session:
    unwanted = session.query(Pool).all()
for name in "ab":  # may lose the other DAGs' rows
    make(f"pooled_{name}")
for pool in unwanted:
    Pool.delete_pool(pool.pool)
"""


def test_a_loop_whose_worker_would_clean_up_is_left_alone_and_its_trial_does_no_harm(shaper, dag_file, tmp_path):
    path = dag_file(CLEANS_UP, edit=lambda text: text.replace("DbtTaskGroup, ", ""))
    for name in ("state/east", "state/north", "state/south", "made"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "index").write_text("east north south")
    run = shaper("rewrite", path)
    reasons = [line.partition("# ")[2] for line in CLEANS_UP.splitlines() if "# " in line]
    assert (run.out, [reason for reason in reasons if reason not in run.err]) == ("", [])
    assert sorted(folder.name for folder in (tmp_path / "state").iterdir()) == ["east", "north", "south"]
    assert sorted(file.name for file in (tmp_path / "made").iterdir()) == ["a", "b"]
    assert (tmp_path / "index").read_text() == "east north south"
