"""Making buckets of units acyclic among themselves, by taking out the units that point against the main flow."""

from collections import Counter
from collections.abc import Mapping, Sequence

Refs = Counter[tuple[str, str]]  # from one bucket to another


def made_acyclic(bucket_of: dict[str, str], units: Sequence[str], parents: Mapping[str, list[str]]) -> dict[str, str]:
    """`units` come parents first. Buckets that wait for each other get one more bucket, which follows them all."""
    inner_parents = {unit: [parent for parent in parents.get(unit, ()) if parent in bucket_of] for unit in units}
    refs = Counter((bucket_of[parent], bucket_of[unit]) for unit in units for parent in inner_parents[unit])
    cycles = _cycles(sorted(set(bucket_of.values())), refs)
    rank = {name: place for cycle in cycles for place, name in enumerate(_in_order_of_flow(cycle, refs))}
    cycle_of = {name: number for number, cycle in enumerate(cycles) for name in cycle}
    moved: dict[str, str] = {}
    for unit in units:
        cycle = cycle_of.get(bucket_of[unit])
        if cycle is None:
            continue
        in_cycle = [parent for parent in inner_parents[unit] if cycle_of.get(bucket_of[parent]) == cycle]
        if any(parent in moved or rank[bucket_of[parent]] > rank[bucket_of[unit]] for parent in in_cycle):
            moved[unit] = f"cross-folder/{cycles[cycle][0]}" if cycle else "cross-folder/"
    return bucket_of | moved


def _cycles(names: list[str], refs: Refs) -> list[list[str]]:
    """The sets of two or more buckets that all reach each other."""
    place = {name: number for number, name in enumerate(names)}
    reach = [1 << number for number in range(len(names))]
    crossing = [(place[upstream], place[downstream]) for upstream, downstream in refs if upstream != downstream]
    for upstream, downstream in crossing:
        reach[upstream] |= 1 << downstream
    for middle in {upstream for upstream, _ in crossing} & {downstream for _, downstream in crossing}:
        reach = [mask | reach[middle] if mask >> middle & 1 else mask for mask in reach]
    by_reach: dict[int, list[str]] = {}
    for name, mask in zip(names, reach, strict=True):
        by_reach.setdefault(mask, []).append(name)
    return [cycle for cycle in by_reach.values() if len(cycle) > 1]


def _in_order_of_flow(cycle: list[str], refs: Refs) -> list[str]:
    """By name, unless clearly more refs run one way than the other, so that one new ref seldom changes the order."""
    feeds: dict[str, list[str]] = {name: [] for name in cycle}
    for (upstream, downstream), count in refs.items():
        if upstream in feeds and downstream in feeds and count > 3 * refs[downstream, upstream]:
            feeds[upstream].append(downstream)
    waiting = dict.fromkeys(cycle, 0) | Counter(name for names in feeds.values() for name in names)
    order = []
    while waiting:
        order.append(min(waiting, key=waiting.__getitem__))
        del waiting[order[-1]]
        for name in feeds[order[-1]]:
            if name in waiting:
                waiting[name] -= 1
    return order
