"""The edges to a layer's AFTER_ALL test, once a pass has changed the layer's units."""

from cosmos_shaper.model.shape import Shape


def with_edges_to_after_all(shape: Shape) -> Shape:
    """Cosmos joins the test to each unit that it gave no child itself."""
    tests = {(unit.dag, unit.layer): unit.id for unit in shape.units.values() if unit.kind == "after_all_test"}
    with_child = {upstream for (upstream, _), kind in shape.edges.items() if kind == "cosmos"}
    leaves = (unit for unit in shape.units.values() if unit.nodes and unit.id not in with_child)
    edges = [(leaf.id, tests[leaf.dag, leaf.layer]) for leaf in leaves if (leaf.dag, leaf.layer) in tests]
    return shape.with_edges(edges, "cosmos")
