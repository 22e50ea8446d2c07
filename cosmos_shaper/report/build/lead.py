"""What every report opens with, after its verdict: the main causes and the next command."""

from collections.abc import Sequence
from typing import NamedTuple

from cosmos_shaper.analysis.result import NextStep, Result
from cosmos_shaper.findings.grouping.by_cause import by_cause
from cosmos_shaper.findings.grouping.cause import SharedCause
from cosmos_shaper.model.finding import COMMAND_FOLLOWS
from cosmos_shaper.phrases import counted

_MOST_LEADING = 3


class Kind(NamedTuple):
    """The findings of one severity and code."""

    severity: str
    code: str
    causes: Sequence[SharedCause]

    @property
    def size(self) -> int:
        return sum(len(cause.findings) for cause in self.causes)

    @property
    def share_of_first(self) -> str:
        return f"{len(self.causes[0].findings):,} of {self.size:,}" if len(self.causes) > 1 else f"{self.size:,}"


class Lead(NamedTuple):
    kinds: Sequence[Kind]  # worst first
    leading: Sequence[Kind]  # the first cause of each opens the report
    next_step: NextStep | None

    @property
    def causes(self) -> list[SharedCause]:
        return [cause for kind in self.kinds for cause in kind.causes]

    def rest_of(self, kind: Kind) -> Sequence[SharedCause]:
        return kind.causes[1:] if any(kind is other for other in self.leading) else kind.causes

    def tally_of_rest(self, kind: Kind) -> str:
        rest = self.rest_of(kind)
        size = kind._replace(causes=rest).size
        tally = f"{size:,} more" if size < kind.size else f"{size:,}"
        return tally if size == len(rest) else f"{tally}, from {counted(len(rest), 'cause')}"


def lead_of(result: Result) -> Lead:
    project = next((dag.project for dag in result.dags.values()), None)
    by_kind: dict[tuple[str, str], list[SharedCause]] = {}
    for cause in by_cause(result.findings, project):
        by_kind.setdefault((cause.severity, cause.code), []).append(cause)
    kinds = [Kind(severity, code, causes) for (severity, code), causes in by_kind.items()]
    leading = [kind for kind in kinds if kind.severity == kinds[0].severity][:_MOST_LEADING]
    step = result.next_step
    if kinds and not step:
        step = NextStep("Read how to fix it", f"cosmos-shaper explain {kinds[0].code}")
    return Lead(kinds, leading, step)


def fix_in_words(fix: str) -> str:
    """Without its command, which the report gives once, as its next step, on a line that can be copied."""
    return "Renew the plan, with the next command." if fix.startswith(COMMAND_FOLLOWS) else fix


def in_one_line(result: Result) -> str:
    """For a format that has no other place for it."""
    lead = lead_of(result)
    parts = [result.verdict]
    if lead.leading:
        cause = lead.leading[0].causes[0]
        parts.append(f"Cause: {cause.problem} {fix_in_words(cause.fix)}")
    if lead.next_step:
        parts.append(f"Next: {lead.next_step.command}")
    return " ".join(parts)
