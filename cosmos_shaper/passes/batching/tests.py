"""Where each test runs once its nodes are in batches: once, and after all of them."""

from collections.abc import Mapping
from dataclasses import replace

from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Edge, LayerNode, Shape, Unit
from cosmos_shaper.predict.operator_kwargs import is_no_op
from cosmos_shaper.predict.test_runs import runs_of_tests
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_selection


def with_tests_placed(shape: Shape, old: Shape, successor: Mapping[str, Unit], project: Project) -> Shape:
    """`shape` has its units in an order that keeps parents first. A test without a batched node stays as it was."""
    place = {key: number for number, key in enumerate(shape.units)}
    earlier = earlier_groups(shape.barriers)
    excluded = _excluded_tests(project)
    runs: dict[str, set[str]] = {key: _unit_tests(unit, excluded, project) for key, unit in shape.units.items()}
    skips: dict[str, set[str]] = {}
    edges: list[Edge] = []
    needless: set[str] = set()
    for test, runners in _runners(old, successor, project).items():
        parents = _parents(test, runners, shape, project)
        if not any(unit.kind == "batch" for unit in parents) or all(not unit.nodes for unit in runners):
            continue
        candidates = [unit for unit in _candidates(test, runners, parents, project) if test not in excluded[unit.layer]]
        host = max(candidates, key=lambda unit: place[unit.id], default=None)
        if host is None:  # every command excludes it
            continue
        for unit in runners:
            if unit != host and unit.nodes == (test,):
                needless.add(unit.id)
            elif unit != host and unit.kind != "batch":
                skips.setdefault(unit.id, set()).add(test)
        if host.kind == "batch":
            runs[host.id].add(test)
        before = (unit for unit in parents if place[unit.id] < place[host.id] and project.may_wait(host.dag, unit.dag))
        edges += [(unit.id, host.id) for unit in before if unit.group not in earlier[host.group]]
    units = {
        key: unit._replace(tests=tuple(sorted(runs[key])), skipped_tests=tuple(sorted(skips.get(key, ()))))
        for key, unit in shape.units.items()
        if key not in needless
    }
    kept = {edge: kind for edge, kind in shape.edges.items() if edge[1] not in needless}
    return replace(shape, units=units, edges=kept).with_edges(edges, "lineage")


def _runners(old: Shape, successor: Mapping[str, Unit], project: Project) -> dict[str, list[Unit]]:
    """By test, the new units in which it would run if nothing were done about it."""
    found: dict[str, dict[str, Unit]] = {}
    for test, unit in runs_of_tests(old, project):
        found.setdefault(test, {})[successor[unit.id].id] = successor[unit.id]
    return {test: list(units.values()) for test, units in found.items()}


def _parents(test: str, runners: list[Unit], shape: Shape, project: Project) -> list[Unit]:
    lineage = project.lineage
    with_tasks = [parent for parent in project.graph.nodes[test].parents if parent in lineage.copies]
    copies: set[LayerNode] = {lineage.copy_for(parent, runners[-1].layer) for parent in with_tasks}
    return [shape.unit_of[copy] for copy in sorted(copies)]


def _candidates(test: str, runners: list[Unit], parents: list[Unit], project: Project) -> list[Unit]:
    """The units that could run the test. A detached test needs its own task only beside a node that stays alone."""
    candidates = []
    for unit in runners:
        if unit.nodes == (test,):
            beside = [parent for parent in parents if parent.layer == unit.layer]
            candidates += beside if beside and all(parent.kind == "batch" for parent in beside) else [unit]
        elif unit.kind != "node" or len(unit.tasks) > 1 or not _is_no_op(unit, project):
            candidates.append(unit)
    return candidates


def _is_no_op(unit: Unit, project: Project) -> bool:
    rendering = project.layers[unit.layer].spec.rendering
    return is_no_op(project.graph.nodes[unit.nodes[0]], rendering, project.settings.deployment)


def _unit_tests(unit: Unit, excluded: Mapping[str, set[str]], project: Project) -> set[str]:
    if unit.kind != "batch":
        return set(unit.tests)
    rendering, graph = project.layers[unit.layer].spec.rendering, project.graph
    if rendering.test_behavior in ("none", "after_all") or rendering.test_indirect_selection == "empty":
        return set()
    children = (child for node in unit.nodes for child in graph.children.get(node, ()))
    return {child for child in children if graph.nodes[child].kind == "unit_test"} - excluded[unit.layer]


def _excluded_tests(project: Project) -> dict[str, set[str]]:
    """By layer. Since 1.15, Cosmos passes a layer's `exclude` to each command that runs tests."""
    selector, forwards = Selector(project.graph), project.settings.deployment.cosmos >= (1, 15)
    return {
        name: selector.select(parse_selection(layer.spec.exclude)) if forwards and layer.spec.exclude else set()
        for name, layer in project.layers.items()
    }
