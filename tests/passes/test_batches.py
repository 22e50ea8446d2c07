"""The cuts of --batch-size. What dbt then runs is tested with the runtime."""

from collections import Counter
from math import ceil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosmos_shaper.model.specs import Rendering
from cosmos_shaper.predict.precedence import steps_of, unordered
from tests.support.projects import in_another_order, node, random_nodes
from tests.support.shapes import analysis_of


def batches_of(nodes, size):
    units = analysis_of(nodes, batch_size=size).shaped.shape.units.values()
    return {unit.tasks[0]: {key.split(".")[2] for key in unit.nodes} for unit in units if unit.kind == "batch"}


def folder(place, count):
    return [node(f"{place}/{place.rpartition('/')[2]}{number}") for number in range(count)]


@settings(max_examples=50)
@given(
    seed=st.integers(0, 10_000),
    rendering=st.sampled_from([Rendering(), Rendering("after_all"), Rendering("build", True, "all")]),
    size=st.sampled_from([2, 3, 7, 50]),
    passes=st.sampled_from([{}, {"fix_order": True}, {"wiring": "lineage"}, {"max_group_size": 3}]),
)
def test_batches_are_acyclic_and_keep_every_node_and_wait(seed, rendering, size, passes):
    nodes = random_nodes(seed, size=60, backward=0.2)
    before = analysis_of(nodes, rendering, **passes)
    old, new = before.shaped.shape, analysis_of(nodes, rendering, batch_size=size, **passes).shaped.shape
    _, steps = steps_of(new)
    assert len(steps.order) == len(steps.children)
    built = [
        Counter(key for unit in shape.units.values() for key in unit.nodes if key[:5] != "test.")
        for shape in (old, new)
    ]
    assert built[0] == built[1]
    assert max(len(unit.nodes) for unit in new.units.values()) <= size
    needs = [need for need in before.project.lineage.dependencies(old, {}) if not need.child.node.startswith("test.")]
    loose = unordered(old, [need.edge_in(old) for need in needs])
    assert not unordered(new, [need.edge_in(new) for need in needs if need.edge_in(old) not in loose])
    assert analysis_of(in_another_order(nodes, seed), rendering, batch_size=size, **passes).shaped.shape == new


@given(seed=st.integers(0, 10_000), size=st.sampled_from([2, 3, 7, 20]))
def test_a_layer_has_at_most_twice_the_least_number_and_one(seed, size):
    nodes = [{**each, "config": {**each["config"], "meta": {}}} for each in random_nodes(seed, size=90, backward=0)]
    units = analysis_of(nodes, batch_size=size).shaped.shape.units.values()
    for layer in ("bronze", "silver", "gold"):
        sizes = [len(unit.nodes) for unit in units if unit.layer == layer]
        assert len(sizes) <= 2 * ceil(sum(sizes) / size) + 1


def test_batches_follow_folders_and_pack_the_small_ones():
    nodes = [*folder("bronze/crm", 8), *folder("bronze/erp", 2), *folder("bronze/hr", 3), *folder("bronze/web", 9)]
    assert {name: len(held) for name, held in batches_of(nodes, 9).items()} == {
        "bronze.crm": 8,
        "bronze.erp_to_hr": 5,
        "bronze.web": 9,
    }


@pytest.mark.parametrize("place", ["crm", "erp", "hr"])
def test_a_new_model_moves_no_other(place):
    nodes = [*folder("bronze/crm", 25), *folder("bronze/erp", 2), *folder("bronze/hr", 3), *folder("bronze/web", 9)]
    grown = batches_of([*nodes, node(f"bronze/{place}/zone")], 22)
    assert {name: held - {"zone"} for name, held in grown.items()} == batches_of(nodes, 22)


def test_nodes_with_other_cosmos_settings_never_share_a_task():
    big = {"meta": {"cosmos": {"operator_kwargs": {"pool": "big"}}}}
    nodes = [node("bronze/a"), node("bronze/b", "a", **big), node("bronze/c", "b"), node("bronze/d")]
    assert sorted(map(sorted, batches_of(nodes, 10).values())) == [["a", "d"], ["b"], ["c"]]
