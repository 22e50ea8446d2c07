import ast
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import airflow
import pytest

from tests.support.dags import AIRFLOW
from tests.support.processes import HANGS, assert_gone
from tests.support.projects import LAYER_FLAGS, ROOT, SAMPLES, wide, write_project

DBT = ROOT / ".venvs" / "dbt" / "bin" / "dbt"
CHAIN = """
with DAG("d", start_date=START, schedule=None):
    bronze, silver, gold = layer("bronze"), layer("silver"), layer("gold")
    bronze >> silver >> gold
"""


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def test_the_costly_line_and_the_findings_of_analyze(shaper, dag_file):
    path = dag_file(CHAIN + '    layer("gold", "again")\n    print("{ not JSON")\n')
    run = shaper("profile", path.name, "--format=json", "--airflow=2.8", "--max-tasks=10")
    report = run.json
    assert run.code == 0
    assert "Loading dag.py" in run.err
    wide, narrow = report["profile"]["joins"]
    assert (wide["file"], wide["line"]) == ("dag.py", line_of(path, "bronze >> silver"))
    assert (wide["upstream"], wide["downstream"], wide["leaves"], wide["roots"]) == (["bronze"], ["silver"], 40, 30)
    assert narrow["edges"] == 90
    predicted = shaper("analyze", "shop/manifest.json", "--format=json").json
    assert [group for group in report["groups"] if group["name"] != "again"] == predicted["groups"]
    assert report["before"] == {"tasks": predicted["before"]["tasks"] + 4, "edges": predicted["before"]["edges"] + 1}
    assert [each["nodes"] for each in run.findings("backward-edge")] == [["model.shop.early", "model.shop.s0"]]
    assert len(run.findings("node-in-two-layers")) == 3
    assert run.findings("too-many-tasks")
    assert airflow.__version__ in run.findings("version-mismatch")[0]["message"]
    assert {"imports", "dbt_loading", "operators", "wiring", "serialization"} <= {
        cost["cause"] for cost in report["profile"]["costs"]
    }


def test_the_cost_of_a_run(shaper, dag_file, tmp_path):
    path = dag_file("""
    from cosmos import DbtRunLocalOperator
    from cosmos_shaper.runtime.compat import empty_operator

    with DAG("d", start_date=START, schedule=None):
        profile = ProfileConfig("shop", "dev", profiles_yml_filepath=__file__)
        own = DbtRunLocalOperator(task_id="own", project_dir=str(PROJECT), profile_config=profile)
        tell = PythonOperator(task_id="tell", python_callable=print)
        layer("bronze") >> empty_operator(task_id="done") >> own >> tell

    with DAG("other", start_date=START, schedule=None):
        layer("gold")
    """)
    (tmp_path / "times.json").write_text('{"results": [{"unique_id": "model.shop.g0", "execution_time": 1000}]}')
    run = shaper("profile", path, "--format=json", "--slots=50", "--dbt-start-seconds=60", "--run-results=times.json")
    cost = run.json["run_cost"]
    assert [(each["name"], each["worker_tasks"], each["dbt_starts"]) for each in cost["runs"]] == [
        ("d", 62, 61),
        ("other", 4, 4),
    ]
    assert (cost["dbt_start_from"], cost["untimed_nodes"]) == ("measured", 40 + 2)
    assert cost["runs"][0]["cpu_hours"] * 3600 > 61 * 67.5
    assert cost["runs"][0]["wall_seconds"] < 1000 < cost["runs"][1]["wall_seconds"]
    assert "The DAG d starts 62 tasks and dbt 61 times" in run.findings("costly-starts")[0]["message"]


