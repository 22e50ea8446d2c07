from tests.support.projects import node
from tests.support.shapes import analysis_of


def test_each_node_waits_for_what_it_reads_and_nothing_else():
    """bronze.a -> (helper) -> gold.c, silver.b -> gold.c, and bronze.alone"""
    nodes = [node("bronze/a"), node("bronze/alone"), node("silver/b"), node("misc/helper", "a")]
    shape = analysis_of([*nodes, node("gold/c", "helper", "b")], wiring="lineage").shaped.shape
    assert shape.edges == {
        ("bronze/model.shop.a", "gold/model.shop.c"): "lineage",
        ("silver/model.shop.b", "gold/model.shop.c"): "lineage",
    }
