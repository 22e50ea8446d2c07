"""The barriers between a shape's groups, and the buffers that carry them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from cosmos_shaper.model.group_order import without_empty_groups
from cosmos_shaper.model.shape import Edge, Shape, Unit, in_dag, own_name, unit_id
from cosmos_shaper.predict.buffers import EXACT_RULES, buffer_id, buffer_pays, side_name


class RootsAndLeaves(NamedTuple):
    """The units at which `>>` joins a top-level group."""

    roots: list[Unit]
    leaves: list[Unit]

    @property
    def leaves_for_a_buffer(self) -> int:
        return sum(not leaf.waits_for_downstream for leaf in self.leaves)


def with_barriers(shape: Shape, *, across_empty_groups: bool) -> Shape:
    """Chain the groups in their order. Airflow 3 also joins the neighbours of an empty group; Airflow 2 does not."""
    orders = [shape.group_order]
    if across_empty_groups:
        orders.insert(0, without_empty_groups(shape.group_order, shape.filled_groups))
    edges = [(first, second) for order in orders for second, before in order.items() for first in before]
    return shape.without_edges("barrier").with_edges(edges, "barrier")


def filled_barriers(shape: Shape) -> Iterator[tuple[list[str], str]]:
    """Each group with tasks, after the groups with tasks that it has a barrier from."""
    filled = shape.filled_groups
    for name, before in shape.barriers.items():
        if name in filled and (upstream := [other for other in before if other in filled]):
            yield upstream, name


def roots_and_leaves(shape: Shape) -> Mapping[str, RootsAndLeaves]:
    units = shape.units
    with_parent, with_child = set(), set()
    for upstream, downstream in shape.unit_edges:
        if units[upstream].groups[:1] == units[downstream].groups[:1]:
            with_child.add(upstream)
            with_parent.add(downstream)
    found = {name: RootsAndLeaves([], []) for name in shape.groups}
    for unit in units.values():
        if unit.groups:
            if unit.id not in with_parent:
                found[unit.groups[0]].roots.append(unit)
            if unit.id not in with_child:
                found[unit.groups[0]].leaves.append(unit)
    return found


def with_buffers(shape: Shape) -> Shape:
    """Give each barrier a buffer for each trigger rule behind it, where that pays. Groups that fan in share them."""
    groups = roots_and_leaves(shape)
    buffers: dict[str, Unit] = {}
    edges: list[Edge] = []
    for upstream, name in filled_barriers(shape):
        leaves = sum(groups[other].leaves_for_a_buffer for other in upstream)
        roots = Counter(root.trigger_rule for root in groups[name].roots)
        rules = sorted(rule for rule in roots if rule in EXACT_RULES and buffer_pays(leaves, roots[rule]))
        for rule in rules:
            dag = groups[name].roots[0].dag
            names = _names(buffer_id(own_name(side_name(upstream)), own_name(name)), rule, rules)
            key = next(key for task in names if (key := in_dag(dag, task)) not in buffers and key not in shape.groups)
            buffer = buffers[key] = Unit(unit_id("", key), "buffer", "", (), (own_name(key),), (), dag, rule)
            edges += [*((other, buffer.id) for other in upstream), (buffer.id, name)]
    return shape.with_units(buffers.values()).with_edges(edges, "buffer") if buffers else shape


def buffers_before(shape: Shape) -> Mapping[str, list[Unit]]:
    """By top-level group."""
    found: dict[str, list[Unit]] = {name: [] for name in shape.groups}
    for (upstream, downstream), kind in shape.edges.items():
        if kind == "buffer" and downstream in found:
            found[downstream].append(shape.units[upstream])
    return found


def _names(stem: str, rule: str, rules: Sequence[str]) -> Iterator[str]:
    name = stem if len(rules) == 1 or rule == "all_success" else f"{stem}_{rule}"
    yield name
    yield from (f"{name}_{number}" for number in count(2))
