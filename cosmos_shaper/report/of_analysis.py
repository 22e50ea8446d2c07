"""The result of `analyze`, `shape` and `check`."""

from collections import Counter
from collections.abc import Iterator

from cosmos_shaper.analysis import Analysis
from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.estimate.run_time import Durations, critical_path, in_tasks, simulate
from cosmos_shaper.findings.verdicts import Judged
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.passes.fix_order import main_causes
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.measure import Boundary, Measures, measure
from cosmos_shaper.predict.reach import steps_of
from cosmos_shaper.report.build.picture import boundaries_of, picture_of
from cosmos_shaper.report.result import Comparison, PathStep, Result, ShapeCost, sized


def analysis_result(command: str, analysis: Analysis, judged: Judged) -> Result:
    plain, shaped, _ = analysis
    moved = sum(
        bool(unit.node)
        for unit, group in zip(plain.shape.units, shaped.shape.groups, strict=True)
        if group != unit.layer
    )
    return Result(
        command,
        plain.layering.graph.source,
        _verdict(analysis, judged),
        plain.settings.deployment,
        plain.layering.origin,
        list(plain.measures.groups.values()),
        _boundaries(analysis),
        plain.size,
        shaped.size,
        *judged,
        pictures=(picture_of("Before", plain), picture_of("After", shaped)),
        moved=moved,
        causes=main_causes(plain.shape, plain.lineage) if moved else (),
    )


def compare_shapes(analysis: Analysis, durations: Durations | None = None, slots: int | None = None) -> Comparison:
    plain = analysis.plain
    lengths, unit, untimed = durations or in_tasks(plain.shape)
    rows: list[ShapeCost] = []
    order, path, run = None, [], None
    for name, shape, measures in _shapes(analysis):
        if order != (shape.groups, shape.added_edges, shape.has_barriers):  # buffers and parts leave it as it is
            order, steps = (shape.groups, shape.added_edges, shape.has_barriers), steps_of(shape)
            path, run = critical_path(steps, lengths), simulate(steps, lengths, slots) if slots else None
        size = measures.buffered if rows else measures.direct
        parse = estimate_seconds(plain.layering, measures, plain.settings.deployment, shaped=bool(rows))
        largest = max(measures.largest_part.values(), default=0)
        rows.append(ShapeCost(name, *size, largest, sum(lengths[at] for at in path), run, round(parse, 2)))
    groups, units = analysis.shaped.shape.groups, plain.shape.units
    return Comparison(
        rows, unit, slots, untimed, [PathStep(groups[at], units[at].task_ids[0], lengths[at]) for at in path]
    )


def gate_verdict(result: Result, *, has_plan: bool) -> str:
    errors = sum(finding.severity == "error" for finding in result.findings)
    warnings = sum(finding.severity == "warning" for finding in result.findings)
    counts = [counted(number, noun) for number, noun in ((errors, "error"), (warnings, "warning")) if number]
    counts += [f"{len(result.waived):,} accepted"] if result.waived else []
    judged = f"The shaped DAG has {sized(result.after)}" if has_plan else f"Plain >> makes {sized(result.before)}"
    return f"{'Failed' if errors else 'Passed'}{': ' if counts else ''}{', '.join(counts)}. {judged}."


def _shapes(analysis: Analysis) -> Iterator[tuple[str, Shape, Measures]]:
    plain, shaped, stages = analysis
    yield "plain >>", plain.shape, plain.measures
    yield "buffers", plain.shape, plain.measures
    for flag, shape in stages.items():
        yield flag, shape, shaped.measures if shape is shaped.shape else measure(shape)


def _boundaries(analysis: Analysis) -> list[Boundary]:
    plain, shaped, _ = analysis
    found = boundaries_of(plain)
    if not plain.settings.passes.reorders:
        return list(found)
    after = {each[:2]: each for each in shaped.measures.boundaries}
    groups = shaped.shape.groups
    crossing = Counter((groups[up], groups[down]) for up, down in shaped.shape.edges | shaped.shape.added_edges)
    return [
        each._replace(shaped_edges=after[each[:2]].shaped_edges, buffer=after[each[:2]].buffer)
        if each[:2] in after
        else each._replace(shaped_edges=crossing[each.upstream, each.downstream], buffer=None)
        for each in found
    ]


def _verdict(analysis: Analysis, judged: Judged) -> str:
    before, after = analysis.plain.size, analysis.shaped.size
    if analysis.plain.settings.passes.reorders:
        return (
            f"Plain >> makes {before.edges:,} edges. Shaped, each model runs after its parents, with {after.edges:,}."
        )
    if before != after:
        buffers = counted(after.tasks - before.tasks, "buffer")
        return f"Plain >> makes {before.edges:,} edges. With {buffers}, the same order takes {after.edges:,}."
    if analysis.shaped.shape.parts or any(
        each.severity == "error" or each.code == "oversized-group" for each in judged.findings
    ):
        return f"No buffer is needed: plain Cosmos makes {sized(before)}."
    return f"This project needs nothing: plain Cosmos makes {sized(before)}."
