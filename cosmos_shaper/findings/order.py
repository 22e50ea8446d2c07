"""Findings about tasks that can start before what they read is built."""

from collections.abc import Iterator

from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding, ShapeFlags, short
from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.model.lineage import Dependency
from cosmos_shaper.model.shape import Edge, LayerNode, Unit
from cosmos_shaper.model.specs import LATE
from cosmos_shaper.predict.precedence import unordered
from cosmos_shaper.predict.reads import reads
from cosmos_shaper.predict.test_runs import runs_of_tests

_FIX_ORDER: ShapeFlags = (("fix_order", True),)
_DETACH: ShapeFlags = (("should_detach_multiple_parents_tests", True),)


def broken_dependencies(dag: CheckedDag) -> Iterator[Finding]:
    shape, project = dag.shape, dag.project
    earlier, tests = earlier_groups(shape.barriers), project.graph.tests
    dependencies = _inside_dags(dag) if project.dags else project.lineage.dependencies(shape, earlier)
    edges = {dependency: dependency.edge_in(shape) for dependency in dependencies if dependency.child.node not in tests}
    loose = unordered(shape, edges.values())
    place = {name: number for number, name in enumerate(project.layers)}
    flags = _FIX_ORDER if _can_fix_order(dag) and not _has_fixed_order(dag) else None
    or_shape = ", or shape with --fix-order" if flags else ""

    def in_layer_order(dependency: Dependency) -> list[tuple[int, str]]:
        return [(place[layer], node) for layer, node in (dependency.child, dependency.parent)]

    for parent, child, through in sorted((key for key, edge in edges.items() if edge in loose), key=in_layer_order):
        nodes = (child.node, parent.node, through) if through else (child.node, parent.node)
        via = f" through {short(through)}" if through else ""
        needs = f"{short(child.node)} ({child.layer}) needs {short(parent.node)} ({parent.layer}){via}"
        groups, file = (child.layer, parent.layer), dag.file_of(child.node)
        if parent.layer != child.layer:
            runs_first = shape.unit_of[child].group in earlier[shape.unit_of[parent].group]
            effect = "runs first and reads" if runs_first else "does not wait, and may read"
            problem = f"{needs}, but {effect} the previous run's data."
            fix = f"Move one of them to another layer{or_shape}."
            yield Finding("backward-edge", "error", problem, fix, nodes, groups, file, shape_flags=flags)
        elif not project.layers[child.layer].spec.rendering.watches:  # there dbt itself keeps the order
            problem = f"{needs}, which has no task here, so Cosmos drops the edge."
            fix = f"Add the node between them to the layer{or_shape}."
            yield Finding("dropped-edge", "warning", problem, fix, nodes, groups, file, shape_flags=flags)


def _inside_dags(dag: CheckedDag) -> Iterator[Dependency]:
    """Between two DAGs there is a sensor, or the config has waived it."""
    unit_of = dag.shape.unit_of
    return (found for found in reads(dag.shape, dag.project) if unit_of[found.parent].dag == unit_of[found.child].dag)


def early_tests(dag: CheckedDag) -> Iterator[Finding]:
    shape, lineage = dag.shape, dag.project.lineage
    place = {name: number for number, name in enumerate(dag.project.layers)}
    runs = list(runs_of_tests(shape, dag.project, least_parents=2))
    needs: dict[tuple[str, str], dict[LayerNode, Edge]] = {}
    for test, unit in runs:
        parents = [parent for parent in dag.project.graph.nodes[test].parents if parent in lineage.copies]
        copies = sorted((lineage.copy_for(parent, unit.layer) for parent in parents), key=lambda c: (place[c.layer], c))
        if dag.project.layers[unit.layer].spec.rendering.watches and unit.kind != "after_all_test":
            copies = [copy for copy in copies if copy.layer != unit.layer]  # the producer's `dbt build` orders those
        needs[test, unit.id] = {
            copy: (shape.unit_of[copy].id, unit.id) for copy in copies if shape.unit_of[copy].dag == unit.dag
        }
    loose = unordered(shape, [edge for edges in needs.values() for edge in edges.values()])
    for test, unit in sorted(runs, key=lambda run: (run[0], place[run[1].layer], run[1].id)):
        if late := [copy.node for copy, edge in needs[test, unit.id].items() if edge in loose]:
            fix, flags = _fix_for_early_test(test, unit, dag)
            yield Finding(
                "early-test",
                "warning",
                f"The test {short(test)} runs in {unit.tasks[-1]}, "
                f"which can start before {' and '.join(map(short, late))} is built.",
                fix,
                (test, *_tested_in(unit, test, dag), *late),
                (unit.layer,),
                dag.file_of(test),
                shape_flags=flags,
            )


def _tested_in(unit: Unit, test: str, dag: CheckedDag) -> list[str]:
    return [node for node in unit.nodes if node in dag.project.graph.nodes[test].parents]


def _fix_for_early_test(test: str, unit: Unit, dag: CheckedDag) -> tuple[str, ShapeFlags | None]:
    if not _can_fix_order(dag):
        return "Put the models that it tests in one layer, or waive this.", None
    if unit.kind == "after_all_test":
        return "Use test_behavior after_each or build, with should_detach_multiple_parents_tests and --fix-order.", None
    if unit.kind == "batch":
        return "One of its models is in a layer that runs no tests after each model. Move it, or change that.", None
    if test in unit.nodes:
        return "Shape with --fix-order.", _FIX_ORDER
    if _has_fixed_order(dag):  # no flag is advised twice
        return "Set should_detach_multiple_parents_tests.", _DETACH
    return "Set should_detach_multiple_parents_tests, and shape with --fix-order.", _DETACH + _FIX_ORDER


def _can_fix_order(dag: CheckedDag) -> bool:
    layers = dag.project.layers
    return LATE not in layers and not any(layer.spec.rendering.watches for layer in layers.values())


def _has_fixed_order(dag: CheckedDag) -> bool:
    return dag.from_plan and bool(dag.project.settings.passes.keys() & {"fix_order", "wiring"})
