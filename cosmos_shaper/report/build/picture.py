"""The groups of a DAG, or linked DAGs, and the edges between them, for the formats that draw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.analysis.result import Result, sized
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.precedence import unordered
from cosmos_shaper.report.build.linked import links_of, upstream_first


class Box(NamedTuple):
    name: str
    details: Sequence[str]
    step: int  # boxes of one step do not wait for each other


class Arrow(NamedTuple):
    upstream: str
    downstream: str
    edges: int
    kind: Literal["direct", "buffered", "backward", "sensor", "unwaited"]
    label: str

    @property
    def is_loose(self) -> bool:
        """The second reads from the first, and does not wait for it."""
        return self.kind in ("backward", "unwaited")


class Picture(NamedTuple):
    title: str
    caption: str
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]


def pictures_of(result: Result) -> list[Picture]:
    if result.linked_dags:
        return [_picture("Before", result.dags["Before"], result), _linked_picture(result)]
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


def _linked_picture(result: Result) -> Picture:
    dags = upstream_first(result.linked_dags)
    steps = steps_of({dag.id: dag.waits_for for dag in dags})
    dag_of = {unit.group: unit.dag for unit in result.dags["After"].shape.units.values()}
    backward: Counter[str] = Counter()
    for arrow in _backward_arrows(result.dags["After"]):
        if dag_of[arrow.upstream] == dag_of[arrow.downstream]:
            backward[dag_of[arrow.upstream]] += arrow.edges
    boxes = []
    for dag in dags:
        inside = [f"{counted(backward[dag.id], 'backward edge')} inside"] if backward[dag.id] else []
        boxes.append(Box(dag.id, [dag.schedule or "no schedule", counted(dag.tasks, "task"), *inside], steps[dag.id]))
    arrows = [
        Arrow(upstream, downstream, sensors, "sensor", counted(sensors, "sensor"))
        if sensors
        else Arrow(upstream, downstream, 0, "unwaited", "last data")
        for upstream, downstream, sensors in links_of(result)
    ]
    return Picture("After", f"{counted(len(dags), 'linked DAG')}, with {sized(result.after)} in all", boxes, arrows)


def _backward_arrows(dag: CheckedDag) -> list[Arrow]:
    shape, project = dag.shape, dag.project
    dependencies = project.lineage.against_the_order(shape)
    edges = [found.edge_in(shape) for found in dependencies if found.child.node not in project.graph.tests]
    loose = unordered(shape, edges)
    counts = Counter((shape.units[edge[0]].group, shape.units[edge[1]].group) for edge in edges if edge in loose)
    return [Arrow(*pair, count, "backward", f"{count:,} backward") for pair, count in sorted(counts.items())]
