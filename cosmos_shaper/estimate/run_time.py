"""How long a shape takes to run: its critical path, and a simulated run on so many slots."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import NamedTuple

from cosmos_shaper.errors import InputError
from cosmos_shaper.model.graph import Node
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import LayerNode, Shape, Unit
from cosmos_shaper.predict.precedence import Steps, parent_counts, steps_of
from cosmos_shaper.predict.tasks import is_detached


class Timings(NamedTuple):
    """From dbt's run results."""

    seconds: Mapping[LayerNode, float]  # with the node's tests; under an empty node, the layer's AFTER_ALL test
    guessed: int  # nodes that the run results lack
    by_node: Mapping[str, float]  # each node and test by itself
    project: Project


def timings_of(shape: Shape, project: Project, results: Mapping[str, float], source: str) -> Timings:
    """A model that the results lack takes the median."""
    known = sorted(results[node] for _, node in shape.unit_of if node in results)
    if not known:
        raise InputError(f"{source} times none of this project's nodes. Pass the run results of the same project.")
    seconds: dict[LayerNode, float] = {}
    for name, layer in project.layers.items():
        rendering = layer.spec.rendering
        for test in layer.nodes.values():
            if test.kind == "test" and rendering.test_behavior != "none" and not is_detached(test, rendering):
                for node in [""] if rendering.test_behavior == "after_all" else set(test.parents):
                    host = LayerNode(name, node)
                    seconds[host] = seconds.get(host, 0) + results.get(test.id, 0)
    guessed = 0
    by_node = dict(results)
    for copy in shape.unit_of:
        own = results.get(copy.node, 0)
        if copy.node not in results and _takes_time(project.graph.nodes[copy.node]):
            own = by_node[copy.node] = known[len(known) // 2]
            guessed += 1
        seconds[copy] = own + seconds.get(copy, 0)
    return Timings(seconds, guessed, by_node, project)


def threaded_seconds(command: Sequence[str], project: Project, seconds: Mapping[str, float]) -> float:
    """One dbt command on these nodes and tests: its threads all busy, or its longest chain if that takes longer."""
    if len(command) == 1:
        return seconds.get(command[0], 0)
    graph, selected = project.graph, set(command)
    parents = {key: selected.intersection(graph.nodes[key].parents) for key in command}
    longest_test: dict[str, float] = {}  # `dbt build` holds a node's children back until its tests have passed
    for test in selected & graph.tests:
        if len(graph.nodes[test].parents) == 1:
            for node in parents[test]:
                longest_test[node] = max(longest_test.get(node, 0), seconds.get(test, 0))
    ends: dict[str, float] = {}
    for key in TopologicalSorter(parents).static_order():
        waits = (ends[parent] + (0 if key in graph.tests else longest_test.get(parent, 0)) for parent in parents[key])
        ends[key] = max(waits, default=0) + seconds.get(key, 0)
    busy = sum(seconds.get(key, 0) for key in command) / project.settings.run.dbt_threads
    return max([busy, *ends.values()])


class Run:
    """Lengths are in seconds if there are timings, and otherwise in dbt's tasks, unless they are given by unit id."""

    def __init__(
        self, shape: Shape, timings: Timings | None = None, lengths: Mapping[str, float] | None = None
    ) -> None:
        self._units, self._steps = steps_of(shape)
        self._lengths = [lengths[unit.id] if lengths else _length(unit, timings) for unit in self._units]

    def critical_path(self) -> list[tuple[Unit, float]]:
        """The units on the longest chain, in order, each with its length."""
        remaining = _remaining(self._steps, self._lengths)
        path = []
        candidates = self._steps.order
        while candidates:
            step = max(candidates, key=lambda step: (remaining[step], -step))
            if step < len(self._units) and self._units[step].layer:
                path.append((self._units[step], self._lengths[step]))
            candidates = self._steps.children[step]
        return path

    def simulate(self, slots: int) -> float:
        """A free slot takes the ready unit with the most steps behind it, much as Airflow's priorities have it."""
        steps, unit_count = self._steps, len(self._units)
        priority = _remaining(steps, [1] * unit_count)
        for step, unit in enumerate(self._units):
            if unit.kind == "producer":  # Cosmos ranks it above the sensors that wait for it
                priority[step] = float("inf")
        waiting = parent_counts(steps.children)
        ready: list[tuple[float, int]] = []
        running: list[tuple[float, int]] = []
        now, busy = 0.0, 0
        released = [step for step, count in enumerate(waiting) if not count]
        while True:
            for step in released:
                if step < unit_count:
                    heappush(ready, (-priority[step], step))
                else:  # a barrier takes no slot and no time
                    heappush(running, (now, step))
            while ready and busy < slots and not (running and running[0][0] <= now):
                _, step = heappop(ready)
                heappush(running, (now + self._lengths[step], step))
                busy += 1
            if not running:
                return now
            now, step = heappop(running)
            if step < unit_count:
                busy -= 1
            released = []
            for child in steps.children[step]:
                waiting[child] -= 1
                if not waiting[child]:
                    released.append(child)


def _length(unit: Unit, timings: Timings | None) -> float:
    if timings is None:
        return len(unit.tasks) if unit.layer else 0
    if unit.kind == "batch":
        return threaded_seconds([*unit.nodes, *unit.tests], timings.project, timings.by_node)
    return sum(timings.seconds.get(LayerNode(unit.layer, node), 0) for node in unit.nodes or [""])


def _takes_time(node: Node) -> bool:
    return node.kind != "source" and node.config.get("materialized") != "ephemeral"


def _remaining(steps: Steps, lengths: Sequence[float]) -> list[float]:
    remaining = [*lengths, *[0.0] * (len(steps.children) - len(lengths))]
    for step in reversed(steps.order):
        if children := steps.children[step]:
            remaining[step] += max(map(remaining.__getitem__, children))
    return remaining
