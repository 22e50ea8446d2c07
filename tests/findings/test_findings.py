import pytest

from tests.support.projects import (
    LAYER_FLAGS,
    check,
    layer_files,
    needs_shared,
    node,
    real_arguments,
    wide,
    write_manifest,
    write_project,
)
from tests.support.shapes import analysis_of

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


@pytest.mark.parametrize(("flags", "expected"), [([], []), (["--wiring=lineage"], [["model.shop.between"]])])
def test_a_parent_that_no_layer_s_file_lists(shaper, tmp_path, flags, expected):
    between = node("intermediate/between", "b0", materialized="ephemeral")
    folder = write_project(tmp_path, [*BASE, between, node("gold/a", "between")])
    findings = shaper("analyze", *layer_files(folder), *flags, "--format=json").json["findings"]
    assert [each["nodes"] for each in findings if each["code"] == "unlisted-parent"] == expected


def test_edge_explosion_grows_into_an_error(found):
    assert found(wide(40, 40, 1)) == [("edge-explosion",)]
    assert found.all[0]["severity"] == "warning"
    found(wide(300, 200, 1))
    assert found.all[0]["severity"] == "error"
    assert "bronze >> silver makes 60,000 edges; the budget is 50,000. A buffer makes it 500" in found.all[0]["message"]
    assert found(wide(300, 200, 1), "--out=a.plan", command="shape") == []


def test_oversized_group(found):
    assert found(wide(1001, 1, 1)[:1001], "--layer=bronze=tag:bronze") == [("oversized-group",), ("costly-starts",)]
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


def with_kwargs(nodes, **kwargs):
    return [{**each, "config": {"meta": {"cosmos": {"operator_kwargs": kwargs}}}} for each in nodes]


@pytest.mark.parametrize(
    ("layer", "kwargs", "cause"),
    [
        (0, {"wait_for_downstream": True}, "wait_for_downstream on 40"),
        (1, {"trigger_rule": "one_failed"}, "rule of 40"),
    ],
)
def test_a_plan_whose_tasks_keep_their_direct_edges_is_judged_by_those(shaper, tmp_path, layer, kwargs, cause):
    layers = [wide(40), wide(0, 40)]
    layers[layer] = with_kwargs(layers[layer], **kwargs)
    shaper("shape", write_manifest(tmp_path / "manifest.json", [*layers[0], *layers[1]]), "--out=a.plan")
    run = shaper("check", "manifest.json", "--plan=a.plan", "--max-edges=700", "--format=json")
    assert (run.code, run.json["after"]) == (1, {"tasks": 80, "edges": 1600})
    assert cause in run.findings("edge-explosion")[0]["message"]


def test_a_function_that_a_model_calls(found):
    nodes = [*BASE, node("functions/cents", kind="function"), node("gold/a", "function.shop.cents")]
    assert found([*nodes, node("functions/unused", kind="function")]) == [("function-without-task", "cents", "a")]


def test_a_node_in_two_layers_counts_only_where_it_runs_something(found):
    fresh = {**node("misc/raw.fresh", kind="source"), "freshness": {"warn_after": {"count": 1}}}
    nodes = [node("misc/raw.plain", kind="source"), fresh, node("misc/inline", materialized="ephemeral")]
    flags = ["--layer=a=tag:misc", "--layer=b=tag:misc", "--source-rendering-behavior=all"]
    assert found(nodes, *flags) == [("node-in-two-layers", "raw")]
    assert found.all[0]["nodes"] == ["source.shop.raw.fresh"]
    assert ("node-in-two-layers", "inline") in found(nodes, *flags, "--cosmos=1.14")


@pytest.mark.parametrize(
    ("flags", "is_early"),
    [
        (["--execution-mode=watcher"], False),
        (["--test-indirect-selection=buildable"], False),
        (["--test-indirect-selection=cautious", "--test-behavior=build"], False),
        (["--test-indirect-selection=cautious", "--test-behavior=build", "--cosmos=1.8"], True),
    ],
)
def test_a_test_that_dbt_itself_holds_back(found, flags, is_early):
    nodes = [*BASE, node("bronze/a", "b0"), check("bronze/t", "a", "b0")]
    assert found(nodes, *flags) == ([("early-test", "t", "b0", "a")] if is_early else [])


def test_a_producer_runs_a_test_on_a_later_layer_too_early(found):
    nodes = [*BASE, check("gold/t", "g0", "b0")]
    assert found(nodes, "--execution-mode=watcher") == [("early-test", "t", "b0", "g0")]


@pytest.mark.parametrize("flag", ["--execution-mode=watcher", "--test-behavior=after_all"])
def test_a_layer_file_whose_task_would_run_the_whole_project(shaper, tmp_path, flag):
    files = layer_files(write_project(tmp_path, BASE))
    (tmp_path / "cosmos-shaper.toml").write_text('[layers.silver]\nselect = "tag:silver"\n')
    run = shaper("check", *files, flag, "--format=json")
    assert (run.code, [each["groups"] for each in run.findings("unselected-layer")]) == (1, [["bronze"], ["gold"]])


def test_a_hub_in_no_layer_costs_its_edges_and_not_their_product():
    parents = wide(300)
    children = [node(f"silver/s{n}", "hub") for n in range(300)]
    analysis = analysis_of([*parents, node("misc/hub", *(each["name"] for each in parents)), *children], fix_order=True)
    lineage, shape = analysis.project.lineage, analysis.shaped.shape
    assert sum(map(len, lineage.parents.values())) == 600
    assert not list(lineage.against_the_order(shape))
    assert len(shape.edges) == len(analysis.plain.shape.edges) + 2


@pytest.mark.parametrize(("twin", "is_held"), [("dim_c", True), ("dim_a_b", False)])
def test_detected_layers_hold_what_they_read_or_the_gate_fails(shaper, tmp_path, twin, is_held):
    """No selector can hold a comma, so none tells `dim_a,b` from `dim_a_b`."""
    nodes = [*wide(3, 3, 3), node("gold/revenue", "dim_a,b"), node("dims/dim_a,b"), node(f"dims/{twin}")]
    run = shaper("check", write_manifest(tmp_path / "m.json", nodes), "--format=json")
    outside = {finding["nodes"][0]: finding["severity"] for finding in run.findings("node-in-no-layer")}
    assert outside == {f"model.shop.{twin}": "warning"} | ({} if is_held else {"model.shop.dim_a,b": "error"})
