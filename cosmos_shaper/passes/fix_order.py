"""--fix-order: what cannot run in its own layer's turn, and what depends on that, moves to a last group.

Always safe for the UI: edges leave a layer only for a later one or for `late`, so the groups stay acyclic.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cosmos_shaper.layers.order import LATE, last_groups
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.lineage import Lineage, Need

_MOST_CAUSES = 5


class Cause(NamedTuple):
    """An edge against the order, and how many nodes move because of it."""

    node: str
    layer: str
    needs: str
    needs_layer: str
    moves: int


def fix_order(shape: Shape, lineage: Lineage) -> Shape:
    late = {need.downstream for need in _against_the_order(shape, lineage)}
    for upstream, downstream, _ in lineage.needs if late else ():
        if upstream in late:
            late.add(downstream)
    late |= {downstream for upstream, downstream in shape.edges if upstream in late}  # a layer's AFTER_ALL test
    groups = tuple(LATE if at in late else group for at, group in enumerate(shape.groups))
    inside = {need[:2] for need in lineage.needs if groups[need.upstream] == groups[need.downstream]}
    return shape._replace(
        groups=groups,
        after={**shape.after, LATE: last_groups(shape.after)} if late else shape.after,
        added_edges=frozenset(inside - shape.edges),
        bridges_empty_groups=True,  # or on Airflow 2 a layer that was emptied would cut the order
    )


def main_causes(shape: Shape, lineage: Lineage) -> list[Cause]:
    """Of a shape before the pass: the few edges that between them account for most of the moves."""
    causes = {need.downstream: need.upstream for need in _against_the_order(shape, lineage)}
    moved = set(causes)
    needs = []
    for need in lineage.needs if causes else ():
        if need.upstream in moved:
            moved.add(need.downstream)
            needs.append(need)
    below = {at: 1 << place for place, at in enumerate(moved)}
    for upstream, downstream, _ in reversed(needs):
        below[upstream] |= below[downstream]
    found: list[Cause] = []
    unexplained = (1 << len(moved)) - 1
    while unexplained and len(found) < _MOST_CAUSES:
        at = max(causes, key=lambda at: (below[at] & unexplained).bit_count())
        unexplained &= ~below[at]
        child, parent = shape.units[at], shape.units[causes[at]]
        found.append(Cause(child.node, child.layer, parent.node, parent.layer, below[at].bit_count()))
    return found


def _against_the_order(shape: Shape, lineage: Lineage) -> Iterator[Need]:
    earlier, groups = lineage.earlier, shape.groups
    for need in lineage.needs:
        theirs, own = groups[need.upstream], groups[need.downstream]
        if theirs != own and theirs not in earlier[own]:
            yield need
