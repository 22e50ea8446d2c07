import os
import pty
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import pytest

from cosmos_shaper.cli.running import progress_bar
from cosmos_shaper.dagfile.failures import hint_for
from tests.support.dags import DEPLOYMENT
from tests.support.processes import HANGS, assert_gone
from tests.support.projects import DBT, SAMPLES, needs_dbt, node, wide, write_project

PLAIN = """from datetime import datetime
from airflow import DAG
{}
dag = DAG(__file__.rpartition("/")[2], start_date=datetime(2025, 1, 1), schedule=None)
"""
LEAVES_TRACES = """import os, subprocess, sys, time
from airflow.settings import engine
with engine.begin() as connection:
    connection.exec_driver_sql("create table trace (id int)")
assert "TRACE" not in os.environ and "trace" not in sys.modules
os.environ["TRACE"], sys.modules["trace"] = "1", sys
if os.path.exists("left"):
    state = subprocess.run(["ps", "-o", "stat=", "-p", open("left").read()], capture_output=True).stdout
    assert state.strip()[:1] in (b"", b"Z")
open("left", "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def rows_of(report):
    return {row["file"].removeprefix("dags/"): row for row in report["files"]}


def test_every_kind_of_file_is_a_row(shaper, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX", "regexp")
    monkeypatch.setenv("AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT", "0.5")
    bodies = {
        "a_first.py": LEAVES_TRACES,
        "b_second.py": LEAVES_TRACES,
        "crashes.py": "import ctypes; ctypes.string_at(0)",
        "exits.py": "raise SystemExit(0)",
        "hangs.py": HANGS,
        "imports.py": "import company.names",
        "kills_its_group.py": "import os; os.killpg(0, 9)",
        "raises.py": "print('half way'); 1 / 0",
        "team/waits.py": "import time, helper; time.sleep(0.6)",
        "old_1.py": "1 / 0",
        "team/draft.py": "1 / 0",
    }
    write(tmp_path / "dags", {name: PLAIN.format(body) for name, body in bodies.items()})
    others = {"helper.py": "import airflow  # for DAGs", "safe.py": "1 / 0", "../plugins/company/names.py": ""}
    write(tmp_path / "dags", {".airflowignore": r"^old_\d", "team/.airflowignore": "draft", **others})
    with zipfile.ZipFile(tmp_path / "dags" / "bundle.zip", "w") as archive:
        archive.writestr("zipped.py", PLAIN.format("import inside"))
        archive.writestr("inside.py", "")
        archive.writestr("below/unseen.py", PLAIN.format("1 / 0"))
    run = shaper("profile", "dags", "--format=json", "--timeout=3")
    rows = rows_of(run.json)
    failed = ["crashes.py", "exits.py", "hangs.py", "imports.py", "kills_its_group.py", "raises.py"]
    assert (run.code, list(rows)[:7]) == (0, [*failed, "team/waits.py"])
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(failed, "failed"),
        **dict.fromkeys(["a_first.py", "b_second.py", "bundle.zip/zipped.py"], "loaded"),
        "team/waits.py": "over_timeout",
        "helper.py": "no_dag",
    }
    said = ["SIGSEGV", "exit(0)", "hangs.py, line 5", "'company'", "killed", "ZeroDivisionError"]
    assert [text for name, text in zip(failed, said, strict=True) if text not in rows[name]["error"]] == []
    assert rows["raises.py"]["output"] == ["half way"]
    assert rows["imports.py"]["remedy"]["command"].startswith("PYTHONPATH=plugins")
    assert rows["team/waits.py"]["import_seconds"] - rows["team/waits.py"]["cpu_seconds"] > 0.5
    assert rows["bundle.zip/zipped.py"]["cpu_seconds"] < 0.1  # it is not charged for importing Cosmos
    assert "6 do not load" in run.json["verdict"]
    assert "11/11" in run.err
    assert_gone(tmp_path / "ids")


def test_the_worst_file_leads_and_the_models_are_counted_across_files(shaper, dag_file, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX", "glob")
    head = 'with DAG("{}", start_date=START, schedule=None):\n    '.format
    dag_file(head("wide") + 'layer("bronze") >> layer("silver")\n    import time; time.sleep(1)', "dags/wide.py")
    dag_file(head("tenant") + 'layer("gold", operator_args={"vars": {"tenant": 1}})', "dags/tenant.py")
    dag_file("1 / 0", "dags/wide_old.py")
    planned = """from cosmos_shaper import DbtLayers
    profile = ProfileConfig("shop", "dev", profiles_yml_filepath=__file__)
    DbtLayers(PROJECT / "a.plan", project_config=ProjectConfig(PROJECT), profile_config=profile)
    """
    dag_file(head("batched") + planned, "dags/batched.py")
    lost = [node("other/lost"), node("other/waived"), node("other/inlined", materialized="ephemeral")]
    write_project(tmp_path / "dags", [*wide(40, 30, 3), *lost])
    layers = ["--layer=gold=path:models/gold s0 s1", "--batch-size=10", *DEPLOYMENT]
    assert shaper("shape", "dags/shop/manifest.json", *layers, "--out=dags/shop/a.plan").code == 0
    waiver = '[[waivers]]\ncode = "node-in-no-layer"\nnodes = ["waived"]\nreason = "By hand."'
    write(tmp_path, {"dags/.airflowignore": "*_old.py", "cosmos-shaper.toml": waiver})
    lines = shaper("profile", "dags").out.splitlines()
    text = " ".join(" ".join(lines).split())
    assert lines[0].startswith("dags: 3 files load in ")
    assert "No DAG runs 1 model. 2 models run more than once. Cause: dags/wide.py: Line " in text
    assert "bronze >> silver makes 1,200 edges. Fix: A buffer makes it 70" in text
    assert next(line for line in lines if line.startswith("Next")) == "Next: cosmos-shaper rewrite dags/wide.py"
    assert "No DAG runs (1) models/other: lost Run more than once (5)" in text
    assert "In batched/gold and wide/silver: s0 and s1" in text
    assert "In batched/gold and tenant/gold, with different profiles or vars: g0, g1 and g2" in text


@needs_dbt
def test_a_cold_and_a_warm_load(shaper, dag_file, tmp_path):
    project = shutil.copytree(SAMPLES / "shop", tmp_path / "project", ignore=shutil.ignore_patterns("target"))
    write(project, {"target/manifest.json": (SAMPLES / "manifest.json").read_text()})
    body = f"""
    from cosmos import DbtDag, LoadMode, constants
    project = Path({str(project)!r})
    render = RenderConfig(load_method=LoadMode.DBT_LS, dbt_executable_path={str(DBT)!r}, dbt_deps=False)
    render.invocation_mode, render.exclude = constants.InvocationMode.SUBPROCESS, ["top_orders"]
    dag = DbtDag(
        dag_id="d",
        start_date=START,
        project_config=ProjectConfig(project),
        profile_config=ProfileConfig("shop", "dev", profiles_yml_filepath=project / "profiles.yml"),
        render_config=render,
        operator_args={{"install_deps": False}},
    )
    """
    dag_file(body, "dags/listed.py")
    report = shaper("profile", "dags", "--format=json").json
    (row,) = report["files"]
    assert row["cold_cpu_seconds"] > row["cpu_seconds"] + 0.5  # dbt's own process counts
    assert row["cold_import_seconds"] > 0
    assert [entry["node"] for entry in report["coverage"]["not_run"]] == ["model.shop.top_orders"]


def test_killing_the_command_leaves_no_process(tmp_path):
    write(tmp_path, {"dags/hangs.py": PLAIN.format(HANGS)})
    ids, environment = tmp_path / "ids", {**os.environ, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "cosmos_shaper", "profile", "dags"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
        while not (ids.exists() and ids.read_text()):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(signal.SIGKILL)
    assert_gone(ids)


@pytest.mark.parametrize(
    ("flag", "said"), [("--format=html", "name one DAG file"), ("--output=a.py", "overwrite"), ("--format=jsn", "json")]
)
def test_refusals(shaper, flag, said):
    run = shaper("profile", ".", flag)
    assert (run.code, said in run.err) == (2, True)


@pytest.mark.parametrize(
    ("module", "advice"),
    [("include", "PYTHONPATH=."), ("names", "PYTHONPATH='my lib'"), ("pandas", "Install"), ("airflow.x", "Install")],
)
def test_pythonpath_is_suggested_where_it_fits(tmp_path, monkeypatch, module, advice):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    write(tmp_path, {".git/HEAD": "", "include/sql/queries.py": "", "my lib/names.py": ""})
    hint = hint_for(f"raised ModuleNotFoundError: No module named '{module}'", tmp_path / "dags" / "a.py")
    assert advice in hint
    assert ("PYTHONPATH" in hint) == (module != "airflow.x")


def test_a_terminal_gets_a_bar(monkeypatch):
    reader, writer = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(writer, "w", encoding="utf-8") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress_bar() as show_file:
            show_file(1, 4, "[red]a.py")
        print("\nthe end", file=terminal, flush=True)
        with open(reader, encoding="utf-8") as screen:
            shown = "".join(iter(screen.readline, "the end\n"))
    assert ["━" in shown, "1/4" in shown, "[red]a.py" in shown] == [True] * 3
