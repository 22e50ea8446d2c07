"""The project's own hosted CI."""

import ast
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.projects import ROOT

WORKFLOWS = ROOT / ".github" / "workflows"
REGISTRY = "cosmos_shaper/runtime/patches/registry.py"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint():
    done = subprocess.run(["actionlint", WORKFLOWS / "ci.yml", WORKFLOWS / "newest.yml"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b""), done.stderr


@pytest.mark.parametrize(("name", "script"), [("ci.yml", ".ci/run"), ("newest.yml", ".ci/newest")])
def test_each_workflow_runs_a_script_that_is_there(name, script):
    (job,) = yaml.safe_load((WORKFLOWS / name).read_text())["jobs"].values()
    assert job["steps"][-1] == {"run": script}
    assert os.access(ROOT / script, os.X_OK)


@pytest.fixture
def tested_range(tmp_path):
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    (tmp_path / REGISTRY).parent.mkdir(parents=True)
    shutil.copy(ROOT / REGISTRY, tmp_path / REGISTRY)

    def run(action, airflow, *more):
        (tmp_path / "installed").write_text(f"apache-airflow=={airflow}\nastronomer-cosmos==1.9.0\ndbt-core==1.9.0\n")
        command = [sys.executable, ROOT / ".ci" / "tested_range.py", action, "installed", *more]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    return run


def test_the_weekly_run_tries_the_tuned_path(tested_range, tmp_path):
    tested_range("widen", "7.10.1")
    statements = ast.parse((tmp_path / REGISTRY).read_text()).body
    (tested,) = (each.value for each in statements if isinstance(each, ast.AnnAssign) and each.target.id == "TESTED")
    assert ((7, 10), (7, 10)) in ast.literal_eval(tested)["airflow"]


@pytest.mark.parametrize(
    ("airflow", "code", "verdict"),
    [
        ("7.10.1", "0", "can be raised** to apache-airflow 7.10.1."),
        ("7.10.1", "1", "must stay"),
        ("3.3.9", "0", "already"),
    ],
)
def test_the_weekly_verdict(tested_range, airflow, code, verdict):
    assert verdict in tested_range("report", airflow, code)
