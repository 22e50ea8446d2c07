"""What every check is given."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.estimate.task_work import Starts
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.measure import Measures


class CheckedDag(NamedTuple):
    shape: Shape
    project: Project
    measures: Measures
    with_buffers: Measures  # of the same shape once it has every buffer that pays
    from_plan: bool = False  # DbtLayers loads it, not plain Cosmos
    known_starts: Mapping[str, Starts] = {}  # by task id, where a loaded DAG shows more than its shape

    def file_of(self, node: str) -> str | None:
        return self.project.graph.nodes[node].path or None
