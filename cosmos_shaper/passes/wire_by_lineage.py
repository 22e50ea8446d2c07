"""--wiring lineage: each node waits for what it reads, and for nothing else.

Safe only after `fix_order`: an edge back to an earlier group would give Airflow 3's UI a cycle to sort.
"""

from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape


def wire_by_lineage(shape: Shape, project: Project) -> Shape:
    edges = (dependency.edge_in(shape) for dependency in project.lineage.dependencies(shape, earlier={}))
    return shape.without_edges("barrier").with_edges(edges, "lineage")
