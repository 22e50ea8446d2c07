"""The config's say on findings: other severities, waivers, and the baseline of accepted ones."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.settings import Settings, Waiver

Key = tuple[str, ...]

_RANK = {"error": 0, "warning": 1, "info": 2}
IN_BASELINE = "accepted in the baseline"


class Judged(NamedTuple):
    findings: list[Finding]  # worst first
    waived: list[tuple[Finding, str]]  # each with its reason


def key_of(finding: Finding) -> Key | None:
    """What a baseline knows a finding by. One about the whole DAG has none, for accepting it would end the gate."""
    return (finding.code, *finding.nodes[:2]) if finding.nodes and finding.code != "stale-plan" else None


def judge(
    findings: Iterable[Finding], settings: Settings, baseline: Collection[Key] = (), *, report_unused: bool = False
) -> Judged:
    kept, waived = [], []
    used: set[Waiver | Key | None] = set()
    for finding in findings:
        waivers = [waiver for waiver in settings.waivers if _matches(waiver, finding)]
        used.update(waivers)
        if baseline and key_of(finding) in baseline:
            used.add(key_of(finding))
            waived.append((finding, IN_BASELINE))
        elif waivers:
            waived.append((finding, waivers[0].reason))
        else:
            kept.append(finding)
    if report_unused:
        kept += _unused([waiver for waiver in settings.waivers if waiver not in used], len(set(baseline) - used))
    if severities := dict(settings.severities):
        kept = [finding._replace(severity=severities.get(finding.code, finding.severity)) for finding in kept]
    return Judged(sorted(kept, key=lambda finding: _RANK[finding.severity]), waived)


def _matches(waiver: Waiver, finding: Finding) -> bool:
    if waiver.code != finding.code:
        return False
    if waiver.nodes and len(finding.nodes) > 1 and finding.code == "stale-plan":  # these are not one fault
        return all(_matches(waiver, finding._replace(nodes=(node,))) for node in finding.nodes)
    names = [*finding.nodes, *map(short, finding.nodes)] or finding.groups
    return not waiver.nodes or any(fnmatchcase(name, pattern) for name in names for pattern in waiver.nodes)


def _unused(waivers: list[Waiver], entries: int) -> Iterator[Finding]:
    for waiver in waivers:
        subject = " for " + ", ".join(waiver.nodes) if waiver.nodes else ""
        problem = f"The waiver of {waiver.code}{subject} matches nothing."
        yield Finding("unused-waiver", "warning", problem, "Remove it from the config.")
    if entries:
        problem = f"{entries:,} of the baseline's findings no longer {'occurs' if entries == 1 else 'occur'}."
        yield Finding(
            "unused-waiver", "info", problem, "Run `check --accept` again, so that the fault cannot come back."
        )
