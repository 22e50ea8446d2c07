"""Making buckets of nodes acyclic among themselves, by taking out the nodes that point against the main flow."""

from collections import Counter
from collections.abc import Mapping, Sequence


def untangle(homes: dict[int, str], units: Sequence[int], parents: Mapping[int, list[int]]) -> dict[int, str]:
    """`units` come parents first. Buckets that wait for each other get one more bucket, which follows them all."""
    refs = Counter((homes[parent], homes[at]) for at in units for parent in parents.get(at, ()) if parent in homes)
    knots = _knots(sorted(set(homes.values())), refs)
    rank = {name: place for knot in knots for place, name in enumerate(_in_order_of_flow(knot, refs))}
    knot_of = {name: number for number, knot in enumerate(knots) for name in knot}
    moved: dict[int, str] = {}
    for at in units:
        knot = knot_of.get(homes[at])
        for parent in parents.get(at, ()) if knot is not None else ():
            if knot_of.get(homes.get(parent, "")) == knot and (
                parent in moved or rank[homes[parent]] > rank[homes[at]]
            ):
                moved[at] = f"cross-folder/{knots[knot][0]}" if knot else "cross-folder/"
    return homes | moved


def _knots(names: list[str], refs: Counter[tuple[str, str]]) -> list[list[str]]:
    """The sets of two or more buckets that all reach each other."""
    place = {name: at for at, name in enumerate(names)}
    reach = [1 << at for at in range(len(names))]
    for upstream, downstream in refs:
        reach[place[upstream]] |= 1 << place[downstream]
    for at in {place[name] for name, other in refs if name != other} & {
        place[name] for other, name in refs if name != other
    }:
        reach = [mask | reach[at] if mask >> at & 1 else mask for mask in reach]
    by_reach: dict[int, list[str]] = {}
    for name, mask in zip(names, reach, strict=True):
        by_reach.setdefault(mask, []).append(name)
    return [knot for knot in by_reach.values() if len(knot) > 1]


def _in_order_of_flow(knot: list[str], refs: Counter[tuple[str, str]]) -> list[str]:
    """By name, unless clearly more refs run one way than the other, so that one new ref seldom changes the order."""
    members = set(knot)
    feeds: dict[str, list[str]] = {name: [] for name in knot}
    for (upstream, downstream), count in refs.items():
        if upstream in members and downstream in members and count > 3 * refs[downstream, upstream]:
            feeds[upstream].append(downstream)
    waiting = dict.fromkeys(knot, 0) | Counter(name for names in feeds.values() for name in names)
    order = []
    while waiting:
        order.append(min(waiting, key=waiting.__getitem__))
        del waiting[order[-1]]
        for name in feeds[order[-1]]:
            if name in waiting:
                waiting[name] -= 1
    return order
