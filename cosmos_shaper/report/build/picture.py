"""The groups of a DAG and the edges between them, for the formats that draw."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.model.finding import Subject
from cosmos_shaper.layers.order import earlier_groups
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.measure import Boundary


class Box(NamedTuple):
    name: str
    tasks: int
    parts: int
    column: int

    @property
    def label(self) -> str:
        return counted(self.tasks, "task") + (f" in {counted(self.parts, 'part')}" if self.parts else "")


class Arrow(NamedTuple):
    upstream: str
    downstream: str
    edges: int
    kind: Literal["direct", "buffered", "backward"]

    @property
    def label(self) -> str:
        if self.kind == "backward":
            return f"{self.edges:,} backward"
        return counted(self.edges, "edge") + (", buffer" if self.kind == "buffered" else "")


class Picture(NamedTuple):
    title: str
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]


def picture_of(title: str, subject: Subject) -> Picture:
    shape = subject.shape
    columns: dict[str, int] = {}
    for name, before in shape.after.items():
        columns[name] = 1 + max((columns[other] for other in before), default=-1)
    parts = Counter(group for group, _ in {(shape.groups[at], part) for at, part in shape.parts.items()})
    boxes = [Box(name, group.tasks, parts[name], columns[name]) for name, group in subject.measures.groups.items()]
    arrows = [
        Arrow(*each[:2], each.shaped_edges, "buffered")
        if subject.buffered and each.buffer
        else Arrow(*each[:2], each.direct_edges, "direct")
        for each in subject.measures.boundaries
    ]
    earlier = earlier_groups(shape.after)
    for (upstream, downstream), count in sorted(_needs_between_groups(subject).items()):
        if upstream not in earlier[downstream] and not (shape.real_steps and downstream not in earlier[upstream]):
            arrows.append(Arrow(upstream, downstream, count, "backward"))
        elif not shape.has_barriers or upstream not in earlier[downstream]:
            arrows.append(Arrow(upstream, downstream, count, "direct"))
    return Picture(title, boxes, arrows)


def boundaries_of(subject: Subject) -> Sequence[Boundary]:
    """With the number of refs from a node of one group straight to a node of the other."""
    refs = _needs_between_groups(subject, only_direct=True)
    return [each._replace(dbt_edges=refs[each.upstream, each.downstream]) for each in subject.measures.boundaries]


def _needs_between_groups(subject: Subject, *, only_direct: bool = False) -> Counter[tuple[str, str]]:
    groups, units, tests = subject.shape.groups, subject.shape.units, subject.layering.graph.tests
    return Counter(
        (groups[upstream], groups[downstream])
        for upstream, downstream, through in subject.lineage.needs
        if groups[upstream] != groups[downstream]
        and not (only_direct and through)
        and units[downstream].node not in tests
    )
