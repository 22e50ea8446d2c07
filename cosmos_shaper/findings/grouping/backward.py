"""Backward edges, by the one model whose move would end them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from cosmos_shaper.findings.grouping.cause import SharedCause
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import LayerNode
from cosmos_shaper.phrases import counted, listed

_READER, _READ = 0, 1  # places in a finding's nodes and groups
_MOST_MOVED = 10  # beyond this, a move is a new design of the layers
_MOST_MOVES_SOUGHT = 500


def backward_causes(findings: Sequence[Finding], project: Project | None) -> Iterator[SharedCause]:
    moves = _Moves(project) if project else None
    for number, (end, same) in enumerate(_by_shared_end(findings)):
        first = same[0]
        fix = moves.fix_for(same, end) if moves and number < _MOST_MOVES_SOUGHT else None
        if fix and first.shape_flags:
            fix += " Or shape with --fix-order."
        yield SharedCause(_problem(same, end) if len(same) > 1 else first.problem, fix or first.fix, same)


def _node_at(finding: Finding, end: int) -> LayerNode:
    return LayerNode(finding.groups[end], finding.nodes[end])


def _by_shared_end(findings: Sequence[Finding]) -> Iterator[tuple[int, list[Finding]]]:
    """Again and again, the model with the most edges that are not yet explained."""
    edges: dict[tuple[int, LayerNode], list[int]] = {}
    for number, finding in enumerate(findings):
        for end in (_READ, _READER):
            edges.setdefault((end, _node_at(finding, end)), []).append(number)
    queue = [(-len(numbers), place, key) for place, (key, numbers) in enumerate(edges.items())]
    heapify(queue)
    explained: set[int] = set()
    while queue:
        size, place, key = heappop(queue)
        left = [number for number in edges[key] if number not in explained]
        if len(left) == -size:
            explained.update(left)
            yield key[0], [findings[number] for number in left]
        elif left:
            heappush(queue, (-len(left), place, key))


def _problem(same: Sequence[Finding], end: int) -> str:
    layer, node = _node_at(same[0], end)
    others = f"{counted(len(same), 'model')} of {listed(finding.groups[1 - end] for finding in same)}"
    if end == _READ:
        return f"{short(node)} ({layer}) is needed by {others}, which do not wait for it and can read old data."
    return f"{short(node)} ({layer}) needs {others}, but does not wait for them and can read old data."


class _Move(NamedTuple):
    nodes: Sequence[LayerNode]
    target: str
    relation: str  # of the others to the first

    def __str__(self) -> str:
        first, *others = (short(node) for _, node in self.nodes)
        along = f", with what {self.relation} ({listed(others, _MOST_MOVED)})," if others else ""
        return f"Move {first}{along} to {self.target}."


class _Moves:
    """Only moves that make no new backward edge, alone or together.

    A model takes along all that would then be out of order, and no move works against one that was advised before.
    """

    def __init__(self, project: Project) -> None:
        self._parents = project.lineage.parents
        self._advised: dict[LayerNode, str] = {}
        self._tests = project.graph.tests
        self._earlier = earlier_groups({name: layer.spec.after or () for name, layer in project.layers.items()})

    def fix_for(self, same: Sequence[Finding], end: int) -> str | None:
        layers = {layer for finding in same for layer in finding.groups}
        if not layers <= self._earlier.keys():
            return None
        options = []
        if end == _READ or len(same) == 1:
            options.append(self._move(_node_at(same[0], _READ), layers, self._parents, self._before, "it needs"))
        if end == _READER or len(same) == 1:
            options.append(
                self._move(_node_at(same[0], _READER), layers, self._children, self._after, "is built on it")
            )
        if not any(options):
            return None
        move = min(filter(None, options), key=lambda move: len(move.nodes))
        self._advised.update(dict.fromkeys(move.nodes, move.target))
        return str(move)

    def _move(
        self,
        start: LayerNode,
        layers: Iterable[str],
        neighbours: Mapping[LayerNode, Sequence[LayerNode]],
        is_beyond: Callable[[str, str], bool],
        relation: str,
    ) -> _Move | None:
        targets = [name for name in sorted(layers) if all(is_beyond(name, other) for other in layers)]
        if not targets:
            return None
        target = targets[0]
        seen, stack, moved = {start}, [start], [start]
        while stack:
            for node in neighbours.get(stack.pop(), ()):
                if not is_beyond(self._advised.get(node, target), target):
                    return None
                if node in seen or node.node in self._tests or (node.layer and is_beyond(node.layer, target)):
                    continue
                if node.layer and (len(moved) > _MOST_MOVED or not is_beyond(target, node.layer)):
                    return None
                seen.add(node)
                stack.append(node)
                if node.layer:
                    moved.append(node)
        is_free = all(self._advised.get(node, target) == target for node in moved)
        return _Move(moved, target, relation) if is_free else None

    def _before(self, layer: str, other: str) -> bool:
        return layer == other or layer in self._earlier.get(other, ())

    def _after(self, layer: str, other: str) -> bool:
        return self._before(other, layer)

    @cached_property
    def _children(self) -> dict[LayerNode, list[LayerNode]]:
        children: dict[LayerNode, list[LayerNode]] = {}
        for child, parents in self._parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(child)
        return children
