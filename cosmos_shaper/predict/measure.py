"""Counting a shape's tasks and edges, with and without buffers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.layers.order import barriers
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.buffers import buffer_id, buffer_pays, side_name


class Size(NamedTuple):
    tasks: int
    edges: int


class Group(NamedTuple):
    name: str
    nodes: int
    tasks: int
    edges: int
    roots: int
    leaves: int


class Boundary(NamedTuple):
    upstream: str
    downstream: str
    direct_edges: int
    shaped_edges: int
    dbt_edges: int
    buffer: str | None


class Measures(NamedTuple):
    groups: Mapping[str, Group]
    boundaries: Sequence[Boundary]  # their dbt_edges are left at 0: a shape does not know dbt's graph
    direct: Size  # every barrier as plain `>>`
    buffered: Size
    largest_part: Mapping[str, int]  # by group, in tasks: all of it, unless it is split


def shape_barriers(shape: Shape) -> dict[str, tuple[str, ...]]:
    return barriers(shape.after, set(shape.groups), bridge=shape.bridges_empty_groups) if shape.has_barriers else {}


def measure(shape: Shape) -> Measures:
    home = shape.groups
    edges = shape.edges | shape.added_edges
    inside = [edge for edge in edges if home[edge[0]] == home[edge[1]]]
    units = Counter(home)
    tasks: Counter[str] = Counter()
    by_part: Counter[tuple[str, str | None]] = Counter()
    for at, unit in enumerate(shape.units):
        by_part[home[at], shape.parts.get(at)] += len(unit.tasks)
    largest_part: dict[str, int] = {}
    for (name, _), size in by_part.items():
        tasks[name] += size
        largest_part[name] = max(size, largest_part.get(name, 0))
    whole_layer = Counter(name for name, unit in zip(home, shape.units, strict=True) if not unit.node)
    between_units = Counter(home[upstream] for upstream, _ in inside)
    with_parent, with_child = {edge[1] for edge in inside}, {edge[0] for edge in inside}
    roots = units - Counter(home[at] for at in with_parent)
    leaves = units - Counter(home[at] for at in with_child)
    groups = {
        name: Group(
            name,
            nodes=units[name] - whole_layer[name],
            tasks=tasks[name],
            edges=between_units[name] + tasks[name] - units[name],
            roots=roots[name],
            leaves=leaves[name],
        )
        for name in shape.after
    }
    boundaries = [
        boundary
        for name, upstream in shape_barriers(shape).items()
        for boundary in join([groups[other] for other in upstream], groups[name])
    ]
    # An edge from a leaf to a root of the next group is the very edge that `>>` makes there.
    repeated = Counter(
        (home[upstream], home[downstream])
        for upstream, downstream in edges.difference(inside)
        if upstream not in with_child and downstream not in with_parent
    )
    fixed = len(edges) + tasks.total() - len(home)
    direct = sum(each.direct_edges - repeated[each[:2]] for each in boundaries)
    shaped = sum(each.shaped_edges - (0 if each.buffer else repeated[each[:2]]) for each in boundaries)
    buffers = len({each.buffer for each in boundaries if each.buffer})
    return Measures(
        groups,
        boundaries,
        direct=Size(tasks.total(), fixed + direct),
        buffered=Size(tasks.total() + buffers, fixed + shaped),
        largest_part=largest_part,
    )


def join(upstream: Sequence[Group], downstream: Group) -> list[Boundary]:
    """Groups that fan in share one buffer, whose outgoing edges are counted at the first boundary."""
    buffer = None
    if buffer_pays(sum(group.leaves for group in upstream), downstream.roots):
        buffer = buffer_id(side_name([group.name for group in upstream]), downstream.name)
    boundaries = []
    for at, group in enumerate(upstream):
        direct = group.leaves * downstream.roots
        shaped = group.leaves + (0 if at else downstream.roots) if buffer else direct
        boundaries.append(Boundary(group.name, downstream.name, direct, shaped, 0, buffer))
    return boundaries
