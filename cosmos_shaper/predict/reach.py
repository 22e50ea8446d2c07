"""Who waits for whom in a shape, with each barrier as one weightless step."""

from collections.abc import Collection

from cosmos_shaper.model.shape import Shape, Steps
from cosmos_shaper.predict.measure import shape_barriers


def steps_of(shape: Shape) -> Steps:
    """Units keep their places; the start and end of each group follow them."""
    if shape.real_steps:
        return shape.real_steps
    count = len(shape.units)
    children: list[list[int]] = [[] for _ in range(count + 2 * len(shape.after))]
    for upstream, downstream in shape.edges | shape.added_edges:
        children[upstream].append(downstream)
    start = {name: count + 2 * at for at, name in enumerate(shape.after)}
    for at, name in enumerate(shape.groups):
        children[start[name]].append(at)
        children[at].append(start[name] + 1)
    for name, before in shape_barriers(shape).items():
        for other in before:
            children[start[other] + 1].append(start[name])
    return in_order(children)


def in_order(children: list[list[int]]) -> Steps:
    """Steps on or behind a cycle are left out of the order."""
    waiting = [0] * len(children)
    for each in children:
        for child in each:
            waiting[child] += 1
    order = [at for at, parents in enumerate(waiting) if not parents]
    for at in order:
        for child in children[at]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return Steps(children, order)


def unordered(shape: Shape, pairs: Collection[tuple[int, int]]) -> set[tuple[int, int]]:
    """Those (upstream, downstream) pairs of units in which the second does not wait for the first."""
    doubtful = [pair for pair in pairs if pair not in shape.edges]
    if not doubtful:
        return set()
    bit = {at: 1 << place for place, at in enumerate({upstream for upstream, _ in doubtful})}
    steps = steps_of(shape)
    waits_for = [0] * len(steps.children)
    for at in steps.order:
        if done := waits_for[at] | bit.get(at, 0):
            for child in steps.children[at]:
                waits_for[child] = waits_for[child] | done if waits_for[child] else done
    return {(upstream, downstream) for upstream, downstream in doubtful if not waits_for[downstream] & bit[upstream]}
