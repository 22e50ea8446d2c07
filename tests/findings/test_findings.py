import pytest

from tests.support.projects import LAYER_FLAGS, check, needs_shared, node, real_arguments, wide, write_manifest

BASE = wide(1, 1, 1)


@pytest.fixture
def found(shaper, tmp_path):
    def analyze(nodes, *flags, command="analyze"):
        layers = [] if any(flag.startswith("--layer") for flag in flags) else LAYER_FLAGS
        run = shaper(command, write_manifest(tmp_path / "manifest.json", nodes), *layers, *flags, "--format=json")
        assert run.code == 0
        analyze.all = run.json["findings"]
        return [(each["code"], *(key.split(".")[2] for key in each["nodes"])) for each in analyze.all]

    return analyze


def test_a_small_sound_project_has_none(found):
    assert found([*BASE, node("gold/a", "b0", "s0"), check("gold/unique_a", "a")]) == []


def test_edge_explosion_grows_into_an_error(found):
    assert found(wide(40, 40, 1)) == [("edge-explosion",)]
    assert found.all[0]["severity"] == "warning"
    found(wide(300, 200, 1))
    assert found.all[0]["severity"] == "error"
    assert "bronze >> silver makes 60,000 edges; the budget is 50,000. A buffer makes it 500" in found.all[0]["message"]
    assert found(wide(300, 200, 1), "--out=a.plan", command="shape") == []


def test_oversized_group(found):
    assert found(wide(1001, 1, 1)[:1001], "--layer=bronze=tag:bronze") == [("oversized-group",)]
    assert "--max-group-size" in found.all[0]["message"]


def test_backward_edges_direct_and_through_nodes_in_no_layer(found):
    """g0 -> a (bronze); g0 -> x -> y -> b (silver), with x and y in no layer"""
    nodes = [*BASE, node("bronze/a", "g0"), node("misc/x", "g0"), node("misc/y", "x"), node("silver/b", "y")]
    assert found(nodes) == [
        ("backward-edge", "a", "g0"),
        ("backward-edge", "b", "g0", "y"),
        ("node-in-no-layer", "x"),
        ("node-in-no-layer", "y"),
    ]
    assert found.all[0]["file"] == "models/bronze/a.sql"


def test_an_edge_between_layers_that_run_side_by_side(shaper, tmp_path):
    (tmp_path / "cosmos-shaper.toml").write_text(
        '[layers.bronze]\nselect="tag:bronze"\n[layers.silver]\nselect="tag:silver"\n'
        '[layers.gold]\nselect="tag:gold"\nafter="bronze"\n'
    )
    manifest = write_manifest(tmp_path / "manifest.json", [*BASE, node("gold/a", "s0", "b0")])
    (finding,) = shaper("analyze", manifest, "--format=json").json["findings"]
    assert finding["nodes"] == ["model.shop.a", "model.shop.s0"]
    assert "does not wait" in finding["message"]


def test_an_edge_that_cosmos_drops_inside_a_layer(found):
    """b0 -> x (no layer) -> a; harmless where b0 -> c -> a keeps the order anyway"""
    nodes = [*BASE, node("misc/x", "b0"), node("bronze/c", "b0")]
    assert ("dropped-edge", "a", "b0", "x") in found([*nodes, node("bronze/a", "x")])
    assert found([*nodes, node("bronze/a", "x", "c")]) == [("node-in-no-layer", "x")]


def test_node_in_two_layers_and_empty_layer(found):
    flags = ["--layer=a=tag:bronze s0", "--layer=b=tag:nope", "--layer=c=tag:silver tag:gold"]
    assert found(BASE, *flags) == [("empty-layer",), ("node-in-two-layers", "s0")]
    assert [each["groups"] for each in found.all] == [["b"], ["a", "c"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [("early-test", "t", "b0", "g0")]),
        (["--test-behavior=build"], [("early-test", "t", "b0", "g0")]),
        (["--test-behavior=after_all"], [("early-test", "t", "g0")]),
        (["--should-detach-multiple-parents-tests"], [("early-test", "t", "g0")]),
        (["--test-behavior=none"], []),
    ],
)
def test_a_test_on_two_layers(found, flags, expected):
    assert found([*BASE, check("gold/t", "g0", "b0")], *flags) == expected


def test_a_test_on_two_models_of_one_layer_is_early_only_on_the_parent(found):
    nodes = [*BASE, node("bronze/a", "b0"), node("bronze/c", "a"), check("bronze/t", "c", "b0")]
    assert found(nodes) == [("early-test", "t", "b0", "c")]
    assert found(nodes, "--should-detach-multiple-parents-tests") == []


def test_task_ids_that_airflow_rejects(found):
    assert found([*BASE, node("gold/" + "a" * 241)]) == []
    assert found([*BASE, node("gold/" + "a" * 242)]) == [("task-id-too-long", "a" * 242)]
    assert found([*BASE, node("gold/" + "a" * 201), check("gold/t", "a" * 201)]) == [("task-id-too-long", "a" * 201)]
    assert found([*BASE, node("gold/g0", package="other")]) == [("task-id-collision", "g0", "g0")]
    spaced = [*BASE, node("bronze/raw.my table", kind="source")]
    assert found(spaced, "--source-rendering-behavior=all") == [("task-id-invalid", "raw")]
    named_as_layer = [*BASE, node("gold/bronze"), check("gold/t", "bronze")]
    assert found(named_as_layer) == []
    assert found(named_as_layer, "--airflow=2.11") == [("task-id-collision", "bronze")]


@needs_shared
@pytest.mark.parametrize(("name", "count"), {"gitlab": 120, "solana": 15, "tuva": 1}.items())
def test_backward_edges_of_real_projects(shaper, name, count):
    findings = shaper("analyze", *real_arguments(name), "--format=json").findings("backward-edge")
    assert sum([key.split(".")[0] for key in each["nodes"]] == ["model", "model"] for each in findings) == count
