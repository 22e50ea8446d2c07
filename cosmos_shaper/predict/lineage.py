"""What each unit truly needs, by dbt's graph, whatever the layers say."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.layers.order import earlier_groups
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.shape import Shape


class Need(NamedTuple):
    upstream: int
    downstream: int
    through: str | None  # the downstream node's own parent, when the need passes through nodes without a task


class Lineage(NamedTuple):
    needs: Sequence[Need]  # a unit's own come after those of its ancestors
    copies: Mapping[str, Sequence[int]]  # a node's units, in the order of the layers
    earlier: Mapping[str, frozenset[str]]  # by layer

    def copy_for(self, node: str, layer: str, shape: Shape) -> int:
        """A node in two layers has two units. A reader needs the one beside it, or else one before it."""
        layers = {at: shape.units[at].layer for at in self.copies[node]}
        return min(layers, key=lambda at: (layers[at] != layer, layers[at] not in self.earlier[layer]))


def trace_lineage(graph: DbtGraph, shape: Shape) -> Lineage:
    copies: dict[str, list[int]] = {}
    for at, unit in enumerate(shape.units):
        if unit.node:
            copies.setdefault(unit.node, []).append(at)
    needs: list[Need] = []
    lineage = Lineage(needs, copies, earlier_groups(shape.after))
    # For a node without a task: its nearest ancestors that have one.
    behind: dict[str, Mapping[str, object]] = {}
    for key in graph.order:
        parents = graph.nodes[key].parents
        if not parents or (key not in copies and key not in graph.children):
            continue
        nearest: dict[str, str | None] = {parent: None for parent in parents if parent in copies}
        for parent in parents:
            for ancestor in behind.get(parent, ()):
                nearest.setdefault(ancestor, parent)
        if key not in copies:
            behind[key] = nearest
        for at in copies.get(key, ()):
            for ancestor, through in nearest.items():
                units = copies[ancestor]
                upstream = units[0] if len(units) == 1 else lineage.copy_for(ancestor, shape.units[at].layer, shape)
                needs.append(Need(upstream, at, through))
    return lineage
