"""The joins made in one DAG, so that later ones can share their buffers."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from cosmos_shaper.runtime.compat import TaskGroup
from cosmos_shaper.runtime.wiring.ends import ancestry
from cosmos_shaper.runtime.wiring.join import Join
from cosmos_shaper.runtime.wiring.side import Side


class Ledger:
    def __init__(self) -> None:
        self._joins: list[Join] = []
        self._open: dict[Hashable, Join] = {}

    def join(
        self,
        ups: Sequence[Any],
        downs: Sequence[Any],
        *,
        forward: bool = True,
        label: Any = None,
        name: str | None = None,
    ) -> None:
        """Every one of `downs` waits for every one of `ups`. A named join is shared with no other."""
        for scope, some_ups, some_downs in _by_scope(
            [ancestry(up) for up in ups], [ancestry(down) for down in downs], 1
        ):
            sides = Side(some_ups, upstream=True), Side(some_downs, upstream=False)
            join = Join(scope, *sides, forward=forward, label=label, name=name)
            shareable = scope is not None and name is None
            if not (shareable and self._share(join)):
                join.wire()
                self._joins.append(join)
                if shareable:
                    self._open |= dict.fromkeys(_keys(join), join)

    def settle(self) -> None:
        for join in self._joins:
            join.settle()

    def _share(self, new: Join) -> bool:
        for key, same, more in zip(_keys(new), ("downs", "ups"), (new.ups, new.downs), strict=True):
            old = self._open.get(key)
            if old and old.is_untouched() and _same_ends(getattr(old, same), getattr(new, same)):
                if not more.tasks.keys() <= (old.ups if more.upstream else old.downs).tasks.keys():
                    old.extend(more)
                return True
        return False


def _same_ends(old: Side, new: Side) -> bool:
    return old.nodes.keys() == new.nodes.keys() and old.tasks.keys() == new.tasks.keys()


def _keys(join: Join) -> list[Hashable]:
    """Groups share with groups and tasks with tasks, so that one more sensor does not rename a layer's buffer."""
    return [
        (join.scope.node_id, id(join.label), same.upstream, frozenset(same.nodes), bool(other.groups))
        for same, other in ((join.downs, join.ups), (join.ups, join.downs))
    ]


def _by_scope(
    ups: Sequence[Sequence[Any]], downs: Sequence[Sequence[Any]], depth: int
) -> Iterator[tuple[Any, list[Any], list[Any]]]:
    """Split a join so that each buffer lies in the innermost group that holds both of its ends.

    Anywhere else it would change that group's roots and leaves, and could give the UI's sort a cycle.
    """
    scope = ups[0][depth - 1]
    if any(len(chain) == depth for chain in (*ups, *downs)):  # a group joined to itself or its own member
        yield None, [chain[-1] for chain in ups], [chain[-1] for chain in downs]
        return
    up_branches = {chain[depth].node_id for chain in ups}
    shared: dict[str, list[Sequence[Any]]] = {}
    elsewhere = []
    for chain in downs:
        if chain[depth].node_id in up_branches and isinstance(chain[depth], TaskGroup):
            shared.setdefault(chain[depth].node_id, []).append(chain)
        else:
            elsewhere.append(chain[-1])
    if elsewhere:
        yield scope, [chain[-1] for chain in ups], elsewhere
    for branch, inside in shared.items():
        if outside := [chain[-1] for chain in ups if chain[depth].node_id != branch]:
            yield scope, outside, [chain[-1] for chain in inside]
        yield from _by_scope([chain for chain in ups if chain[depth].node_id == branch], inside, depth + 1)
