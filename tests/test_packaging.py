"""The ways in which people get and call the program."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.projects import ROOT, SAMPLES, node, wide, write_manifest

UV = ROOT / ".venvs" / "uv" / "bin" / "uv"
needs_uv = pytest.mark.skipif(not UV.exists(), reason="`make test` installs uv")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_uv
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_main_job_from_an_install_outside_the_checkout(tmp_path, way):
    if way == "wheel":
        run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"cosmos-shaper @ git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    run(UV, "pip", "install", "--python", tmp_path / "env", source)
    program, manifest = tmp_path / "env" / "bin" / "cosmos-shaper", SAMPLES / "manifest.json"
    run(program, "shape", manifest, "--out=a.plan", cwd=tmp_path)
    assert "Passed" in run(program, "check", manifest, "--plan=a.plan", "--format=html", cwd=tmp_path)
    assert "Fix:" in run(program, "explain", "stale-plan", cwd=tmp_path)
    assert list(tmp_path.glob("env/lib/*/site-packages/cosmos_shaper/py.typed"))
    shutil.copy(ROOT / "examples" / "drop_in.py", tmp_path)
    shutil.copytree(SAMPLES / "shop", tmp_path / "shop", ignore=shutil.ignore_patterns("target"))
    (tmp_path / "shop" / "target").mkdir()
    shutil.copy(manifest, tmp_path / "shop" / "target")
    environment = {**os.environ, "DBT_PROJECT_DIR": str(tmp_path / "shop")}
    assert "15 tasks" in run(
        program, "profile", "drop_in.py", "--python", sys.executable, cwd=tmp_path, env=environment
    )


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "target").mkdir()
    write_manifest(tmp_path / "target" / "manifest.json", [*wide(3, 3), node("bronze/early", "s0")])
    shape = ["shape", "target/manifest.json", "--fix-order", "--out=dags/warehouse.plan"]
    run(sys.executable, "-m", "cosmos_shaper", *shape, cwd=tmp_path)
    return tmp_path


def shell(script, folder, **variables):
    environment = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}", **variables}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(("plan", "code"), [("", 1), ("dags/warehouse.plan", 0), ("$(touch run); x", 3)])
def test_the_github_action(repository, plan, code):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]
    (repository / "cosmos-shaper").symlink_to(sys.prefix)
    inputs = dict(zip(step["env"], ("target/manifest.json\n", plan, "--max-edges=50\n  --max-tasks=9\n"), strict=True))
    done = shell(step["run"], repository, RUNNER_TEMP=str(repository), GITHUB_STEP_SUMMARY="summary.md", **inputs)
    assert done.returncode == code
    assert ("::error file=models/bronze/early.sql" in done.stdout) == (code == 1)
    assert ("```mermaid" in (repository / "summary.md").read_text()) == (code < 2)
    assert not (repository / "run").exists()


@pytest.mark.parametrize(
    ("base", "plan", "said"),
    [
        ("before", "dags/warehouse.plan", "Tasks: 1 added."),
        ("before", "dags/new.plan", "Not compared: the base has no such plan."),
        ("--upload-pack=touch run", "dags/warehouse.plan", "Not compared: the base cannot be fetched."),
    ],
)
def test_the_github_action_compares_the_plan_with_the_base_s(repository, base, plan, said):
    """In a shallow clone, as actions/checkout leaves it."""
    commit = "git add . && git -c user.name=test -c user.email=test@example.com commit -qm"
    assert shell(f"git init -q && {commit} before && git branch before", repository).returncode == 0
    nodes = [*wide(4, 3), node("bronze/early", "s0")]
    write_manifest(repository / "target" / "manifest.json", nodes)
    shape = f"cosmos-shaper shape target/manifest.json --fix-order --out {plan}"
    assert shell(f'{shape} && {commit} after && git clone -q --depth=1 "file://$PWD" clone', repository).returncode == 0
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][2]
    (repository / "cosmos-shaper").symlink_to(sys.prefix)
    variables = {"RUNNER_TEMP": str(repository), "GITHUB_STEP_SUMMARY": "../summary.md"}
    done = shell(step["run"], repository / "clone", **variables, **dict(zip(step["env"], (plan, base), strict=True)))
    assert (done.returncode, said in (repository / "summary.md").read_text()) == (0, True), done.stderr
    assert not list(repository.rglob("run"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint(tmp_path):
    """actionlint reads only workflows, so the action's steps are linted as those of a reusable one."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {**fields, "type": "string"} for name, fields in action["inputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    for folder in (".git", ".github/workflows", "tools/cosmos-shaper"):
        (tmp_path / folder).mkdir(parents=True)
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (tmp_path / ".github/workflows/steps.yml").write_text(yaml.safe_dump(workflow))
    shutil.copy(ROOT / "examples" / "ci" / "github.yml", tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path / "tools/cosmos-shaper")
    assert run("actionlint", cwd=tmp_path) == ""
    assert not any("${{" in step["run"] for step in job["steps"])


def test_the_gitlab_example(repository):
    job = yaml.safe_load((ROOT / "examples" / "ci" / "gitlab.yml").read_text())["dag"]
    assert shell("\n".join(job["script"]), repository).returncode == 0
    assert all(
        (repository / name).exists()
        for name in (*job["artifacts"]["paths"], job["artifacts"]["reports"]["codequality"])
    )


def test_the_pre_commit_hook(repository):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"]  # or a commit that only deletes a model would skip it
    done = shell(" ".join([hook["entry"], *hook["args"]]), repository)
    assert (done.returncode, "backward-edge" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("words", "offered"), [("ver", "verify"), ("check --max-e", "--max-edges"), ("explain back", "backward-edge")]
)
def test_shell_completion(tmp_path, words, offered):
    asking = {"COMP_WORDS": f"cosmos-shaper {words}", "COMP_CWORD": str(len(words.split()))}
    assert shell("cosmos-shaper", tmp_path, _COSMOS_SHAPER_COMPLETE="complete_bash", **asking).stdout.split() == [
        offered
    ]
