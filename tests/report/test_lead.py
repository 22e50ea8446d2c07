"""A report opens with the verdict, the cause and a command that does what it says."""

import re
import shlex

import pytest

from tests.support.projects import LAYERS, check, needs_shared, node, random_nodes, real_arguments, wide, write_manifest

LAYER_FLAGS = [f"--layer={layer}=path:models/{layer}" for layer in LAYERS]
HUB = [node("silver/dates", "days"), node("silver/days"), *(node(f"bronze/r{n}", "dates") for n in range(5))]


@pytest.fixture
def manifest(tmp_path):
    return lambda nodes: write_manifest(tmp_path / "my manifest.json", nodes).name


def causes(report, code):
    return [cause for cause in report["causes"] if cause["code"] == code]


def test_one_model_is_one_cause(shaper, manifest):
    path = manifest([*HUB, node("bronze/other", "s"), node("silver/s")])
    first, second = causes(shaper("check", path, "--format=json").json, "backward-edge")
    assert (len(first["findings"]), len(second["findings"])) == (5, 1)
    assert first["fix"] == "Move dates, with what it needs (days), to bronze. Or shape with --fix-order."
    for format in ("text", "markdown", "html", "github", "junit"):
        words = shaper("check", path, "--format", format).words
        assert words.index("Failed: 6 errors") < words.index("needed by 5 models") < words.index("--out dags/shop.plan")


@pytest.mark.parametrize("seed", range(1, 7))
def test_the_advised_moves_end_their_edges_and_make_none(shaper, manifest, seed):
    def backward(nodes):
        report = shaper("check", manifest(nodes), *LAYER_FLAGS, "--format=json").json
        edges = {tuple(found["nodes"][:2]) for found in report["findings"] if found["code"] == "backward-edge"}
        return report, edges

    nodes = random_nodes(seed, backward=0.3)
    report, before = backward(nodes)
    assert sorted(number for cause in report["causes"] for number in cause["findings"]) == list(
        range(len(report["findings"]))
    )
    by_name, cured = {each["name"]: each for each in nodes}, set()
    for cause in causes(report, "backward-edge"):
        if move := re.match(r"Move ([\w.]+)(?:, with .*\((.*)\),)? to (\w+)\.", cause["fix"]):
            for name in filter(None, [move[1], *re.split(", | and ", move[2] or "")]):
                by_name[name]["original_file_path"] = f"models/{move[3]}/{name}.sql"
            cured |= {tuple(report["findings"][number]["nodes"][:2]) for number in cause["findings"]}
    assert cured
    assert backward(nodes)[1] <= before - cured


def test_nodes_in_no_layer_fold_by_folder(shaper, manifest):
    outside = [node("old/a/x"), node("old/b/y"), node("lib/p", package="kit"), node("lib/q", package="kit")]
    report = shaper("check", manifest([*wide(9, 9, 9), *outside]), *LAYER_FLAGS, "--format=json").json
    package, folder = causes(report, "node-in-no-layer")
    assert folder["problem"].startswith("models/old/ has 2 models in no layer")
    assert folder["fix"].startswith("Add path:models/old to") and package["fix"].startswith("Add package:kit to")


@pytest.mark.parametrize(
    ("setting", "folder"), [("", "dbt_packages"), ("packages-install-path: 'vendor'\r\n", "vendor")]
)
def test_a_package_s_model_has_the_path_of_its_file(shaper, manifest, tmp_path, setting, folder):
    (tmp_path / "dbt_project.yml").write_text(f"name: shop\n{setting}")
    path = manifest([*wide(3, 3, 3), node("lib/p", package="kit")])
    (finding,) = shaper("check", path, *LAYER_FLAGS, "--format=json").json["findings"]
    assert finding["file"] == f"{folder}/kit/models/lib/p.sql"


def test_the_next_commands_lead_from_a_failed_gate_to_a_passed_one(shaper, manifest):
    words = ["check", manifest([*HUB, *wide(40, 40)]), "--max-edges=500"]
    seen = []
    while words:
        run = shaper(*words, "--format=json")
        seen.append((words[0], run.code))
        words = run.json["next"] and shlex.split(run.json["next"]["command"])[1:]
    assert seen == [("check", 1), ("shape", 0), ("check", 0)]


def test_needs_nothing_never_stands_above_a_finding(shaper, manifest):
    early = [*wide(2, 2), check("bronze/agree", "b0", "s0")]
    for command in (["analyze"], ["shape", "--out=a.plan"]):
        clean, warned = (shaper(*command, manifest(nodes)).words for nodes in (wide(2, 2), early))
        assert "needs nothing" in clean and "Deploy" not in clean and "Next:" not in clean
        assert "needs nothing" not in warned and "has 1 warning." in warned


def test_a_simulated_run_says_what_it_counts(shaper, manifest):
    words = shaper("analyze", manifest(wide(4, 4)), "--slots=2").words
    assert "4 rounds" in words and "A round is the time of one task" in words


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_one_of_a_thing_is_singular(shaper, manifest, format):
    path = manifest([node("bronze/a", "b"), node("silver/b")])
    for command in ("analyze", "check"):
        words = shaper(command, path, "--format", format).words
        assert "1 edge" in words or command == "analyze"
        assert not re.findall(r"(?<![\d,.])1 (?:finding|error|warning|task|edge|node|cause|model|step)s", words)


@needs_shared
def test_gitlab_s_main_cause(shaper):
    report = shaper("check", *real_arguments("gitlab"), "--format=json").json
    first = causes(report, "backward-edge")[0]
    assert first["fix"].startswith("Move dim_date") and len(first["findings"]) >= 44
    assert len(causes(report, "node-in-no-layer")) < 20


def test_the_next_command_writes_the_plan_that_the_dags_folder_has(shaper, manifest):
    def next_command():
        return shaper("analyze", path, "--batch-size=20", "--format=json").json["next"]["command"]

    path = manifest(wide(40, 40))
    shaper("shape", path, "--out", "dags/warehouse.plan")
    assert "--out dags/warehouse.plan" in next_command()
    shaper("shape", path, "--out", "dags/other.plan")
    assert "--out dags/shop.plan" in next_command()
