"""The joins made in one DAG, kept so that later ones can share their buffers."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.wiring.groups import ancestry, is_group
from cosmos_shaper.runtime.wiring.join import Join
from cosmos_shaper.runtime.wiring.side import Side

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import BufferSides, Group, Label, Node

    Ancestries = Sequence[Sequence[Node]]


class DagJoins:
    def __init__(self) -> None:
        self._joins: list[Join] = []
        self._shareable: dict[Hashable, Join] = {}

    def add(
        self, upstream: Sequence[Node], downstream: Sequence[Node], *, forward: bool = True, label: Label | None = None
    ) -> None:
        """A join that the DAG file wrote: all of `downstream` waits for all of `upstream`."""
        for scope, leaves, roots in _split_by_scope(upstream, downstream):
            join = Join(scope, leaves, roots, forward=forward, label=label)
            if scope is None:
                self._wire(join)
                continue
            keys = _sharing_key(join, scope, roots, leaves), _sharing_key(join, scope, leaves, roots)
            if not (self._share(keys[0], roots, leaves) or self._share(keys[1], leaves, roots)):
                self._wire(join)
                self._shareable |= dict.fromkeys(keys, join)

    def add_barrier(self, upstream: Sequence[Node], downstream: Sequence[Node], *, buffer_name: str | None) -> None:
        """A join that a plan states, which no other shares. Without a buffer name, its edges are direct.

        A named buffer is still left out where the DAG file's arguments keep it from paying or from being exact.
        """
        for scope, leaves, roots in _split_by_scope(upstream, downstream):
            self._wire(Join(scope if buffer_name else None, leaves, roots, buffer_name=buffer_name))

    def recheck_buffers(self) -> None:
        for join in self._joins:
            join.recheck_buffers()

    def buffers(self) -> dict[str, BufferSides]:
        return {buffer_id: sides for join in self._joins for buffer_id, sides in join.buffers().items()}

    def _wire(self, join: Join) -> None:
        join.wire()
        self._joins.append(join)

    def _share(self, key: Hashable, common: Side, added: Side) -> bool:
        """Add a side to the earlier join that has the other side in common, if there is one."""
        earlier = self._shareable.get(key)
        if earlier is None or not earlier.is_untouched():
            return False
        if not earlier.side(upstream=common.is_upstream).has_same_members(common):
            return False
        return earlier.extend(added)


def _sharing_key(join: Join, scope: Group, common: Side, other: Side) -> Hashable:
    """Groups share with groups and tasks with tasks, so that one more sensor does not rename a layer's buffer."""
    return scope.node_id, id(join.label), common.is_upstream, frozenset(common.nodes), bool(other.groups)


def _split_by_scope(upstream: Sequence[Node], downstream: Sequence[Node]) -> Iterator[tuple[Group | None, Side, Side]]:
    """Split a join so that each buffer lies in the innermost group that holds both of its sides.

    Anywhere else it would change that group's roots and leaves, and could give the UI's sort a cycle.
    """
    for scope, before, after in _split_below(list(map(ancestry, upstream)), list(map(ancestry, downstream)), 1):
        leaves = Side((path[-1] for path in before), upstream=True)
        roots = Side((path[-1] for path in after), upstream=False)
        yield scope, leaves, roots


def _split_below(
    upstream: Ancestries, downstream: Ancestries, depth: int
) -> Iterator[tuple[Group | None, Ancestries, Ancestries]]:
    scope = upstream[0][depth - 1]
    if not is_group(scope) or any(len(path) == depth for path in (*upstream, *downstream)):
        yield None, upstream, downstream  # a group joined to itself or to its own member
        return
    upstream_children = {path[depth].node_id for path in upstream}
    on_both_sides: dict[str, list[Sequence[Node]]] = {}
    elsewhere = []
    for path in downstream:
        if path[depth].node_id in upstream_children and is_group(path[depth]):
            on_both_sides.setdefault(path[depth].node_id, []).append(path)
        else:
            elsewhere.append(path)
    if elsewhere:
        yield scope, upstream, elsewhere
    for child_id, inside in on_both_sides.items():
        if outside := [path for path in upstream if path[depth].node_id != child_id]:
            yield scope, outside, inside
        yield from _split_below([path for path in upstream if path[depth].node_id == child_id], inside, depth + 1)
