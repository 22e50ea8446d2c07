"""The examples in the README and under docs/ are run, and what they show is what happens."""

import re
import shlex
import shutil
from datetime import datetime

import pytest
import typer
import yaml
from cosmos import RenderConfig

import cosmos_shaper
from cosmos_shaper.cli.app import app
from cosmos_shaper.passes.registry import PASSES
from cosmos_shaper.runtime.compat import DAG
from sample_manifests.generate import generate
from tests.support.dags import EmptyOperator, common
from tests.support.linked import HOURLY, NIGHTLY, write_config
from tests.support.projects import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        if page.name != "tutorial.md"  # its steps build on each other, so it has a test of its own
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))
    ]


@pytest.fixture
def project(shaper, tmp_path, monkeypatch):
    """The sample project as the current folder, with a plain Cosmos DAG and a plan under dags/."""
    shutil.copytree(SAMPLES / "shop", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    (tmp_path / "target").mkdir()
    shutil.copy(SAMPLES / "manifest.json", tmp_path / "target")
    shutil.copy(SAMPLES / "manifest.json", tmp_path)
    shaper("shape", "target/manifest.json", "--out", "dags/warehouse.plan")
    plain = (ROOT / "examples" / "drop_in.py").read_text().replace("from cosmos_shaper", "from cosmos")
    (tmp_path / "dags" / "warehouse.py").write_text(plain)
    monkeypatch.setenv("DBT_PROJECT_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("block", blocks("console"))
def test_commands(shaper, project, block):
    if "medallion" in block:
        generate(project / "medallion")
    for step in block.replace("/tmp/", f"{project}/").split("$ ")[1:]:
        line, *shown = step.splitlines()
        program, *arguments = shlex.split(line)
        if program == "cp":
            shutil.copytree(*arguments[1:])
            continue
        run = shaper(*arguments)
        assert (program, run.code) == ("cosmos-shaper", 0), run.words
        assert [each for each in shown if each != "..." and each not in run.out.splitlines()] == []


@pytest.mark.parametrize("block", blocks("python"))
def test_python(shaper, project, block, monkeypatch):
    write_config(project, {**HOURLY, "select": ["tag:bronze"]}, NIGHTLY)
    shaper("shape", "target/manifest.json", "--out", "dags/linked.plan")
    dags = []
    monkeypatch.setattr(DAG, "__exit__", lambda dag, *_, leave=DAG.__exit__: (dags.append(dag), leave(dag, *_))[1])
    given = {"DAG": DAG, "EmptyOperator": EmptyOperator, "RenderConfig": RenderConfig, "start": datetime(2025, 1, 1)}
    exec(block, {**given, **common(project, manifest=True), "HERE": project / "dags"})
    assert dags
    assert all(dag.tasks for dag in dags)


@pytest.mark.parametrize("block", blocks("toml"))
def test_config(shaper, project, block):
    (project / "cosmos-shaper.toml").write_text(block)
    run = shaper("check", "target/manifest.json", "--format=json")
    assert (run.code, run.findings("unused-waiver")) == (0, [])


@pytest.mark.parametrize("block", blocks("yaml"))
def test_the_hook_s_config(shaper, project, block):
    ((hook,),) = (each["hooks"] for each in yaml.safe_load(block)["repos"])
    assert hook["id"] in (ROOT / ".pre-commit-hooks.yaml").read_text()
    assert shaper("check", *hook["args"]).code == 0


def test_all_that_is_public_is_documented_and_each_command_s_help_has_an_example(shaper):
    docs = "".join(page.read_text() for page in PAGES)
    commands = typer.main.get_command(app).commands
    flags = {flag for command in commands.values() for each in command.params for flag in each.opts if flag[:2] == "--"}
    named = [*cosmos_shaper.__all__, *flags - {entry.flag for entry in PASSES}]  # a pass's entry holds its help
    assert [name for name in named if name not in docs and f"`{name[2:].replace('-', '_')}`" not in docs] == []
    assert all(f"Example: cosmos-shaper {name} " in shaper(name, "--help").words for name in commands)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
