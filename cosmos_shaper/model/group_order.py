"""Which top-level group comes after which."""

from collections.abc import Collection, Mapping, Sequence

# Each group's direct upstream groups. Every group stands after those that it waits for.
After = Mapping[str, Sequence[str]]


def without_empty_groups(after: After, filled: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The order among the groups that have tasks, with the neighbours of each empty one joined."""
    upstream: dict[str, tuple[str, ...]] = {}
    for name, before in after.items():
        reached: list[str] = []
        for other in before:
            reached += [other] if other in filled else upstream[other]
        upstream[name] = tuple(dict.fromkeys(reached))
    return {name: before for name, before in upstream.items() if name in filled}


def last_groups(after: After) -> tuple[str, ...]:
    waited_for = {other for before in after.values() for other in before}
    return tuple(name for name in after if name not in waited_for)


def earlier_groups(after: After) -> dict[str, frozenset[str]]:
    earlier: dict[str, frozenset[str]] = {}
    for name, before in after.items():
        earlier[name] = frozenset(before).union(*(earlier[other] for other in before))
    return earlier
