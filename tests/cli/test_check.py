import json
import re
import shlex

import pytest

from cosmos_shaper.findings.catalog import CODES
from tests.support.projects import LAYER_FLAGS, ROOT, layer_files, node, wide, write_manifest, write_project

BACKWARD = [*wide(3, 3, 1), node("bronze/early", "s0"), node("bronze/earlier", "g0")]


@pytest.fixture
def manifest(tmp_path):
    return lambda nodes: write_manifest(tmp_path / "manifest.json", nodes).name


def codes(run):
    return [finding["code"] for finding in run.json["findings"]]


def test_a_plain_explosion_fails_and_its_plan_passes(shaper, manifest):
    path = manifest(wide(900, 900))
    run = shaper("check", path)
    assert (run.code, run.out[:8]) == (1, "Failed: ")
    assert {"edge-explosion", "slow-import"} == set(codes(shaper("check", path, "--format=json")))
    shaper("shape", path, "--out=a.plan")
    run = shaper("check", path, "--plan=a.plan")
    assert (run.code, run.out.splitlines()[0]) == (0, "Passed. The shaped DAG has 1,801 tasks and 1,800 edges.")


@pytest.mark.parametrize(
    ("flag", "fits", "breaks", "code"),
    [
        ("max-edges", 12, 11, "too-many-edges"),
        ("max-tasks", 7, 6, "too-many-tasks"),
        ("max-group-size", 4, 3, "oversized-group"),
        ("import-timeout", 5, 0.001, "slow-import"),
    ],
)
def test_budgets_from_the_config_and_from_flags(shaper, manifest, tmp_path, flag, fits, breaks, code):
    path = manifest(wide(4, 3))
    (tmp_path / "cosmos-shaper.toml").write_text(f"[budgets]\n{flag} = {breaks}\n")
    run = shaper("check", path, "--format=json")
    assert (run.code, code in codes(run)) == (1, True)
    assert shaper("check", path, f"--{flag}={fits}").code == 0
    assert "is not a number" in shaper("check", path, f"--{flag}=many").err


def test_a_stale_plan_names_the_nodes_and_a_command_that_renews_it(shaper, manifest):
    flags = [
        *LAYER_FLAGS,
        "--test-behavior=build",
        "--fix-order",
        "--max-group-size=2",
        "--airflow=2.11",
        "--exclude=b2",
    ]
    shaper("shape", manifest(BACKWARD), "--out", "it's.plan", *flags)
    assert shaper("check", "manifest.json", "--plan", "it's.plan").code == 0
    manifest([*wide(3, 2, 1), node("gold/new"), node("bronze/early", "s1"), BACKWARD[-1]])
    run = shaper("check", "manifest.json", "--plan", "it's.plan", "--format=json")
    stale = run.findings("stale-plan")
    assert [each["nodes"] for each in stale] == [["model.shop.new"], ["model.shop.s2"], ["model.shop.early"]]
    assert shaper(*shlex.split(stale[0]["message"].partition("Renew it with: ")[2])[1:]).code == 0
    assert shaper("check", "manifest.json", "--plan", "it's.plan", *flags[:5], *flags[6:]).code == 0


@pytest.mark.parametrize("kind", ["detected", "files"])
def test_a_plan_is_stale_only_when_the_dag_would_change(shaper, tmp_path, kind):
    folder = write_project(tmp_path, wide(3, 3, 3, tested=True))
    inputs = layer_files(folder) if kind == "files" else [folder / "manifest.json"]
    shaper("shape", *inputs, "--out=a.plan", "--test-behavior=none", *(["--exclude=b1"] * (kind == "detected")))
    write_project(tmp_path, [{**each, "raw_code": "select 2"} for each in wide(3, 3, 3, tested=True)])
    assert shaper("check", *inputs, "--plan=a.plan").code == 0
    for change in ("--test-behavior=build", "--wiring=lineage", "--airflow=2.11"):
        assert shaper("check", *inputs, "--plan=a.plan", change, "--format=json").findings("stale-plan")
    assert shaper("check", *inputs, "--plan=absent.plan").code == 3


def test_severities_and_waivers(shaper, manifest, tmp_path):
    path, config = manifest(BACKWARD), tmp_path / "cosmos-shaper.toml"
    config.write_text('[severity]\nbackward-edge = "warning"\n')
    assert shaper("check", path).code == 0
    config.write_text("""
        waivers = [
            {code = "backward-edge", nodes = ["earlie?"], reason = "A daily lag is fine."},
            {code = "empty-layer", reason = "Old."},
        ]
    """)
    run = shaper("check", path, "--format=json")
    assert (run.code, codes(run)) == (1, ["backward-edge", "unused-waiver"])
    assert [(each["nodes"][0], each["reason"]) for each in run.json["waived"]] == [
        ("model.shop.earlier", "A daily lag is fine.")
    ]


