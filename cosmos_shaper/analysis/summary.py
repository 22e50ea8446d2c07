"""The result of `analyze`, `shape` and `check`."""

from collections import Counter
from collections.abc import Iterator

from cosmos_shaper.analysis.linked import dag_summaries
from cosmos_shaper.analysis.planner import Analysis
from cosmos_shaper.analysis.result import Boundary, Result, sized
from cosmos_shaper.estimate.run_time import Timings
from cosmos_shaper.findings.causes import main_causes
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.findings.verdicts import Judged
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape, own_name
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.cosmos_selection import read_otherwise
from cosmos_shaper.predict.measure import Measures

_NEEDS = ("oversized-group", "costly-starts", "slow-scheduler")  # warnings that a pass answers


def analysis_result(command: str, analysis: Analysis, judged: Judged, timings: Timings | None = None) -> Result:
    project, plain, shaped = analysis.project, analysis.plain, analysis.shaped
    moved = _moved_nodes(shaped.shape)
    return Result(
        command,
        project.graph.source,
        _verdict(analysis, judged),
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
    )


def gate_verdict(result: Result, *, has_plan: bool) -> str:
    severities = Counter(finding.severity for finding in result.findings)
    counts = [counted(severities[noun], noun) for noun in ("error", "warning") if severities[noun]]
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
    kept: Counter[tuple[str, str]] = Counter()  # summed over linked DAGs
    crossing: Counter[tuple[str, str]] = Counter()
    buffers: dict[tuple[str, str], str | None] = {}
    for barrier in shaped.barriers:
        pair = own_name(barrier.upstream), own_name(barrier.downstream)
        kept[pair] += barrier.edges
        buffers[pair] = buffers.get(pair) or barrier.buffer
    for (first, second), number in shaped.crossing_edges.items():
        crossing[own_name(first), own_name(second)] += number
    boundaries = []
    for upstream, downstream, direct_edges, _ in plain.measures.barriers:
        pair = (upstream, downstream)
        edges = kept.get(pair, crossing[pair])
        boundaries.append(Boundary(upstream, downstream, direct_edges, edges, refs[pair], buffers.get(pair)))
    return boundaries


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


def _verdict(analysis: Analysis, judged: Judged) -> str:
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
        return (
            f"Plain >> makes {before.edges:,} edges. Shaped, each model runs after its parents, with {after.edges:,}."
        )
    if before != after:
        buffers = counted(after.tasks - before.tasks, "buffer")
        return f"Plain >> makes {before.edges:,} edges. With {buffers}, the same order takes {after.edges:,}."
    needs_something = any(found.severity == "error" or found.code in _NEEDS for found in judged.findings)
    if needs_something or shaped.measures.tasks_by_path != plain.measures.tasks_by_path:
        return f"No buffer is needed: plain Cosmos makes {sized(before)}."
    return f"This project needs nothing: plain Cosmos makes {sized(before)}."


def _has_same_order(plain: Shape, shaped: Shape) -> bool:
    return shaped.without_edges("buffer").edges == plain.edges and not _moved_nodes(shaped)
