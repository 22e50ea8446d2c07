"""How long a shape takes to run: its critical path, and a simulated run on so many slots."""

from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from cosmos_shaper.errors import InputError
from cosmos_shaper.layers.assign import Layering
from cosmos_shaper.model.graph import Node
from cosmos_shaper.model.shape import Shape, Steps
from cosmos_shaper.predict.tasks import is_detached


class Durations(NamedTuple):
    by_unit: Sequence[float]
    unit: str  # "tasks" or "seconds"
    guessed: int = 0  # nodes that the run results lack


def in_tasks(shape: Shape) -> Durations:
    return Durations([len(unit.tasks) for unit in shape.units], "tasks")


def in_seconds(shape: Shape, layering: Layering, seconds: Mapping[str, float], source: str) -> Durations:
    """A unit takes its node's time and that of the tests that it runs. An unknown model takes the median."""
    known = sorted(seconds[unit.node] for unit in shape.units if unit.node in seconds)
    if not known:
        raise InputError(f"{source} times none of this project's nodes. Pass the run results of the same project.")
    tests: dict[tuple[str, str], float] = {}
    for name, layer in layering.layers.items():
        behavior = layer.spec.rendering.test_behavior
        for node in layer.nodes.values() if behavior != "none" else ():
            if node.kind == "test" and not is_detached(node, layer.spec.rendering):
                for host in [""] if behavior == "after_all" else set(node.parents):
                    tests[name, host] = tests.get((name, host), 0) + seconds.get(node.id, 0)
    by_unit, guessed = [], 0
    for unit in shape.units:
        is_unknown = bool(unit.node) and unit.node not in seconds and _takes_time(layering.graph.nodes[unit.node])
        guessed += is_unknown
        own = known[len(known) // 2] if is_unknown else seconds.get(unit.node, 0)
        by_unit.append(own + tests.get(unit[:2], 0))
    return Durations(by_unit, "seconds", guessed)


def critical_path(steps: Steps, durations: Sequence[float]) -> list[int]:
    """The units on the longest chain, in order."""
    remaining = _remaining(steps, durations)
    path: list[int] = []
    candidates = steps.order
    while candidates:
        at = max(candidates, key=lambda at: (remaining[at], -at))
        path.append(at)
        candidates = steps.children[at]
    return [at for at in path if at < len(durations)]


def simulate(steps: Steps, durations: Sequence[float], slots: int) -> float:
    """A free slot takes the ready unit with the most steps behind it, much as Airflow's priorities have it."""
    priority = _remaining(steps, [1] * len(durations))
    waiting = [0] * len(steps.children)
    for children in steps.children:
        for child in children:
            waiting[child] += 1
    ready: list[tuple[float, int]] = []
    running: list[tuple[float, int]] = []
    now, busy = 0.0, 0
    released = [at for at, count in enumerate(waiting) if not count]
    while True:
        for at in released:  # a barrier takes no slot and no time
            heappush(*((ready, (-priority[at], at)) if at < len(durations) else (running, (now, at))))
        while ready and busy < slots and not (running and running[0][0] <= now):
            at = heappop(ready)[1]
            heappush(running, (now + durations[at], at))
            busy += 1
        if not running:
            return now
        now, at = heappop(running)
        busy -= at < len(durations)
        released = []
        for child in steps.children[at]:
            waiting[child] -= 1
            if not waiting[child]:
                released.append(child)


def _takes_time(node: Node) -> bool:
    return node.kind != "source" and (node.raw.get("config") or {}).get("materialized") != "ephemeral"


def _remaining(steps: Steps, durations: Sequence[float]) -> list[float]:
    remaining = [*durations, *[0.0] * (len(steps.children) - len(durations))]
    for at in reversed(steps.order):
        if children := steps.children[at]:
            remaining[at] += max(map(remaining.__getitem__, children))
    return remaining
