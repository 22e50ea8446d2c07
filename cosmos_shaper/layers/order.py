"""Which layer waits for which. The planner and the runtime both ask here."""

from collections.abc import Collection, Mapping, Sequence

# Each group's direct upstream groups. Every group stands after those that it waits for.
After = Mapping[str, Sequence[str]]

LATE = "late"


def barriers(after: After, filled: Collection[str], *, bridge: bool) -> dict[str, tuple[str, ...]]:
    """For each group with tasks, the groups with tasks that it waits for directly.

    Airflow 3 joins the neighbours of an empty group (`bridge`); Airflow 2 leaves them unconnected.
    """
    upstream: dict[str, tuple[str, ...]] = {}
    for name, before in after.items():
        reached = ((other,) if other in filled else upstream[other] if bridge else () for other in before)
        upstream[name] = tuple(dict.fromkeys(other for others in reached for other in others))
    return {name: before for name, before in upstream.items() if name in filled}


def last_groups(after: After) -> tuple[str, ...]:
    waited_for = {other for before in after.values() for other in before}
    return tuple(name for name in after if name not in waited_for)


def earlier_groups(after: After) -> dict[str, frozenset[str]]:
    earlier: dict[str, frozenset[str]] = {}
    for name, before in after.items():
        earlier[name] = frozenset(before).union(*(earlier[other] for other in before))
    return earlier
