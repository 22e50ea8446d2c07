"""The result of `analyze`, `shape` and `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cosmos_shaper.analysis.linked import dag_summaries
from cosmos_shaper.analysis.planner import Analysis
from cosmos_shaper.analysis.result import Boundary, Result, sized
from cosmos_shaper.estimate.run_time import Timings
from cosmos_shaper.findings.causes import main_causes
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.findings.pipeline import run_advice
from cosmos_shaper.findings.size import slow_import
from cosmos_shaper.findings.verdicts import Judged, judge
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Edge, Shape, own_name
from cosmos_shaper.phrases import counted, listed
from cosmos_shaper.predict.cosmos_selection import read_otherwise
from cosmos_shaper.predict.measure import Measures


def analysis_result(command: str, analysis: Analysis, judged: Judged, timings: Timings | None = None) -> Result:
    project, plain, shaped = analysis.project, analysis.plain, analysis.shaped
    moved = _moved_nodes(shaped.shape)
    needs_nothing = _needs_nothing(command, analysis, judged)
    return Result(
        command,
        project.graph.source,
        _verdict(analysis, judged, needs_nothing=needs_nothing),
        project.settings.deployment,
        project.layers_from,
        list(plain.measures.groups.values()),
        boundaries_of(plain, shaped.measures),
        plain.measures.size,
        shaped.measures.size,
        *judged,
        dags={"Before": plain, "After": shaped},
        moved=moved,
        causes=main_causes(plain.shape, project.lineage) if moved else (),
        batches=[unit for unit in shaped.shape.units.values() if unit.kind == "batch"],
        linked_dags=list(dag_summaries(shaped, timings)),
        notes=list(_notes(project)),
        needs_nothing=needs_nothing,
        shaped_groups=list(shaped.measures.groups.values()),
        added_boundaries=_added_boundaries(plain, shaped),
    )


def gate_verdict(result: Result, *, has_plan: bool) -> str:
    counts = _counts(result.findings)
    if result.waived:
        counts.append(f"{len(result.waived):,} accepted")
    judged = f"The shaped DAG has {sized(result.after)}" if has_plan else f"Plain >> makes {sized(result.before)}"
    return f"{'Passed' if result.passed else 'Failed'}{': ' if counts else ''}{', '.join(counts)}. {judged}."


def boundaries_of(plain: CheckedDag, shaped: Measures) -> list[Boundary]:
    """Each barrier between two layers, with what stands in its place in the shaped DAG."""
    project = plain.project
    refs = Counter(
        (parent.layer, child.layer)
        for child, parents in project.lineage.parents.items()
        if child.node not in project.graph.tests
        for parent in parents
    )
    edges, buffers = _by_own_names(shaped)
    boundaries = []
    for upstream, downstream, direct_edges, _ in plain.measures.barriers:
        pair = (upstream, downstream)
        boundaries.append(Boundary(*pair, direct_edges, edges[pair], refs[pair], buffers.get(pair)))
    return boundaries


def _added_boundaries(plain: CheckedDag, shaped: CheckedDag) -> list[Boundary]:
    """The pairs of groups that only the shaped DAG joins."""
    before = plain.measures.edges_between
    after, buffers = _by_own_names(shaped.measures)
    added = {pair: edges for pair, edges in after.items() if pair not in before}
    if not added:
        return []
    groups = {node: own_name(unit.group) for node, unit in shaped.shape.unit_of.items()}
    refs = Counter(
        (groups.get(parent), groups[child])
        for child, parents in shaped.project.lineage.parents.items()
        if child in groups and child.node not in shaped.project.graph.tests
        for parent in parents
    )
    return [Boundary(*pair, 0, edges, refs[pair], buffers.get(pair)) for pair, edges in added.items()]


def _by_own_names(shaped: Measures) -> tuple[Counter[Edge], dict[Edge, str]]:
    """The edges and the buffer between two groups. Linked DAGs repeat groups, and their edges are added up."""
    edges: Counter[Edge] = Counter()
    for (upstream, downstream), number in shaped.edges_between.items():
        edges[own_name(upstream), own_name(downstream)] += number
    buffers = {
        (own_name(barrier.upstream), own_name(barrier.downstream)): barrier.buffer
        for barrier in reversed(shaped.barriers)
        if barrier.buffer
    }
    return edges, buffers


def _notes(project: Project) -> Iterator[str]:
    for assumption in sorted({text for layer in project.layers.values() for text in layer.assumptions}):
        yield f"The input {assumption}."
    if layers := [f"{layer} ({term})" for layer, term in read_otherwise(project)]:
        named = ", ".join(layers[:3]) + (f" and {len(layers) - 3:,} more" if len(layers) > 3 else "")
        yield (
            f"Not checked: plain or drop-in groups that select from a manifest. Cosmos's own selector may pick other "
            f"nodes than dbt for {named}. This report holds for a plan and for `dbt ls`; `profile` judges a DAG file."
        )


def _moved_nodes(shape: Shape) -> int:
    return sum(len(unit.nodes) for unit in shape.units.values() if unit.has_left_its_layer)


def _counts(findings: Sequence[Finding]) -> list[str]:
    severities = Counter(finding.severity for finding in findings)
    return [counted(severities[noun], noun) for noun in ("error", "warning") if severities[noun]]


def _needs_nothing(command: str, analysis: Analysis, judged: Judged) -> bool:
    plain = analysis.plain
    if judged.findings or analysis.shaped.shape != plain.shape:
        return False
    # `shape` has judged only the plan, which loads faster than plain Cosmos, and has asked for no advice.
    return command != "shape" or not judge([*slow_import(plain), *run_advice(plain)], plain.project.settings).findings


def _verdict(analysis: Analysis, judged: Judged, *, needs_nothing: bool) -> str:
    plain, shaped = analysis.plain, analysis.shaped
    before, after = plain.measures.size, shaped.measures.size
    if dags := analysis.project.dags:
        return f"Plain >> makes {sized(before)}. As {counted(len(dags), 'linked DAG')}, it has {sized(after)} in all."
    if batches := [unit for unit in shaped.shape.units.values() if unit.kind == "batch"]:
        nodes = counted(sum(len(batch.nodes) for batch in batches), "node")
        return (
            f"Plain >> makes {sized(before)}. With {nodes} in {counted(len(batches), 'batch')}, it has {sized(after)}."
        )
    if not _has_same_order(plain.shape, shaped.shape):
        edges = counted(before.edges, "edge")
        return f"Plain >> makes {edges}. Shaped, each model runs after its parents, with {after.edges:,}."
    if before != after:
        buffers = counted(after.tasks - before.tasks, "buffer")
        return f"Plain >> makes {before.edges:,} edges. With {buffers}, the same order takes {after.edges:,}."
    if needs_nothing:
        return f"This project needs nothing: plain Cosmos makes {sized(before)}."
    if counts := _counts(judged.findings):
        return f"No buffer is needed for {sized(before)}, but the DAG has {listed(counts)}."
    return f"No buffer is needed: plain Cosmos makes {sized(before)}."


def _has_same_order(plain: Shape, shaped: Shape) -> bool:
    return shaped.without_edges("buffer").edges == plain.edges and not _moved_nodes(shaped)
