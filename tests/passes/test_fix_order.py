from hypothesis import given, settings
from hypothesis import strategies as st

from cosmos_shaper.findings.causes import main_causes
from tests.support.projects import LAYERS, node, random_nodes
from tests.support.shapes import analysis_of, groups_of


def late(analysis):
    return {name for name, groups in groups_of(analysis).items() if groups == ("late",)}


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
    expected = {key.split(".", 2)[2] for key in rank if key in early or above[key] & early}
    assert late(analysis_of(nodes.values(), fix_order=True)) == expected


def test_it_follows_nodes_without_a_task_and_names_the_cause():
    """silver.s -> (helper) -> bronze.b -> silver.t, and gold.g -> silver.u"""
    nodes = [node("silver/s"), node("unlayered/helper", "s"), node("bronze/b", "helper"), node("silver/t", "b")]
    analysis = analysis_of([*nodes, node("gold/g"), node("silver/u", "g"), node("bronze/stays")], fix_order=True)
    assert late(analysis) == {"b", "t", "u"}
    causes = main_causes(analysis.plain.shape, analysis.project.lineage)
    assert [(cause.node, cause.needs, cause.moves) for cause in causes] == [
        ("model.shop.b", "model.shop.s", 2),
        ("model.shop.u", "model.shop.g", 1),
    ]
