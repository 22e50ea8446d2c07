"""Findings about tasks that can start before what they read is built."""

from collections.abc import Collection, Iterator

from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.model.lineage import Dependency
from cosmos_shaper.model.settings import Deployment, IndirectSelection, Rendering
from cosmos_shaper.model.shape import Edge, LayerNode, Unit
from cosmos_shaper.predict.precedence import unordered
from cosmos_shaper.predict.tasks import is_detached


def broken_dependencies(dag: CheckedDag) -> Iterator[Finding]:
    shape, project = dag.shape, dag.project
    earlier, tests = earlier_groups(shape.barriers), project.graph.tests
    dependencies = project.lineage.dependencies(shape, earlier)
    edges = {dependency: dependency.edge_in(shape) for dependency in dependencies if dependency.child.node not in tests}
    loose = unordered(shape, edges.values())
    place = {name: number for number, name in enumerate(project.layers)}

    def in_layer_order(dependency: Dependency) -> list[tuple[int, str]]:
        return [(place[layer], node) for layer, node in (dependency.child, dependency.parent)]

    for parent, child, through in sorted((key for key, edge in edges.items() if edge in loose), key=in_layer_order):
        nodes = (child.node, parent.node, through) if through else (child.node, parent.node)
        via = f" through {short(through)}" if through else ""
        needs = f"{short(child.node)} ({child.layer}) needs {short(parent.node)} ({parent.layer}){via}"
        groups, file = (child.layer, parent.layer), dag.file_of(child.node)
        if parent.layer != child.layer:
            effect = "runs first and reads" if child.layer in earlier[parent.layer] else "does not wait, and may read"
            problem = f"{needs}, but {effect} the previous run's data."
            fix = "Move one of them to another layer, or shape with --fix-order."
            yield Finding("backward-edge", "error", problem, fix, nodes, groups, file)
        elif not project.layers[child.layer].spec.rendering.watches:  # there dbt itself keeps the order
            problem = f"{needs}, which has no task here, so Cosmos drops the edge."
            fix = "Add the node between them to the layer, or shape with --fix-order."
            yield Finding("dropped-edge", "warning", problem, fix, nodes, groups, file)


def early_tests(dag: CheckedDag) -> Iterator[Finding]:
    shape, lineage = dag.shape, dag.project.lineage
    place = {name: number for number, name in enumerate(dag.project.layers)}
    runs = list(_test_runs(dag))
    needs: dict[tuple[str, str], dict[LayerNode, Edge]] = {}
    for test, unit in runs:
        parents = [parent for parent in dag.project.graph.nodes[test].parents if parent in lineage.copies]
        copies = sorted((lineage.copy_for(parent, unit.layer) for parent in parents), key=lambda c: (place[c.layer], c))
        if dag.project.layers[unit.layer].spec.rendering.watches and unit.kind != "after_all_test":
            copies = [copy for copy in copies if copy.layer != unit.layer]  # the producer's `dbt build` orders those
        needs[test, unit.id] = {copy: (shape.unit_of[copy].id, unit.id) for copy in copies}
    loose = unordered(shape, [edge for edges in needs.values() for edge in edges.values()])
    for test, unit in sorted(runs, key=lambda run: (run[0], place[run[1].layer], run[1].id)):
        if late := [copy.node for copy, edge in needs[test, unit.id].items() if edge in loose]:
            yield Finding(
                "early-test",
                "warning",
                f"The test {short(test)} runs in {unit.tasks[-1]}, "
                f"which can start before {' and '.join(map(short, late))} is built.",
                _fix_for_early_test(test, unit, dag),
                (test, *(node for node in unit.nodes if node != test), *late),
                (unit.layer,),
                dag.file_of(test),
            )


def _fix_for_early_test(test: str, unit: Unit, dag: CheckedDag) -> str:
    if unit.kind == "after_all_test":
        return "Use test_behavior after_each or build, with should_detach_multiple_parents_tests and --fix-order."
    if test in unit.nodes:
        return "Shape with --fix-order."
    if dag.from_plan and dag.project.settings.passes.keys() & {"fix_order", "wiring"}:  # no flag is advised twice
        return "Set should_detach_multiple_parents_tests."
    return "Set should_detach_multiple_parents_tests, and shape with --fix-order."


def _test_runs(dag: CheckedDag) -> Iterator[tuple[str, Unit]]:
    """Each test on several nodes, with each unit that runs it."""
    graph = dag.project.graph
    after_all = {unit.layer: unit for unit in dag.shape.units.values() if unit.kind == "after_all_test"}
    for name, layer in dag.project.layers.items():
        rendering = layer.spec.rendering
        if rendering.test_behavior == "none":
            continue
        indirect_selection = _indirect_selection(rendering, dag.project.settings.deployment)
        for node in layer.nodes.values():
            if node.kind != "test" or len(node.parents) < 2:
                continue
            if name in after_all:
                if _is_selected(node, layer.nodes, rendering.test_indirect_selection, graph):
                    yield node.id, after_all[name]
                continue
            for host in [node.id] if is_detached(node, rendering) else dict.fromkeys(node.parents):
                unit = dag.shape.unit_of.get(LayerNode(name, host))
                if not unit or (host.startswith("source.") and len(unit.tasks) == 1):  # that runs no test
                    continue
                if host == node.id or _is_selected(node, {host}, indirect_selection, graph):
                    yield node.id, unit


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