def test_a_plan_with_batches_is_judged_as_analyze_judges_it(shaper, dag_file):
    path = dag_file("""
    from cosmos_shaper import DbtLayers

    with DAG("d", start_date=START, schedule=None):
        profile = ProfileConfig("shop", "dev", profiles_yml_filepath=__file__)
        DbtLayers(PROJECT / "a.plan", project_config=ProjectConfig(PROJECT), profile_config=profile)
    """)
    arguments = ["shop/manifest.json", *LAYER_FLAGS, "--batch-size=15", "--alone=b0"]
    assert shaper("shape", *arguments, "--out=shop/a.plan").code == 0
    predicted, loaded = (
        shaper("analyze", *arguments, "--format=json").json,
        shaper("profile", path, "--format=json").json,
    )
    after, (run,) = predicted["run_cost"]["runs"][-1], loaded["run_cost"]["runs"]
    assert run["dbt_starts"] == after["dbt_starts"] == len(predicted["batches"]) + 2
    assert loaded["run_cost"]["dbt_start_seconds"] == predicted["run_cost"]["dbt_start_seconds"]
    assert [group["nodes"] for group in loaded["groups"]] == [40, 30, 3]
    assert loaded["findings"] == predicted["findings"] != []


def test_an_explosion_is_recorded_and_counted_exactly(shaper, dag_file):
    path = dag_file("""
    from airflow.utils.task_group import TaskGroup

    def group(name, **more):
        with TaskGroup(group_id=name) as made:
            for number in range(600):
                PythonOperator(task_id=f"t{number}", python_callable=print, **more)
        return made

    with DAG("d", start_date=START, schedule=None):
        with TaskGroup(group_id="outer") as outer:
            group("a") >> group("b")
        outer >> group("c", trigger_rule="all_failed")

    with DAG("other", start_date=START, schedule=None):
        layer("bronze")
    """)
    run = shaper("profile", path, "--format=json")
    assert run.json["profile"]["recorded_edges"] > 0
    assert run.json["before"]["edges"] == 2 * 600 * 600 + 20
    fixes = [each["message"] for each in run.findings("edge-explosion")]
    assert ["A buffer makes it 1,200" in fixes[0], "One buffer would change the DAG" in fixes[1]] == [True, True]
    assert "1 other DAG" in run.findings("unneeded-dags")[0]["message"]


def test_a_real_file_s_surroundings(shaper, dag_file, tmp_path, monkeypatch):
    """A sibling module, Variables, a connection, and a metadata database that must not be touched."""
    path = dag_file(
        """
        from airflow.hooks.base import BaseHook
        from airflow.models import Variable
        from helpers.names import NAME

        assert Variable.get("region") + BaseHook.get_connection("db").host == "eu" + "localhost"
        assert Variable.get("unset", "default") == "default"
        with DAG(NAME + os.environ["SUFFIX"], start_date=START, schedule=None):
            layer("gold")
        """,
        "dags/team/dag.py",
    )
    (tmp_path / "dags" / "helpers").mkdir()
    (tmp_path / "dags" / "helpers" / "names.py").write_text("NAME = 'ware'")
    home = tmp_path / "home"
    home.mkdir()
    settings = f"[core]\nexecutor = LocalExecutor\n[database]\nsql_alchemy_conn = sqlite:///{home}/real.db\n"
    (home / "airflow.cfg").write_text(settings)
    variables = {"SUFFIX": "house", "AIRFLOW_VAR_REGION": "eu", "AIRFLOW_CONN_DB": "sqlite://localhost"}
    variables |= {"AIRFLOW_HOME": home, "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/real.db"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    run = shaper("profile", path)
    assert (run.code, "to load 4 tasks" in run.words) == (0, True), run.err
    assert not (home / "real.db").exists()
    monkeypatch.delenv("AIRFLOW_VAR_REGION")
    run = shaper("profile", path)
    assert (run.code, "AIRFLOW_VAR_<NAME>" in run.err) == (3, True)


@pytest.mark.skipif(not (2, 10) <= AIRFLOW < (3, 0), reason="only there does serializing query for aliases")
def test_alias_queries(shaper, dag_file, tmp_path):
    path = dag_file('with DAG("d", start_date=START, schedule=None):\n    layer("bronze")')
    write_project(tmp_path, wide(500))
    assert "500 database queries" in shaper("profile", path, "--format=json").findings("alias-queries")[0]["message"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("print('half way')\n1 / 0", ["ZeroDivisionError", "dag.py, line 2: 1 / 0", "half way"]),
        ("raise SystemExit(0)", ["called exit(0)"]),
        ("import os; os._exit(7)", ["ended its process with code 7"]),
        ("import os; os.kill(os.getpid(), 9)", ["killed by SIGKILL"]),
        ("print('no DAG here')", ["made no DAG"]),
        ("def broken(:", ["SyntaxError", "line 1"]),
    ],
)
def test_a_file_that_fails(shaper, tmp_path, body, expected):
    (tmp_path / "dag.py").write_text(body)
    run = shaper("profile", "dag.py")
    assert (run.code, run.out) == (3, "")
    assert [text for text in expected if text not in run.err] == []


