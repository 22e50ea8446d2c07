"""What dbt's graph asks of the order of a loaded DAG's tasks."""

from collections.abc import Iterator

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
    if not any(len(graph.nodes[test].parents) > 1 for test in graph.tests):
        return
    before, after = Topology(old), Topology(new)
    units = [unit for unit in shape_of(old, graph, before).units.values() if set(unit.tasks) <= new.tasks.keys()]
    builders: dict[str, list[str]] = {}
    for unit in units:
        for node in unit.nodes:
            builders.setdefault(node, []).append(unit.tasks[0])
    for unit in (unit for unit in units if len(unit.tasks) > 1 or (unit.nodes and unit.tasks[0].endswith("_build"))):
        tester, tests = unit.tasks[-1], graph.tests_on(unit.nodes) - builders.keys() - set(unit.skipped_tests)
        read = {task for test in tests for parent in graph.nodes[test].parents for task in builders.get(parent, ())}
        if lost := sorted(task for task in read if before.waits(tester, task) and not after.waits(tester, task)):
            yield tester, f"is no longer after {lost[0]}, whose model one of its tests reads"
