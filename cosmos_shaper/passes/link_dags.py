"""[[dags]]: each DAG gets the layers, cut down to its nodes.

Inside a DAG the order stays as it was. Between DAGs only dbt's edges count, and sensors come to carry them. DAGs that
would wait for each other are refused, so there is no deadlock.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cosmos_shaper.errors import raise_all
from cosmos_shaper.model.group_order import earlier_groups, without_empty_groups
from cosmos_shaper.model.lineage import Dependency
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, in_dag
from cosmos_shaper.model.specs import Group
from cosmos_shaper.passes.linking.after_all import split_after_all
from cosmos_shaper.passes.linking.dag_order import dag_order
from cosmos_shaper.predict.after_all import with_edges_to_after_all
from cosmos_shaper.predict.barriers import with_barriers
from cosmos_shaper.predict.precedence import unordered
from cosmos_shaper.predict.reads import reads, reads_across_dags


def link_dags(shape: Shape, project: Project) -> Shape:
    dag_of = {node: name for name, dag in project.dags.items() for node in dag.nodes}
    marked = shape.with_units(unit._replace(dag=dag_of.get(unit.nodes[0], "")) for unit in _with_nodes(shape))
    order = dag_order(reads_across_dags(marked, project), project)
    dependencies = reads(shape, project)
    dag_of |= _hosts_of_tests(dependencies, dag_of, order, project)
    units = [unit._replace(dag=dag_of[unit.nodes[0]]) for unit in _with_nodes(shape) if unit.nodes[0] in dag_of]
    for_layers, waits = _for_whole_layers(shape, units, order, project)
    linked = _in_own_groups(shape, [*units, *for_layers], order)
    linked = with_edges_to_after_all(linked)
    needs = [dependency.edge_in(shape) for dependency in dependencies if dependency.child.node in dag_of]
    across = [edge for edge in (*needs, *waits) if _is_a_wait(edge, linked, project)]
    return linked.with_edges([*across, *_lost_inside(needs, shape, linked)], "lineage")


def _with_nodes(shape: Shape) -> Iterator[Unit]:
    return (unit for unit in shape.units.values() if unit.nodes)


def _hosts_of_tests(
    dependencies: Sequence[Dependency], dag_of: Mapping[str, str], order: Sequence[str], project: Project
) -> dict[str, str]:
    """A test with a task of its own runs in the last DAG that it needs. If no DAG builds what it tests, in none."""
    graph, lineage = project.graph, project.lineage
    needed: dict[str, set[str]] = {test: set() for test in lineage.copies.keys() & graph.tests}
    for dependency in dependencies:
        if dependency.child.node in needed:
            needed[dependency.child.node].add(dag_of[dependency.parent.node])
    hosts = {}
    for test, dags in needed.items():
        parents = graph.nodes[test].parents
        dags.update(dag_of[parent] for parent in parents if parent in dag_of)
        if dags:
            hosts[test] = max(dags, key=order.index)
        elif project.in_no_dag.isdisjoint(parents):
            hosts[test] = next((name for name, dag in project.dags.items() if test in dag.selected), order[-1])
    return hosts


def _for_whole_layers(
    shape: Shape, placed: Sequence[Unit], order: Sequence[str], project: Project
) -> tuple[list[Unit], list[Edge]]:
    """The AFTER_ALL tests and the producers, with the edges to them from other DAGs."""
    units: list[Unit] = []
    edges: list[Edge] = []
    problems = []
    for unit in (unit for unit in shape.units.values() if not unit.nodes):
        members = [member for member in placed if member.layer == unit.layer]
        by_dag = {dag: nodes for dag in order if (nodes := [one.nodes[0] for one in members if one.dag == dag])}
        if len(by_dag) == 1 and len(members) == sum(one.layer == unit.layer for one in _with_nodes(shape)):
            units.append(unit._replace(dag=members[0].dag))
        elif by_dag and unit.kind == "producer":
            problems.append(_parted_producer(unit.layer, by_dag, project))
        elif by_dag:
            tests, waits = split_after_all(unit, by_dag, shape, project)
            units += tests
            edges += waits
    raise_all(problems)
    return units, edges


def _parted_producer(layer: str, by_dag: Mapping[str, Sequence[str]], project: Project) -> str:
    problem = f"WATCHER builds all of the layer {layer} in one task, so one DAG must have all its nodes. "
    for dag, nodes in list(by_dag.items())[1:]:
        if all(node in project.graph.tests for node in nodes):
            return f"{problem}Its test {nodes[0]} also reads {dag}. Put that test's models in one DAG, or use batches."
    return f"{problem}Split the layer as the DAGs are split, or use batches."


def _in_own_groups(old: Shape, units: Sequence[Unit], order: Sequence[str]) -> Shape:
    """With the groups that each DAG fills, and the edges that stay inside one."""
    groups: dict[str, Group] = {}
    for dag in order:
        filled = {unit.group for unit in units if unit.dag == dag}
        for name, before in without_empty_groups(old.group_order, filled).items():
            groups[in_dag(dag, name)] = old.groups[name]._replace(after=tuple(in_dag(dag, other) for other in before))
    by_id = {unit.id: unit._replace(groups=(in_dag(unit.dag, unit.group), *unit.groups[1:])) for unit in units}
    edges: dict[Edge, EdgeKind] = {}
    for upstream, downstream in old.unit_edges:
        first, second = by_id.get(upstream), by_id.get(downstream)
        if first and second and first.dag == second.dag and second.kind != "after_all_test":
            edges[upstream, downstream] = old.edges[upstream, downstream]
    shape = replace(old, units=by_id, edges=edges, groups=groups)
    return with_barriers(shape, across_empty_groups=False) if "barrier" in old.edges.values() else shape


def _is_a_wait(edge: Edge, shape: Shape, project: Project) -> bool:
    upstream, reader = (shape.units[end].dag for end in edge)
    return upstream != reader and project.may_wait(reader, upstream)


def _lost_inside(needs: Sequence[Edge], old: Shape, linked: Shape) -> list[Edge]:
    """Needs inside a DAG whose order came from a task that builds nothing, and that is now in another."""
    units, earlier = linked.units, earlier_groups(linked.barriers)
    inside = [
        (first, second)
        for first, second in needs
        if units[first].dag == units[second].dag and units[first].group not in earlier[units[second].group]
    ]
    lost = unordered(linked, inside)
    return sorted(lost - unordered(old, lost))
