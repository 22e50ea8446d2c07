"""Who waits for whom in a shape, by whatever route."""

from collections.abc import Collection
from typing import NamedTuple

from cosmos_shaper.model.shape import Edge, Shape, Unit


class Steps(NamedTuple):
    """A graph on numbers, which is quicker to walk than one on ids."""

    children: list[list[int]]
    order: list[int]  # parents first


def steps_of(shape: Shape) -> tuple[list[Unit], Steps]:
    """The first steps are these units. Then come the start and the end of each group, which barriers join.

    Buffers are left out, as they change no order.
    """
    units = [unit for unit in shape.units.values() if unit.kind != "buffer"]
    step = {unit.id: number for number, unit in enumerate(units)}
    start = {name: len(units) + 2 * number for number, name in enumerate(shape.groups)}
    children: list[list[int]] = [[] for _ in range(len(units) + 2 * len(start))]
    for upstream, downstream in shape.unit_edges:
        children[step[upstream]].append(step[downstream])
    for number, unit in enumerate(units):
        if unit.groups:
            children[start[unit.groups[0]]].append(number)
            children[number].append(start[unit.groups[0]] + 1)
    for name, before in shape.barriers.items():
        for other in before:
            children[start[other] + 1].append(start[name])
    return units, in_order(children)


def in_order(children: list[list[int]]) -> Steps:
    """Steps on or behind a cycle are left out of the order."""
    waiting = parent_counts(children)
    order = [step for step, parents in enumerate(waiting) if not parents]
    for step in order:
        for child in children[step]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return Steps(children, order)


def parent_counts(children: list[list[int]]) -> list[int]:
    counts = [0] * len(children)
    for siblings in children:
        for child in siblings:
            counts[child] += 1
    return counts


def parents_first(shape: Shape) -> list[Unit]:
    units, steps = steps_of(shape)
    return [units[step] for step in steps.order if step < len(units)]


def unordered(shape: Shape, pairs: Collection[Edge]) -> set[Edge]:
    """Those pairs of units in which the second does not wait for the first."""
    doubtful = [pair for pair in pairs if pair not in shape.edges and pair[0] != pair[1]]
    if not doubtful:
        return set()
    units, steps = steps_of(shape)
    step_of = {unit.id: number for number, unit in enumerate(units)}
    bit = {step: 1 << place for place, step in enumerate({step_of[upstream] for upstream, _ in doubtful})}
    waits_for = [0] * len(steps.children)
    for step in steps.order:
        if done := waits_for[step] | bit.get(step, 0):
            for child in steps.children[step]:
                waits_for[child] = waits_for[child] | done if waits_for[child] else done
    return {(first, second) for first, second in doubtful if not waits_for[step_of[second]] & bit[step_of[first]]}
