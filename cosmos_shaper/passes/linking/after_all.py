"""A layer's AFTER_ALL test, where the layer is in several DAGs: each gets one, for the tests of its own nodes."""

from collections.abc import Mapping, Sequence

from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Edge, LayerNode, Shape, Unit, in_dag, unit_id
from cosmos_shaper.passes.batching.selection import SelectionWriter
from cosmos_shaper.predict.test_runs import runs_of_tests
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_named, parse_selection

_NOTHING = "resource_type:test,resource_type:model"  # with no criterion at all, dbt would run every test


def split_after_all(
    test_unit: Unit, nodes_by_dag: Mapping[str, Sequence[str]], shape: Shape, project: Project
) -> tuple[list[Unit], list[Edge]]:
    """`nodes_by_dag` is in the order of the DAGs. A test on nodes of several runs in the last, after all of them."""
    layer = test_unit.layer
    dag_of = {node: dag for dag, nodes in nodes_by_dag.items() for node in nodes}
    ids = {dag: unit_id(layer, in_dag(dag, test_unit.kind)) for dag in nodes_by_dag}
    place = {dag: number for number, dag in enumerate(nodes_by_dag)}
    tests: dict[str, list[str]] = {dag: [] for dag in nodes_by_dag}
    edges: list[Edge] = []
    for test in sorted(_tests_of(test_unit, shape, project)):
        parents = [parent for parent in project.graph.nodes[test].parents if LayerNode(layer, parent) in shape.unit_of]
        if dag_of.keys() >= set(parents):  # else no DAG builds what it tests
            host = max((dag_of[parent] for parent in parents), key=place.__getitem__, default=list(place)[-1])
            tests[host].append(test)
            elsewhere = (parent for parent in parents if dag_of[parent] != host)
            edges += [(shape.unit_of[LayerNode(layer, parent)].id, ids[host]) for parent in elsewhere]
    writer = SelectionWriter(project)
    units = []
    for dag, nodes in nodes_by_dag.items():
        built = tuple(node for node in nodes if project.graph.nodes[node].kind != "source")
        unit = writer.for_batch(test_unit._replace(id=ids[dag], dag=dag, nodes=built, tests=tuple(tests[dag])))
        units.append(unit._replace(nodes=(), select=unit.select or (_NOTHING,)))
    return units, edges


def _tests_of(test_unit: Unit, shape: Shape, project: Project) -> set[str]:
    graph, layer = project.graph, project.layers[test_unit.layer]
    spec = layer.spec
    tests = {test for test, unit in runs_of_tests(shape, project, least_parents=0) if unit == test_unit}
    if spec.rendering.test_indirect_selection != "empty":
        children = {child for node in layer.nodes for child in graph.children.get(node, ())}
        tests |= {child for child in children if graph.nodes[child].kind == "unit_test"}
    if spec.selector:
        return tests & Selector(graph).select(parse_named(spec.selector, graph.selectors))
    return tests - Selector(graph).select(parse_selection(spec.exclude))
