"""The few refs against the order of the layers that between them hold back the most nodes."""

from typing import NamedTuple

from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import Shape

_MOST_CAUSES = 5


class Cause(NamedTuple):
    """A ref against the order, and how many nodes cannot run in their layer's turn because of it."""

    node: str
    layer: str
    needs: str
    needs_layer: str
    moves: int


def main_causes(shape: Shape, lineage: Lineage) -> list[Cause]:
    needed = {dependency.child: dependency.parent for dependency in lineage.against_the_order(shape)}
    held_back = lineage.with_descendants(needed)
    # Sets of nodes are bit masks. A node without a task hands its descendants on, but does not count.
    below = {node: 1 << place if node.layer else 0 for place, node in enumerate(held_back)}
    unexplained = sum(below.values())
    for child, parents in reversed(lineage.parents.items()):
        for parent in held_back.intersection(parents):
            below[parent] |= below[child]
    causes: list[Cause] = []
    while unexplained and len(causes) < _MOST_CAUSES:
        child = max(needed, key=lambda node: (below[node] & unexplained).bit_count())
        unexplained &= ~below[child]
        parent = needed[child]
        causes.append(Cause(child.node, child.layer, parent.node, parent.layer, below[child].bit_count()))
    return causes