def test_mistakes_in_the_gate_s_config_come_all_at_once(shaper, manifest, tmp_path):
    (tmp_path / "cosmos-shaper.toml").write_text("""
        max_edges = 5
        waivers = [{code = "backward-edge"}, {code = "backwards-edge", reason = "x"}]
        severity = {early-test = "fatal"}
        budgets = {max_tasks = -1}
    """)
    run = shaper("check", manifest(BACKWARD))
    assert (run.code, "5 problems" in run.err) == (2, True)
    assert all(text in run.err for text in ("[budgets] table", "no 'reason'", "Did you mean 'backward-edge'"))


def test_old_findings_are_accepted_in_one_step_and_new_ones_fail(shaper, manifest, tmp_path):
    assert shaper("check", manifest(BACKWARD), "--accept").code == 0
    assert shaper("check", "manifest.json").out.startswith("Passed: 2 accepted.")
    run = shaper("check", manifest([*BACKWARD[:-1], node("silver/new", "g0")]), "--format=json")
    assert (run.code, codes(run)) == (1, ["backward-edge", "unused-waiver"])
    assert run.json["findings"][0]["nodes"][0] == "model.shop.new"
    assert shaper("check", "manifest.json", "--accept", "--max-tasks=1").code == 1
    (tmp_path / "cosmos-shaper-baseline.json").write_text('{"mine": 1}')
    assert shaper("check", "manifest.json", "--accept").code == 3
    assert (tmp_path / "cosmos-shaper-baseline.json").read_text() == '{"mine": 1}'


def test_analyze_compares_shapes_in_seconds(shaper, manifest, tmp_path):
    nodes = [node("bronze/slow"), node("bronze/quick"), node("silver/a", "slow"), node("silver/b", "quick")]
    times = [
        {"unique_id": f"model.shop.{name}", "execution_time": time}
        for name, time in [("slow", 9), ("quick", 1), ("b", 9)]
    ]
    (tmp_path / "run_results.json").write_text(json.dumps({"results": times}))
    arguments = ["analyze", manifest(nodes), "--wiring=lineage", "--run-results=run_results.json", "--slots=1"]
    comparison = shaper(*arguments, "--format=json").json["comparison"]
    assert [(each["edges"], each["critical_path"]) for each in comparison["shapes"]] == [(4, 18)] * 3 + [(2, 18)]
    assert (comparison["shapes"][0]["simulated_run"], comparison["untimed_nodes"]) == (28, 1)
    assert "Estimate" in shaper(*arguments).out
    assert shaper("analyze", "manifest.json", "--run-results=manifest.json").code == 3
    assert shaper("analyze", "manifest.json", "--slots=0").code == 2


def test_every_code_in_the_source_is_explained(shaper):
    source = "".join(path.read_text() for path in (ROOT / "cosmos_shaper").rglob("*.py"))
    assert [code for code in CODES if f'"{code}"' not in source] == []
    assert all("Fix:" in shaper("explain", code).out for code in CODES)
    assert "Did you mean 'backward-edge'" in shaper("explain", "backward").err
    assert set(re.findall(r'Finding\(\s*"([\w-]+)"', source)) <= set(CODES)


def test_a_plan_follows_its_flags_and_today_s_config(shaper, manifest, tmp_path):
    config = tmp_path / "cosmos-shaper.toml"
    layers = '[layers.bronze]\nselect = "tag:bronze"\ntest_behavior = "none"\n[layers.silver]\nselect = "tag:silver"\n'
    config.write_text(f"fix_order = true\n{layers}")
    shaper("shape", manifest(wide(3, 3, tested=True)), "--out=a.plan", "--exclude=b1")
    check = ["check", "manifest.json", "--plan=a.plan", "--format=json"]
    assert shaper(*check).code == 0
    config.write_text(layers)
    (stale,) = shaper(*check).findings("stale-plan")
    assert stale["message"].endswith("Renew it with: cosmos-shaper shape manifest.json --out a.plan --exclude b1")
    assert (
        "--test-behavior after_each"
        in shaper(*check, "--test-behavior=after_each").findings("stale-plan")[0]["message"]
    )


def test_layer_files_in_another_order_make_a_plan_stale(shaper, tmp_path):
    files = layer_files(write_project(tmp_path, wide(1, 1, 1)))
    shaper("shape", *files, "--out=a.plan")
    assert shaper("check", *files[::-1], "--plan=a.plan", "--format=json").findings("stale-plan")


def test_a_waiver_for_one_node_hides_no_other_s_change(shaper, manifest, tmp_path):
    (tmp_path / "cosmos-shaper.toml").write_text('waivers = [{code = "stale-plan", nodes = "b1", reason = "Soon."}]')
    shaper("shape", manifest(wide(1, 1)), "--out=a.plan")
    assert [shaper("check", manifest(wide(size, 1)), "--plan=a.plan").code for size in (2, 3)] == [0, 1]


def test_a_node_in_two_chains_is_read_from_its_own_chain(shaper, manifest, tmp_path):
    (tmp_path / "cosmos-shaper.toml").write_text("""
        layers = [
            {name = "x1", select = "b"}, {name = "x2", select = "s"},
            {name = "y1", select = "b", after = []}, {name = "y2", select = "s"},
        ]
    """)
    assert set(codes(shaper("check", manifest([node("bronze/b"), node("silver/s", "b")]), "--format=json"))) == {
        "node-in-two-layers"
    }
