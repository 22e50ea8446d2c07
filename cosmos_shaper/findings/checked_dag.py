"""What every check is given."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.estimate.task_work import Starts
from cosmos_shaper.findings.node_files import file_of
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.measure import Measures, measure


class CheckedDag(NamedTuple):
    shape: Shape
    project: Project
    measures: Measures
    with_buffers: Measures  # of the same shape once it has every buffer that pays
    from_plan: bool = False  # DbtLayers loads it, not plain Cosmos
    known_starts: Mapping[str, Starts] = {}  # by task id, where a loaded DAG shows more than its shape

    def file_of(self, node: str) -> str | None:
        return file_of(self.project.graph.nodes[node], self.project.graph)

    @property
    def subject(self) -> str:
        dags = {unit.dag for unit in self.shape.units.values()} - {""}
        return f"The DAG {dags.pop()}" if len(dags) == 1 else "One run of each DAG" if dags else "The DAG"

    def parts(self) -> "dict[str, CheckedDag]":
        """Each of its linked DAGs by itself."""
        parts = {}
        for name in self.project.dags:
            shape = self.shape.part(name)
            nodes = {node for _, node in shape.unit_of}
            nodes |= self.project.graph.tests_on(nodes)
            layers = {
                key: layer._replace(nodes={node: layer.nodes[node] for node in sorted(nodes & layer.nodes.keys())})
                for key, layer in self.project.layers.items()
            }
            measures = measure(shape)
            parts[name] = CheckedDag(shape, self.project._replace(layers=layers), measures, measures, from_plan=True)
        return parts
