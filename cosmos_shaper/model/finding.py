"""A finding, and what every check is given."""

from typing import NamedTuple

from cosmos_shaper.layers.assign import Layering
from cosmos_shaper.model.settings import Settings, Severity
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.predict.lineage import Lineage
from cosmos_shaper.predict.measure import Measures, Size


class Finding(NamedTuple):
    code: str
    severity: Severity
    problem: str
    fix: str
    nodes: tuple[str, ...] = ()  # the one to change comes first
    groups: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}"


class Subject(NamedTuple):
    """The DAG under judgement."""

    layering: Layering
    lineage: Lineage
    shape: Shape
    measures: Measures
    settings: Settings
    buffered: bool  # whether its barriers have their buffers

    @property
    def size(self) -> Size:
        return self.measures.buffered if self.buffered else self.measures.direct

    def file_of(self, node: str) -> str | None:
        return self.layering.graph.nodes[node].path or None


def short(unique_id: str) -> str:
    """The name that people know a node by."""
    kind, name = unique_id.partition(".")[0], unique_id.split(".", 2)[-1]
    name = name.partition(".")[0] if kind == "test" else name
    return name if len(name) <= 90 else f"{name[:87]}..."
