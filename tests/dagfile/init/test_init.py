"""The command, with its steps followed as a user would."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from cosmos_shaper.cli.init import save_configs
from cosmos_shaper.cli.running import child_for
from cosmos_shaper.config.resolve import resolve_settings
from cosmos_shaper.dagfile.child import Question
from cosmos_shaper.dagfile.init.config import config_text
from cosmos_shaper.dagfile.init.draft import draft
from cosmos_shaper.dagfile.init.trial import tried
from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.specs import Deployment, LayerSpec
from tests.support.projects import DBT, ROOT, needs_dbt


@pytest.fixture
def dags(shaper, dags_folder, tmp_path):
    return dags_folder(tmp_path).relative_to(tmp_path)


def follow(shaper, report, file):
    """Runs each command and pastes each piece of code. Returns the last command's run."""
    for step in re.split(r"^\d+\. ", report, flags=re.M)[1:]:
        words, _, body = step.partition("\n\n")
        words, body = " ".join(words.split()), body.rstrip("\n") + "\n"
        lines = file.read_text().splitlines(keepends=True)
        if found := re.search(r"replace lines? (\d+)(?: to (\d+))? with", words):
            file.write_text("".join([*lines[: int(found[1]) - 1], body, *lines[int(found[2] or found[1]) :]]))
        elif words.startswith("Add to its imports"):
            file.write_text("".join([*lines[:1], body, *lines[1:]]))
        elif not words.startswith("Wrote"):
            for program, *arguments in map(shlex.split, body.splitlines()):
                run = shutil.copy(*arguments) if program == "cp" else shaper(*arguments)
    return run


def test_the_examples(shaper, dags, monkeypatch):
    """Two of them as one file, which so has a plan for each DAG."""
    with sqlite3.connect("tenants.db") as database:
        database.executescript("""
            create table tenants as select 'north' as name union select 'south';
            create table subscriptions as select name tenant, iif(name = 'north', 'core', 'gold') tag from tenants;
        """)
    monkeypatch.setenv("TENANTS_DATABASE", "tenants.db")
    monkeypatch.setenv("DBT_PROJECT_DIR", str((dags / "shop").absolute()))
    file = dags / "my dags.py"
    file.write_text("".join((ROOT / "examples" / name).read_text() for name in ("drop_in.py", "many_dags.py")))
    run = shaper("init", file, "--write")
    assert "can load 5 layers from 3 plans. The steps below were tried, and give the same 3 DAGs." in run.words
    proof = follow(shaper, run.out, file)
    assert (proof.code, file.read_text().count("DbtLayers("), "DbtDag(" in file.read_text()) == (0, 2, False), (
        proof.words
    )
    assert shaper("init", file).out == f"{file} loads a plan already.\n"


def test_a_difference_is_reported_and_no_file_is_overwritten(shaper, dags, head):
    body = """
def guarded(name):
    group = layer(name)
    EmptyOperator(task_id=f"{name}_ready") >> group
    return group

with DAG("d", start_date=datetime.now(), schedule=None):  # größe
    guarded("bronze") >> guarded("silver")
"""
    data = ("# coding: latin-1\n" + head + body).replace("\n", "\r\n").encode("latin-1")
    (dags / "a.py").write_bytes(data)
    Path("cosmos-shaper.toml").write_text("# mine")
    run = shaper("init", dags / "a.py", "--format=json")
    assert (run.json["same"], run.json["differences"]) == (
        False,
        ["bronze_ready is missing.", "silver_ready is missing."],
    )
    assert "would not make the same DAG" in run.json["verdict"]
    assert "start_date changes at every parse" in run.json["not_compared"][0]
    with pytest.raises(UsageError, match=r"cosmos-shaper\.toml exists"):
        save_configs({"new.toml": b"", "cosmos-shaper.toml": b""})
    assert not Path("new.toml").exists()
    assert (Path("cosmos-shaper.toml").read_text(), (dags / "a.py").read_bytes()) == ("# mine", data)


@needs_dbt
def test_a_dag_that_asks_dbt_at_each_parse(dags, head):
    body = f"""
from cosmos.constants import InvocationMode

render = RenderConfig(exclude=["top_orders"], dbt_executable_path={str(DBT)!r}, dbt_deps=False)
render.invocation_mode = InvocationMode.SUBPROCESS
arguments = {{"project_config": ProjectConfig(ROOT), "operator_args": {{"install_deps": False}}}}
listed = DbtDag(dag_id="d", profile_config=PROFILE, render_config=render, **arguments, **WHEN)
"""
    (dags / "a.py").write_text(head + body)
    child, data = child_for(None, "600"), (dags / "a.py").read_bytes()
    (noted, before), _ = child.ask("dags/a.py", [Question(note_calls=True), Question(compare=True)])
    found = draft(noted, "dags/a.py", data)
    assert tried(found, child, "dags/a.py", data, before).not_tried == "dags/shop/dbt_ls.jsonl does not exist yet"
    environment = {**os.environ, "PATH": f"{DBT.parent}:{os.environ['PATH']}", "DBT_PROFILES_DIR": "dags/shop"}
    subprocess.run(found.plans[0].commands[0], shell=True, check=True, env=environment)
    assert "audit_log_run" in before.full.dags[0].tasks  # a package's model, whose path a manifest would change
    assert tried(found, child, "dags/a.py", data, before) == (None, [], [])


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["missing.py"], 3, "does not exist"),
        (["."], 2, "is a folder"),
        (["a.py", "--output=pyproject.toml"], 2, "overwrites nothing"),
        (["a.py", "--write"], 2, "would hide the config in pyproject.toml"),
        (["a.py", "--config=pyproject.toml"], 2, "a config of its own"),
        (["a.py", "--format=html"], 2, "not one of text, json"),
    ],
)
def test_refusals(shaper, arguments, code, said):
    Path("pyproject.toml").write_text("[tool.cosmos-shaper]\nfix_order = true\n")
    run = shaper("init", *arguments)
    assert (run.code, said in run.err) == (code, True)


def test_a_selector_stays_text_in_the_config(tmp_path):
    select = ('tag:a"b', "tag:c\\d", "tag:größe\x7f", "tag:'\U0001f600'", *(f"tag:many_{n}" for n in range(9)))
    (tmp_path / "a.toml").write_text(config_text([LayerSpec("a", select, after=())], Deployment()), encoding="utf-8")
    assert resolve_settings(str(tmp_path / "a.toml"), {}, {}).layers[0].select == select
