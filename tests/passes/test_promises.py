"""The passes' promises, over random graphs and the real ones."""

from collections import Counter
from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosmos_shaper.analysis import analyze
from cosmos_shaper.estimate.run_time import critical_path, simulate
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.settings import LayerSpec, Passes, Rendering, Settings
from cosmos_shaper.passes.fix_order import main_causes
from cosmos_shaper.predict.reach import steps_of, unordered
from cosmos_shaper.read.inputs import Project, read_project
from cosmos_shaper.read.nodes import to_node
from tests.support.projects import LAYERS, SHARED, needs_shared, node, random_nodes, real_layers


def shaped(nodes, rendering=Rendering(), after=None, **passes):  # noqa: B008
    graph = DbtGraph((to_node(each["unique_id"], each) for each in nodes), source="test", is_manifest=True)
    layers = tuple(
        LayerSpec(name, (f"path:models/{name}",), after=(after or {}).get(name), rendering=rendering) for name in LAYERS
    )
    return analyze(Project(graph, {}), Settings(layers, passes=Passes(**passes)))


def late(analysis):
    shape = analysis.shaped.shape
    return {
        unit.node.rpartition(".")[2] for unit, group in zip(shape.units, shape.groups, strict=True) if group == "late"
    }


def homes(analysis):
    shape = analysis.shaped.shape
    return {unit.node: shape.parts.get(at) for at, unit in enumerate(shape.units)}


def assert_promises(analysis, limit):
    plain, shape = analysis.plain.shape, analysis.shaped.shape
    steps = steps_of(shape)
    assert shape.units == plain.units
    assert len(steps.order) == len(steps.children)
    if analysis.plain.settings.passes.reorders:
        assert not unordered(shape, [need[:2] for need in analysis.plain.lineage.needs])
    else:
        assert shape._replace(parts={}) == plain
    for place in (lambda at: shape.groups[at], lambda at: (shape.groups[at], shape.parts.get(at, at))):
        sorter = TopologicalSorter()
        for upstream, downstream in shape.edges | shape.added_edges:
            if place(upstream) != place(downstream):
                sorter.add(place(downstream), place(upstream))
        sorter.prepare()
    sizes = Counter()
    for at, unit in enumerate(shape.units):
        sizes[shape.groups[at], shape.parts.get(at)] += len(unit.tasks) * bool(unit.node)
    assert limit is None or max(sizes.values()) <= limit


RENDERINGS = [Rendering(), Rendering("after_all"), Rendering("build", True, "all"), Rendering("after_each", True)]


@given(
    seed=st.integers(0, 10_000),
    rendering=st.sampled_from(RENDERINGS),
    wiring=st.sampled_from(["barrier", "lineage"]),
    fix_order=st.booleans(),
    limit=st.sampled_from([None, 2, 5, 12]),
    after=st.sampled_from([None, {"gold": ("bronze",)}]),
)
def test_the_promises_hold_for_any_mix_of_passes(seed, rendering, wiring, fix_order, limit, after):
    nodes = random_nodes(seed, size=60, backward=0.2)
    assert_promises(shaped(nodes, rendering, after, wiring=wiring, fix_order=fix_order, max_group_size=limit), limit)


@settings(max_examples=50)
@given(st.integers(0, 10_000))
def test_no_more_moves_than_must(seed):
    """A node moves exactly when it, or a rendered ancestor, has a rendered ancestor in a later layer."""
    nodes = {each["unique_id"]: each for each in random_nodes(seed, backward=0.25) if each["resource_type"] != "test"}
    rank = {
        key: LAYERS.index(each["fqn"][1])
        for key, each in nodes.items()
        if each["fqn"][1] in LAYERS and each["resource_type"] != "source"
    }
    above = {}
    for key, each in nodes.items():
        above[key] = {found for parent in each["depends_on"]["nodes"] for found in (parent, *above[parent])}
    early = {key for key in rank if any(rank.get(other, 0) > rank[key] for other in above[key])}
    shape = shaped(nodes.values(), fix_order=True).shaped.shape
    moved = {unit.node for unit, group in zip(shape.units, shape.groups, strict=True) if group == "late"}
    assert moved == {key for key in rank if key in early or above[key] & early}


