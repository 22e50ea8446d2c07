"""What dbt's graph asks of the order of a loaded DAG's tasks."""

from collections.abc import Iterable, Iterator, Sequence

from cosmos_shaper.dagfile.as_shape import shape_of
from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.model.finding import short
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import Shape, Unit


def needs_in(shape: Shape, lineage: Lineage, topology: Topology) -> Iterator[tuple[Unit, Unit]]:
    """Each parent with its reader. Of a parent in several groups, it may read from any that it waits for."""
    for dependency in lineage.dependencies(shape, earlier={}):
        nearest, reader = shape.unit_of[dependency.parent], shape.unit_of[dependency.child]
        others = [shape.unit_of[copy] for copy in lineage.copies[dependency.parent.node] if copy != dependency.parent]
        yield nearest, reader
        for other in others:
            if topology.waits(reader.tasks[0], other.tasks[-1]):
                yield other, reader


def unknown_needs(old: Dag, new: Dag, graph: DbtGraph) -> Iterator[tuple[str, str]]:
    """The tasks that have lost a wait and read a model that no group has loaded, each with the reason."""
    readers = graph.unlisted_ancestors({node for group in old.groups for node in group.tasks})
    if not readers:
        return
    units = [unit for unit in shape_of(old, graph, Topology(old)).units.values() if unit.nodes]
    of_nodes = sorted(task for unit in units for task in unit.tasks)
    kept = [task for task in of_nodes if task in new.tasks]
    before, after = Topology(old, [*kept, *sorted(set(of_nodes) - set(kept))]), Topology(new, kept)
    for unit in units:
        task, parent = unit.tasks[0], next((readers[node] for node in unit.nodes if node in readers), None)
        if parent and task in new.tasks and before.ancestors[before.place[task]] & ~after.ancestors[after.place[task]]:
            yield task, f"has changed, and it reads {short(parent)}, whose own parents BEFORE does not load"


def early_tests(old: Dag, new: Dag, graph: DbtGraph) -> Iterator[tuple[str, str]]:
    """The tasks that test a model together with another for which they no longer wait, each with the reason."""
    if not graph.tests:
        return
    before, after = Topology(old), Topology(new)
    every_unit = shape_of(old, graph, before).units.values()
    with_a_task = {node for unit in every_unit for node in unit.nodes}
    units = [unit for unit in every_unit if set(unit.tasks) <= new.tasks.keys()]
    builders: dict[str, list[str]] = {}
    for unit in units:
        for node in unit.nodes:
            builders.setdefault(node, []).append(unit.tasks[0])
    for unit in units:
        tester = unit.tasks[-1] if unit.tasks else ""
        tests = graph.tests_on(_tested_by(unit, old)) - with_a_task - set(unit.skipped_tests)
        read = {task for node in _nearest_with_a_task(tests, graph, with_a_task) for task in builders.get(node, ())}
        if lost := sorted(task for task in read if before.waits(tester, task) and not after.waits(tester, task)):
            yield tester, f"is no longer after {lost[0]}, whose model one of its tests reads"


def _tested_by(unit: Unit, dag: Dag) -> Sequence[str]:
    if unit.kind == "after_all_test":
        return next(group.nodes for group in dag.groups if group.name == unit.layer)
    return unit.nodes if unit.nodes and (len(unit.tasks) > 1 or unit.tasks[0].endswith("_build")) else ()


def _nearest_with_a_task(readers: Iterable[str], graph: DbtGraph, with_a_task: set[str]) -> set[str]:
    """What they read, also through ephemeral models."""
    found: set[str] = set()
    pending = list(readers)
    for reader in pending:
        parents = set(graph.nodes[reader].parents) - found
        found |= parents
        pending += (parent for parent in parents - with_a_task if parent in graph.nodes)
    return found & with_a_task
