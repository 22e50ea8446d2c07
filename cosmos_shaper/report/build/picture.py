"""The groups of a DAG and the edges between them, for the formats that draw."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.group_order import earlier_groups
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.precedence import unordered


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


def pictures_of(result: Result) -> list[Picture]:
    pictures = []
    for title, dag in result.dags.items():
        arrows = _forward_arrows(dag)
        if result.profile:  # only a costly join's edges are known; the other arrows show the order alone
            known = {(*join.upstream, *join.downstream): join.edges for join in result.profile.joins}
            arrows = [arrow._replace(edges=known.get((arrow.upstream, arrow.downstream), 0)) for arrow in arrows]
        pictures.append(Picture(title, boxes_of(dag), [*arrows, *_backward_arrows(dag)]))
    return pictures


def boxes_of(dag: CheckedDag) -> list[Box]:
    columns: dict[str, int] = {}
    for name, before in dag.shape.group_order.items():
        columns[name] = 1 + max((columns[other] for other in before), default=-1)
    parts = Counter(path[0] for path in dag.measures.tasks_by_path if len(path) > 1)
    return [Box(name, group.tasks, parts[name], columns[name]) for name, group in dag.measures.groups.items()]


def _forward_arrows(dag: CheckedDag) -> list[Arrow]:
    arrows = [
        Arrow(barrier.upstream, barrier.downstream, barrier.edges, "buffered" if barrier.buffer else "direct")
        for barrier in dag.measures.barriers
    ]
    behind_barriers = earlier_groups(dag.shape.barriers)
    for (upstream, downstream), edges in sorted(dag.measures.crossing_edges.items()):
        if upstream and downstream and upstream not in behind_barriers[downstream]:
            arrows.append(Arrow(upstream, downstream, edges, "direct"))
    return arrows


def _backward_arrows(dag: CheckedDag) -> list[Arrow]:
    shape, project = dag.shape, dag.project
    dependencies = project.lineage.against_the_order(shape)
    edges = [found.edge_in(shape) for found in dependencies if found.child.node not in project.graph.tests]
    loose = unordered(shape, edges)
    counts = Counter((shape.units[edge[0]].group, shape.units[edge[1]].group) for edge in edges if edge in loose)
    return [Arrow(upstream, downstream, count, "backward") for (upstream, downstream), count in sorted(counts.items())]
