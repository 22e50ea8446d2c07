"""--wiring lineage: each node waits for what it reads, and for nothing else.

Safe only after `fix_order`: an edge back to an earlier group would give Airflow 3's UI a cycle to sort.
"""

from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.lineage import Lineage


def wire_by_lineage(shape: Shape, lineage: Lineage) -> Shape:
    return shape._replace(has_barriers=False, added_edges=frozenset(need[:2] for need in lineage.needs) - shape.edges)
