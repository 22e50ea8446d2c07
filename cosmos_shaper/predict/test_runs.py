"""Which units run each test."""

from collections.abc import Collection, Iterator

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import LayerNode, Shape, Unit
from cosmos_shaper.model.specs import Deployment, IndirectSelection, Rendering
from cosmos_shaper.predict.tasks import is_detached


def runs_of_tests(shape: Shape, project: Project, *, least_parents: int = 1) -> Iterator[tuple[str, Unit]]:
    """Each data test on at least so many nodes, with each unit that runs it."""
    graph = project.graph
    for unit in shape.units.values():
        for test in unit.tests:
            if test in graph.tests and len(graph.nodes[test].parents) >= least_parents:
                yield test, unit
    after_all = {unit.layer: unit for unit in shape.units.values() if unit.kind == "after_all_test"}
    with_own_tests = {unit.layer for unit in shape.units.values() if unit.kind == "after_all_test" and unit.select}
    for name, layer in project.layers.items():
        if layer.spec.rendering.test_behavior == "none" or name in with_own_tests:
            continue
        for node in layer.nodes.values():
            if node.kind == "test" and len(node.parents) >= least_parents:
                units = _cosmos_runners(node, name, after_all.get(name), shape, project)
                yield from ((node.id, unit) for unit in units if node.id not in unit.skipped_tests)


def _cosmos_runners(test: Node, name: str, after_all: Unit | None, shape: Shape, project: Project) -> Iterator[Unit]:
    layer, graph = project.layers[name], project.graph
    rendering = layer.spec.rendering
    if after_all:
        if _is_selected(test, layer.nodes, rendering.test_indirect_selection, graph):
            yield after_all
        return
    indirect_selection = _indirect_selection(rendering, project.settings.deployment)
    for host in [test.id] if is_detached(test, rendering) else dict.fromkeys(test.parents):
        unit = shape.unit_of.get(LayerNode(name, host))
        if not unit or unit.kind == "batch" or (host.startswith("source.") and len(unit.tasks) == 1):
            continue  # a source's single task runs no test
        if host == test.id or _is_selected(test, {host}, indirect_selection, graph):
            yield unit


def _indirect_selection(rendering: Rendering, deployment: Deployment) -> IndirectSelection:
    """For a node's own tests. Cosmos gives the setting to no producer, and before 1.9 to no build task."""
    if rendering.watches or (rendering.test_behavior == "build" and deployment.cosmos < (1, 9)):
        return "eager"
    return rendering.test_indirect_selection


def _is_selected(test: Node, selected: Collection[str], mode: IndirectSelection, graph: DbtGraph) -> bool:
    """Whether dbt runs the test in a command that selects these nodes, one of its parents among them."""
    if mode in ("eager", "empty"):
        return mode == "eager"
    others = {parent for parent in test.parents if parent not in selected}
    if mode == "cautious":
        return not others
    others = {parent for parent in others if not parent.startswith("source.")}
    reached: set[str] = set()
    stack = [node for node in selected if node not in graph.tests]
    while stack and not others <= reached:
        node = graph.nodes.get(stack.pop())
        parents = set(node.parents if node else ()) - reached
        reached |= parents
        stack += parents
    return others <= reached
