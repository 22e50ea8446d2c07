"""One thing to change, with the findings that it explains."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.settings import Severity


class SharedCause(NamedTuple):
    problem: str
    fix: str
    findings: Sequence[Finding]  # of one code and severity

    @classmethod
    def of(cls, finding: Finding) -> "SharedCause":
        return cls(finding.problem, finding.fix, [finding])

    @property
    def code(self) -> str:
        return self.findings[0].code

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}"


def sharing(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())
