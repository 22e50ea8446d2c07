"""weekly waits for hourly and nightly. hourly reads nightly without waiting. No DAG takes gold."""

import pytest

from tests.support.projects import LAYERS, check, node, write_manifest

NODES = [
    node("bronze/night/a"),
    node("bronze/hour/b"),
    node("silver/hour/d", "a"),
    node("silver/week/c", "a", "b"),
    *(check(f"silver/agree{number}", "c", "b") for number in range(2)),
    *(node(f"gold/lost/x{number}") for number in range(2)),
]
CONFIG = """
dags = [
  {id = "weekly", schedule = "@weekly", select = ["c"]},
  {id = "hourly", schedule = "0 * * * *", select = ["b", "d"], no_wait = ["nightly"]},
  {id = "nightly", schedule = "0 3 * * *", select = ["a", "b", "d"]},
]
"""


@pytest.fixture
def report(shaper, tmp_path):
    (tmp_path / "cosmos-shaper.toml").write_text(CONFIG)
    arguments = [write_manifest(tmp_path / "manifest.json", NODES), *(f"--layer={name}=tag:{name}" for name in LAYERS)]
    return lambda command, *flags: shaper(command, *arguments, *flags)


def test_text(report):
    run = report("analyze")
    assert "hourly └╌ reads nightly, without waiting" in run.words
    assert "weekly ├─ waits for hourly, with 1 sensor └─ waits for nightly, with 1 sensor" in run.words
    for dag in report("analyze", "--format=json").json["dags"]:
        assert f"{dag['id']} {dag['schedule']} {len(dag['nodes'])} {dag['tasks']} {dag['edges']} " in run.words


def test_the_run_of_all_is_the_sum_of_each(report):
    found = report("analyze", "--format=json").json
    assert found["run_cost"]["runs"][-1]["worker_tasks"] == sum(
        dag["run_cost"]["worker_tasks"] for dag in found["dags"]
    )


def test_pictures(report):
    after = report("analyze", "--format=markdown").out.split("```mermaid")[2]
    box = {name: after.split(f'["{name}<br>')[0].split()[-1] for name in ("hourly", "nightly", "weekly")}
    assert f'{box["hourly"]} -->|"1 sensor"| {box["weekly"]}' in after
    assert f'{box["nightly"]} -.->|"last data"| {box["hourly"]}' in after
    page = report("analyze", "--format=html").out
    assert (page.count('class="arrow sensor"'), page.count('class="arrow unwaited"')) == (2, 1)


def test_each_kind_of_finding_is_one_cause(report):
    causes = {cause["code"]: cause for cause in report("check", "--format=json").json["causes"]}
    assert "empty-layer" not in causes
    assert causes["node-in-no-dag"]["fix"].startswith("Add path:models/gold/lost to a DAG's `select`")
    assert causes["node-in-two-dags"]["problem"].startswith("hourly and nightly select the same 2 nodes")
    assert causes["test-across-dags"]["problem"].startswith("2 tests, such as agree0, read nodes of hourly and weekly")
    assert "24 hours old" in causes["slower-upstream"]["problem"]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "github", "gitlab", "sarif", "junit"])
def test_every_format_has_these_findings(report, format):
    run = report("check", "--format", format)
    assert run.code == 1
    assert all(
        code in run.out for code in ("node-in-no-dag", "node-in-two-dags", "test-across-dags", "slower-upstream")
    )


def test_shape_prints_the_loop_for_the_dag_file(report):
    assert "for planned in planned_dags(PLAN):" in report("shape", "--out=a.plan").out
