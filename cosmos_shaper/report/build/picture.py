"""The groups of a DAG and the edges between them, for the formats that draw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.analysis.result import Result, sized
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.precedence import unordered


class Box(NamedTuple):
    name: str
    details: Sequence[str]
    step: int  # boxes of one step do not wait for each other


class Arrow(NamedTuple):
    upstream: str
    downstream: str
    edges: int
    kind: Literal["direct", "buffered", "backward"]
    label: str


class Picture(NamedTuple):
    title: str
    caption: str
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]


def pictures_of(result: Result) -> list[Picture]:
    pictures = [_picture(title, dag, result) for title, dag in result.dags.items()]
    if len(pictures) == 2 and pictures[0][1:] == pictures[1][1:]:
        return [pictures[0]._replace(title="Before and after")]
    return pictures


def group_labels(dag: CheckedDag) -> dict[str, str]:
    parts = Counter(path[0] for path in dag.measures.tasks_by_path if len(path) > 1)
    return {
        name: counted(group.tasks, "task") + (f" in {counted(parts[name], 'part')}" if parts[name] else "")
        for name, group in dag.measures.groups.items()
    }


def steps_of(upstream: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Each name must stand after those that it waits for."""
    steps: dict[str, int] = {}
    for name, before in upstream.items():
        steps[name] = 1 + max((steps[other] for other in before), default=-1)
    return steps


def _picture(title: str, dag: CheckedDag, result: Result) -> Picture:
    edges = dag.measures.edges_between
    if result.profile:  # only a costly join's edges are known; the other arrows show the order alone
        known = {(*join.upstream, *join.downstream): join.edges for join in result.profile.joins}
        edges = {pair: known.get(pair, 0) for pair in edges}
    buffered = {(barrier.upstream, barrier.downstream) for barrier in dag.measures.barriers if barrier.buffer}
    arrows = []
    for pair, number in edges.items():
        label = counted(number, "edge") if number else ""
        if pair in buffered:
            arrows.append(Arrow(*pair, number, "buffered", f"{label}, buffer" if label else ""))
        else:
            arrows.append(Arrow(*pair, number, "direct", label))
    steps = steps_of(dag.shape.group_order)
    boxes = [Box(name, [label], steps[name]) for name, label in group_labels(dag).items()]
    buffers = sum(unit.kind == "buffer" for unit in dag.shape.units.values())
    caption = sized(dag.measures.size) + (f", with {counted(buffers, 'buffer')}" if buffers else "")
    return Picture(title, caption, boxes, [*arrows, *_backward_arrows(dag)])


def _backward_arrows(dag: CheckedDag) -> list[Arrow]:
    shape, project = dag.shape, dag.project
    dependencies = project.lineage.against_the_order(shape)
    edges = [found.edge_in(shape) for found in dependencies if found.child.node not in project.graph.tests]
    loose = unordered(shape, edges)
    counts = Counter((shape.units[edge[0]].group, shape.units[edge[1]].group) for edge in edges if edge in loose)
    return [Arrow(*pair, count, "backward", f"{count:,} backward") for pair, count in sorted(counts.items())]
