"""What each node with a task truly needs, by dbt's graph, whatever the layers say."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy as shallow_copy
from typing import NamedTuple

from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.model.shape import Edge, LayerNode, Shape


class Dependency(NamedTuple):
    parent: LayerNode
    child: LayerNode
    through: str | None  # the child's own parent, if the way leads through nodes without a task

    def edge_in(self, shape: Shape) -> Edge:
        return shape.unit_of[self.parent].id, shape.unit_of[self.child].id


class Lineage:
    """A node without a task stays one step, with an empty layer, so a hub costs its edges and not their product."""

    def __init__(self, graph: DbtGraph, shape: Shape) -> None:
        self._graph, self._earlier_layers = graph, earlier_groups(shape.group_order)
        self.copies: dict[str, list[LayerNode]] = {}  # of each node with a task, in the order of the layers
        for copy in shape.unit_of:
            self.copies.setdefault(copy.node, []).append(copy)
        self.parents = self._find_parents()  # of each step that has any; ancestors come first

    def without(self, nodes: Collection[str]) -> "Lineage":
        """As if these had no task."""
        if not nodes:
            return self
        lineage = shallow_copy(self)
        lineage.copies = {node: copies for node, copies in self.copies.items() if node not in nodes}
        lineage.parents = lineage._find_parents()
        return lineage

    def _find_parents(self) -> dict[LayerNode, list[LayerNode]]:
        graph, steps = self._graph, dict(self.copies)
        found: dict[LayerNode, list[LayerNode]] = {}
        for node in graph.order:
            parents = [parent for parent in dict.fromkeys(graph.nodes[node].parents) if parent in steps]
            if not parents:
                continue
            for child in self.copies.get(node, ()):
                found[child] = [self._nearest(steps[parent], child.layer) for parent in parents]
            if node not in self.copies and node in graph.children:
                steps[node] = [LayerNode("", node)]
                found[LayerNode("", node)] = [copy for parent in parents for copy in steps[parent]]
        return found

    def copy_for(self, node: str, layer: str) -> LayerNode:
        """Of a node in two layers, a reader needs the copy beside it, or else one before it."""
        return self._nearest(self.copies[node], layer)

    def with_descendants(self, nodes: Iterable[LayerNode]) -> set[LayerNode]:
        found = set(nodes)
        if found:
            for child, parents in self.parents.items():
                if not found.isdisjoint(parents):
                    found.add(child)
        return found

    def dependencies(self, shape: Shape, earlier: Mapping[str, Collection[str]]) -> Iterator[Dependency]:
        """Each node with its nearest ancestors that have a task, but for those in a group `earlier` than its own."""
        groups = {node: unit.groups[0] for node, unit in shape.unit_of.items()}
        behind: dict[tuple[str, LayerNode], Collection[LayerNode]] = {}
        for child, parents in self.parents.items():
            if child not in groups:  # it never had a task, or it is a test that a batch has taken over
                continue
            group = groups[child]
            done = earlier.get(group, ())
            found: dict[LayerNode, str | None] = {}
            for parent in parents:
                if parent.layer and groups[parent] not in done:
                    found[parent] = None
            for parent in parents:
                if not parent.layer:
                    self._look_behind(parent, group, groups, done, behind)
                    for ancestor in behind[group, parent]:
                        if ancestor == self.copy_for(ancestor.node, child.layer):
                            found.setdefault(ancestor, parent.node)
            for parent, through in found.items():
                yield Dependency(parent, child, through)

    def against_the_order(self, shape: Shape) -> Iterator[Dependency]:
        """Those on a node of a group that comes later, or beside."""
        earlier = {name: before | {name} for name, before in earlier_groups(shape.group_order).items()}
        return self.dependencies(shape, earlier)

    def _nearest(self, copies: list[LayerNode], layer: str) -> LayerNode:
        if len(copies) == 1:
            return copies[0]
        return min(copies, key=lambda copy: (copy.layer != layer, copy.layer not in self._earlier_layers[layer]))

    def _look_behind(
        self,
        start: LayerNode,
        reader: str,
        groups: Mapping[LayerNode, str],
        done: Collection[str],
        behind: dict[tuple[str, LayerNode], Collection[LayerNode]],
    ) -> None:
        """Fill `behind` for a step without a task: its nearest ancestors outside the groups that are `done`."""
        stack = [start]
        while stack:
            step = stack.pop()
            if (reader, step) in behind:
                continue
            parents = self.parents[step]
            if unknown := [parent for parent in parents if not parent.layer and (reader, parent) not in behind]:
                stack += [step, *unknown]
                continue
            ancestors = [parent for parent in parents if parent.layer and groups[parent] not in done]
            ancestors += (ancestor for parent in parents if not parent.layer for ancestor in behind[reader, parent])
            behind[reader, step] = dict.fromkeys(ancestors)
