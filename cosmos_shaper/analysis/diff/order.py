"""Who waits for whom, by any route, among the nodes that have a task in both plans."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.analysis.diff.planned import Planned
from cosmos_shaper.model.shape import Edge, Shape, Unit
from cosmos_shaper.predict.precedence import Steps, steps_of

_NODES_AT_A_TIME = 8_192  # each takes a bit for every node


class Wait(NamedTuple):
    upstream: str
    downstream: str
    is_read: bool  # in the new plan, dbt's lineage leads from the first to the second


class OrderChanges(NamedTuple):
    """Two nodes that share a batch in either plan are not compared: there dbt keeps the order."""

    pairs_gained: int
    pairs_lost: int
    gained: Sequence[Wait]  # of those pairs, the ones that a ref or an edge joins directly
    lost: Sequence[Wait]
    barriers_added: Sequence[Edge]  # between groups, which are named as `dag:group` in linked DAGs
    barriers_removed: Sequence[Edge]


def order_changes(old: Planned, new: Planned) -> OrderChanges:
    if old.shape == new.shape:
        return OrderChanges(0, 0, [], [], [], [])
    nodes = sorted(old.project.lineage.copies.keys() & new.project.lineage.copies.keys())
    reads = set(_refs(new))
    direct = sorted({*reads, *_refs(old), *_node_edges(old.shape), *_node_edges(new.shape)})
    old_steps, new_steps = steps_of(old.shape), steps_of(new.shape)
    pairs_gained = pairs_lost = 0
    gained: list[Wait] = []
    lost: list[Wait] = []
    for start in range(0, len(nodes), _NODES_AT_A_TIME):
        bits = {node: 1 << place for place, node in enumerate(nodes[start : start + _NODES_AT_A_TIME])}
        (before, was_with), (after, is_with) = _waits(*old_steps, bits), _waits(*new_steps, bits)
        differing = {node: (before[node] ^ after[node]) & ~(was_with[node] | is_with[node]) for node in nodes}
        pairs_gained += sum((differing[node] & after[node]).bit_count() for node in nodes)
        pairs_lost += sum((differing[node] & before[node]).bit_count() for node in nodes)
        for upstream, downstream in direct:
            if differing.get(downstream, 0) & bits.get(upstream, 0):
                wait = Wait(upstream, downstream, (upstream, downstream) in reads)
                (gained if after[downstream] & bits[upstream] else lost).append(wait)
    was, now = _barriers(old.shape), _barriers(new.shape)
    return OrderChanges(
        pairs_gained,
        pairs_lost,
        gained,
        sorted(lost, key=lambda wait: not wait.is_read),
        [edge for edge in now if edge not in was],
        [edge for edge in was if edge not in now],
    )


def _waits(units: Sequence[Unit], steps: Steps, bits: Mapping[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """By node, the bits of those that it waits for, and of those in its own unit."""
    own = [sum(bits.get(node, 0) for node in unit.nodes) for unit in units]
    done_before = [0] * len(steps.children)
    for step in steps.order:
        done = done_before[step] | own[step] if step < len(units) else done_before[step]
        for child in steps.children[step]:
            done_before[child] = done_before[child] | done if done_before[child] else done
    waits: dict[str, int] = {}
    beside: dict[str, int] = {}
    for step, unit in enumerate(units):
        for node in unit.nodes:
            waits[node] = waits.get(node, 0) | done_before[step]
            beside[node] = beside.get(node, 0) | own[step]
    return waits, beside


def _refs(planned: Planned) -> Iterator[Edge]:
    for dependency in planned.project.lineage.dependencies(planned.shape, earlier={}):
        yield dependency.parent.node, dependency.child.node


def _node_edges(shape: Shape) -> Iterator[Edge]:
    for upstream, downstream in shape.unit_edges:
        first, second = shape.units[upstream], shape.units[downstream]
        if first.kind == second.kind == "node":
            yield first.nodes[0], second.nodes[0]


def _barriers(shape: Shape) -> dict[Edge, None]:
    """In order. Those of an empty group join no task."""
    filled = shape.filled_groups
    return {
        (first, name): None for name, before in shape.barriers.items() for first in before if {first, name} <= filled
    }