def test_a_file_that_hangs_leaves_no_process(shaper, tmp_path):
    (tmp_path / "dag.py").write_text(HANGS)
    run = shaper("profile", "dag.py", "--timeout=15")
    assert (run.code, "dag.py, line 3" in run.err) == (3, True), run.err
    assert_gone(tmp_path / "ids")


def test_killing_the_command_leaves_no_process(tmp_path):
    (tmp_path / "dag.py").write_text(HANGS)
    ids, environment = tmp_path / "ids", {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-m", "cosmos_shaper", "profile", "dag.py"], cwd=tmp_path, env=environment
    ) as command:
        while not (ids.exists() and ids.read_text()):
            assert command.poll() is None
            time.sleep(0.1)
        command.send_signal(signal.SIGKILL)
    assert_gone(ids)


def test_a_python_that_will_not_do(shaper, tmp_path):
    (tmp_path / "dag.py").write_text("")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    assert "has no Airflow" in shaper("profile", "dag.py", "--python=bare").err
    assert shaper("profile", "dag.py", "--python=nowhere").code == 2
    assert shaper("profile", "absent.py").code == 3


def test_the_probe_is_valid_python_3_8():
    package = ROOT / "cosmos_shaper"
    for path in [
        *package.glob("dagfile/probe/*.py"),
        package / "dagfile" / "environment.py",
        *(package / "runtime" / name for name in ("compat.py", "wiring/groups.py", "wiring/buffer_safety.py")),
    ]:
        source = Path(path).read_text()
        ast.parse(source, feature_version=(3, 8))
        assert path.name == "__init__.py" or "from __future__ import annotations" in source


def test_a_chain_as_long_as_python_allows(shaper, dag_file):
    chain = " >> ".join(f"PythonOperator(task_id='t{number}', python_callable=print)" for number in range(1200))
    path = dag_file(f'with DAG("d", start_date=START, schedule=None):\n    layer("gold") >> {chain}\n')
    run = shaper("profile", path.name, "--format=json")
    assert run.code == 0, run.err
    assert run.json["before"]["tasks"] == 1204


@pytest.mark.skipif(not DBT.exists(), reason="it runs dbt")
def test_dbt_ls_is_paid_only_when_the_project_changes(shaper, dag_file, tmp_path):
    shutil.copytree(SAMPLES / "shop", tmp_path / "project")
    path = dag_file(f"""
    from cosmos import DbtDag, LoadMode, constants
    project = PROJECT.with_name("project")
    render = RenderConfig(load_method=LoadMode.DBT_LS, dbt_executable_path={str(DBT)!r}, dbt_deps=False)
    render.invocation_mode = constants.InvocationMode.SUBPROCESS
    dag = DbtDag(
        dag_id="d",
        start_date=START,
        schedule=None,
        project_config=ProjectConfig(project),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=project / "profiles.yml"),
        render_config=render,
        operator_args={{"install_deps": False}},
    )
    """)
    run = shaper("profile", path, "--format=json")
    assert run.code == 0, run.err
    profile = run.json["profile"]
    assert [group["load_mode"] for group in profile["dbt_loading"]] == ["DBT_LS_CACHE"]
    assert profile["worker"]["parse_seconds"] == profile["import_seconds"] != profile["cold_import_seconds"]
    assert "when the dbt project changes" in run.json["verdict"]
