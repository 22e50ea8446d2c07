"""What dbt's graph asks of the order of a loaded DAG's tasks."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import Shape, Unit


def needs_in(shape: Shape, lineage: Lineage, topology: Topology) -> Iterator[tuple[Unit, Unit]]:
    """Each parent with its reader. Of a parent in several groups, it may read from any that it waits for."""
    for dependency in lineage.dependencies(shape, earlier={}):
        nearest, reader = shape.unit_of[dependency.parent], shape.unit_of[dependency.child]
        others = [shape.unit_of[copy] for copy in lineage.copies[dependency.parent.node] if copy != dependency.parent]
        yield nearest, reader
        for other in others if nearest.layer != reader.layer else ():
            if topology.waits(reader.tasks[0], other.tasks[-1]):
                yield other, reader
