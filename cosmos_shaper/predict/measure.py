"""Counting a shape's tasks and edges, as Airflow will have them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.model.shape import Shape, Unit
from cosmos_shaper.predict.barriers import RootsAndLeaves, buffers_before, filled_barriers, roots_and_leaves


class Size(NamedTuple):
    tasks: int
    edges: int


class GroupSize(NamedTuple):
    name: str
    nodes: int
    tasks: int
    edges: int
    roots: int
    leaves: int


class BarrierSize(NamedTuple):
    upstream: str
    downstream: str
    edges: int
    buffer: str | None


class Measures(NamedTuple):
    size: Size
    groups: Mapping[str, GroupSize]  # the top-level ones
    barriers: Sequence[BarrierSize]  # between groups with tasks
    crossing_edges: Mapping[tuple[str, str], int]  # between two top-level groups, from unit to unit
    tasks_by_path: Mapping[tuple[str, ...], int]  # in each group, without those in groups inside it
    repeated_edges: Mapping[tuple[str, str], int] = {}  # of the crossing edges, those that a barrier makes too

    @property
    def edges_between(self) -> dict[tuple[str, str], int]:
        """All edges from one top-level group to another, with those of the buffers between them."""
        edges = {(barrier.upstream, barrier.downstream): barrier.edges for barrier in self.barriers}
        for pair, number in sorted(self.crossing_edges.items()):
            if all(pair):
                edges[pair] = edges.get(pair, 0) + number - self.repeated_edges.get(pair, 0)
        return edges

    @property
    def largest_part(self) -> dict[str, int]:
        """By top-level group, in tasks: all of it, unless it holds other groups."""
        largest: dict[str, int] = {}
        for (name, *_), tasks in self.tasks_by_path.items():
            largest[name] = max(tasks, largest.get(name, 0))
        return largest


def measure(shape: Shape) -> Measures:
    by_path: dict[tuple[str, ...], list[Unit]] = {}
    for unit in shape.units.values():
        by_path.setdefault(unit.groups, []).append(unit)
    tasks_by_path = {path: sum([len(unit.tasks) for unit in units]) for path, units in by_path.items()}
    group_of = {unit.id: path[0] if path else "" for path, units in by_path.items() for unit in units}
    inside_dags = (edge for edge in shape.unit_edges if shape.edges[edge] != "across_dags")
    edges = Counter([(group_of[upstream], group_of[downstream]) for upstream, downstream in inside_dags])
    tasks: Counter[str] = Counter()
    nodes: Counter[str] = Counter()
    for path, units in by_path.items():
        name = units[0].group
        tasks[name] += tasks_by_path[path]
        nodes[name] += sum([len(unit.nodes) for unit in units])
        edges[name, name] += tasks_by_path[path] - len(units)  # those inside units
    ends = roots_and_leaves(shape)
    groups = {
        name: GroupSize(name, nodes[name], tasks[name], edges[name, name], len(roots), len(leaves))
        for name, (roots, leaves) in ends.items()
    }
    crossing = {(first, second): number for (first, second), number in edges.items() if first != second}
    barriers = _barrier_sizes(shape, ends)
    repeated = _repeated_edges(shape, ends) if crossing else Counter()
    size = Size(tasks.total(), edges.total() + sum(barrier.edges for barrier in barriers) - repeated.total())
    in_groups = {path: size for path, size in tasks_by_path.items() if path}
    return Measures(size, groups, barriers, crossing, in_groups, repeated)


def _barrier_sizes(shape: Shape, ends: Mapping[str, RootsAndLeaves]) -> list[BarrierSize]:
    """The edges out of a buffer that several groups share are counted at the first of their barriers."""
    sizes = []
    buffers_of = buffers_before(shape)
    for upstream, name in filled_barriers(shape):
        buffers, roots = buffers_of[name], ends[name].roots
        rules = {buffer.trigger_rule for buffer in buffers}
        buffered_roots = sum(root.trigger_rule in rules for root in roots) if buffers else 0
        for other in upstream:
            buffered_leaves = ends[other].leaves_for_a_buffer if buffers else 0
            edges = len(ends[other].leaves) * len(roots) - buffered_leaves * buffered_roots
            edges += buffered_leaves * len(buffers)
            if other == upstream[0]:
                edges += buffered_roots
            sizes.append(BarrierSize(other, name, edges, min((buffer.tasks[0] for buffer in buffers), default=None)))
    return sizes


def _repeated_edges(shape: Shape, ends: Mapping[str, RootsAndLeaves]) -> Counter[tuple[str, str]]:
    """An edge from a leaf to a root of the next group is the very edge that a barrier makes, unless it is buffered."""
    leaves = {leaf.id: leaf for group in ends.values() for leaf in group.leaves}
    roots = {root.id: root for group in ends.values() for root in group.roots}
    rules = {name: {buffer.trigger_rule for buffer in buffers} for name, buffers in buffers_before(shape).items()}
    repeated: Counter[tuple[str, str]] = Counter()
    for upstream, downstream in shape.unit_edges:
        if upstream in leaves and downstream in roots:
            leaf, root = leaves[upstream], roots[downstream]
            is_buffered = root.trigger_rule in rules[root.group] and not leaf.waits_for_downstream
            if (leaf.group, root.group) in shape.edges and not is_buffered:
                repeated[leaf.group, root.group] += 1
    return repeated
