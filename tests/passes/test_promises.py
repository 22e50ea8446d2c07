"""What holds for any mix of passes, over random graphs and the real ones."""

from collections import Counter
from graphlib import TopologicalSorter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec, Rendering
from cosmos_shaper.passes.registry import switched_on
from cosmos_shaper.predict.precedence import steps_of, unordered
from cosmos_shaper.read.inputs import read_inputs
from tests.support.projects import SHARED, needs_shared, node, random_nodes, real_layers
from tests.support.shapes import analysis_of

RENDERINGS = [Rendering(), Rendering("after_all"), Rendering("build", True, "all"), Rendering("after_each", True)]


def tasks_of(shape):
    return {key: unit.tasks for key, unit in shape.units.items() if unit.kind != "buffer"}


def assert_promises(analysis, limit):
    plain, shape = analysis.plain.shape, analysis.shaped.shape
    _, steps = steps_of(shape)
    assert tasks_of(shape) == tasks_of(plain)
    assert len(steps.order) == len(steps.children)
    if "--fix-order" in analysis.stages:
        assert not unordered(shape, [each.edge_in(shape) for each in analysis.project.lineage.dependencies(shape, {})])
    else:
        assert shape.without_edges("buffer").edges == plain.edges
    for place in (lambda unit: unit.group, lambda unit: unit.groups if len(unit.groups) > 1 else unit.id):
        sorter = TopologicalSorter()
        for upstream, downstream in ((place(shape.units[end]) for end in edge) for edge in shape.unit_edges):
            if upstream != downstream:
                sorter.add(downstream, upstream)
        sorter.prepare()
    sizes = Counter(unit.groups for unit in shape.units.values() if unit.nodes for _ in unit.tasks)
    assert limit is None or max(sizes.values()) <= limit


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
    analysis = analysis_of(nodes, rendering, after, wiring=wiring, fix_order=fix_order, max_group_size=limit)
    assert_promises(analysis, limit)


def test_a_project_in_order_is_left_alone():
    nodes = [node("bronze/b"), node("silver/s", "b"), node("gold/g", "s", "b")]
    analysis = analysis_of(nodes, fix_order=True, max_group_size=2)
    assert analysis.shaped.shape == analysis.plain.shape


@needs_shared
@pytest.mark.parametrize(("name", "moves"), [("gitlab", 441), ("solana", 24), ("tuva", 52)])
def test_real_graphs(name, moves):
    graph = read_inputs([str(SHARED / "projects" / name / "manifest.json")])
    layers = tuple(LayerSpec(each["name"], tuple(each["select"])) for each in real_layers(name))
    for wiring in ("barrier", "lineage"):
        passes = switched_on({"wiring": wiring, "fix_order": True, "max_group_size": 100})
        analysis = analyze(graph, Settings(layers, passes=passes))
        assert_promises(analysis, 100)
        assert analysis.shaped.measures.groups["late"].nodes == moves