def test_fix_order_follows_nodes_without_a_task_and_names_the_cause():
    """silver.s -> (helper) -> bronze.b -> silver.t, and gold.g -> silver.u"""
    nodes = [node("silver/s"), node("unlayered/helper", "s"), node("bronze/b", "helper"), node("silver/t", "b")]
    analysis = shaped([*nodes, node("gold/g"), node("silver/u", "g"), node("bronze/stays")], fix_order=True)
    assert late(analysis) == {"b", "t", "u"}
    causes = main_causes(analysis.plain.shape, analysis.plain.lineage)
    assert [(each.node, each.needs, each.moves) for each in causes] == [
        ("model.shop.b", "model.shop.s", 2),
        ("model.shop.u", "model.shop.g", 1),
    ]


def test_a_project_in_order_is_left_alone():
    nodes = [node("bronze/b"), node("silver/s", "b"), node("gold/g", "s", "b")]
    analysis = shaped(nodes, fix_order=True, max_group_size=2)
    assert analysis.shaped.shape == analysis.plain.shape


def test_parts_follow_folders():
    nodes = [node(f"bronze/{folder}/{folder}{n}") for folder in ("crm", "web") for n in range(6)]
    found = homes(shaped([*nodes, node("bronze/loose"), node("silver/s"), node("gold/g")], max_group_size=10))
    assert Counter(found.values()) == {"bronze_crm": 6, "bronze_web": 6, "bronze_other": 1, None: 2}


def test_folders_that_read_each_other_lose_only_the_node_against_the_flow():
    """crm -> web six times, and web0 -> crm.back"""
    nodes = [node(f"bronze/crm/crm{n}") for n in range(6)] + [node(f"bronze/web/web{n}", f"crm{n}") for n in range(6)]
    found = homes(shaped([*nodes, node("bronze/crm/back", "web0")], max_group_size=10))
    assert Counter(found.values()) == {"bronze_crm": 6, "bronze_web": 6, "bronze_cross-folder": 1}


def test_adding_one_model_moves_few_others():
    nodes = [node(f"bronze/m{n:03}", *([f"m{n // 2:03}"] if n % 5 == 4 else [])) for n in range(600)]
    before = homes(shaped(nodes, max_group_size=60))
    moves = []
    for number in range(0, 600, 15):
        after = homes(shaped([*nodes, node(f"bronze/m{number:03}_new")], max_group_size=60))
        moves.append(sum(after[key] != part for key, part in before.items()))
    assert sorted(moves)[len(moves) * 3 // 4] == 0
    assert sum(moves) / len(moves) < 10


@needs_shared
@pytest.mark.parametrize(("name", "moves"), [("gitlab", 441), ("solana", 24), ("tuva", 52)])
def test_real_graphs(name, moves):
    project = read_project([str(SHARED / "projects" / name / "manifest.json")])
    layers = tuple(LayerSpec(each["name"], tuple(each["select"])) for each in real_layers(name))
    for wiring in ("barrier", "lineage"):
        analysis = analyze(project, Settings(layers, passes=Passes(wiring, True, 100)))
        assert_promises(analysis, 100)
        assert analysis.shaped.shape.groups.count("late") == moves


@pytest.mark.parametrize(
    ("wiring", "path", "on_one_slot", "on_two"), [("barrier", 18, 20, 18), ("lineage", 10, 20, 10)]
)
def test_the_critical_path_and_the_simulated_run(wiring, path, on_one_slot, on_two):
    """slow (9) -> a (1), and quick (1) -> b (9)"""
    nodes = [node("bronze/slow"), node("bronze/quick"), node("silver/a", "slow"), node("silver/b", "quick")]
    shape = shaped(nodes, wiring=wiring).shaped.shape
    seconds = [9 if unit.node.endswith((".slow", ".b")) else 1 for unit in shape.units]
    steps = steps_of(shape)
    assert sum(seconds[at] for at in critical_path(steps, seconds)) == path
    assert [simulate(steps, seconds, slots) for slots in (1, 2, 50)] == [on_one_slot, on_two, path]
