"""What a command found, before any format is chosen."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cosmos_shaper.analysis import Analysis, boundaries_of
from cosmos_shaper.findings.finding import Finding
from cosmos_shaper.findings.pipeline import worst_first
from cosmos_shaper.predict.measure import Boundary, Group, Size
from cosmos_shaper.settings import Deployment


class Result(NamedTuple):
    verdict: str
    deployment: Deployment
    layers_from: str
    groups: Sequence[Group]
    boundaries: Sequence[Boundary]
    before: Size
    after: Size
    findings: Sequence[Finding]


def result_of(analysis: Analysis, findings: Iterable[Finding]) -> Result:
    plain, shaped = analysis
    before, after = plain.measures.direct, shaped.measures.buffered
    findings = worst_first(findings)
    if before == after and not any(each.severity == "error" or each.code == "oversized-group" for each in findings):
        verdict = f"This project needs nothing: plain Cosmos makes {sized(before)}."
    elif before == after:
        verdict = f"No buffer is needed: plain Cosmos makes {sized(before)}."
    else:
        buffers = counted(after.tasks - before.tasks, "buffer")
        verdict = f"Plain >> makes {before.edges:,} edges. With {buffers}, the same order takes {after.edges:,}."
    return Result(
        verdict,
        plain.settings.deployment,
        plain.layering.origin,
        list(plain.measures.groups.values()),
        boundaries_of(plain),
        before,
        after,
        findings,
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sized(size: Size) -> str:
    return f"{counted(size.tasks, 'task')} and {counted(size.edges, 'edge')}"
