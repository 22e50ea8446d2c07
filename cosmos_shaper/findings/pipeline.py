"""Every check, in one list, whichever command asks."""

from collections.abc import Callable, Iterable

from cosmos_shaper.findings import coverage, order, size, task_ids
from cosmos_shaper.findings.finding import Finding, Subject

_CHECKS: tuple[Callable[[Subject], Iterable[Finding]], ...] = (
    size.edge_explosions,
    size.oversized_groups,
    task_ids.bad_task_ids,
    coverage.empty_layers,
    coverage.nodes_in_two_layers,
    order.broken_dependencies,
    order.early_tests,
    coverage.nodes_in_no_layer,
)
_RANK = {"error": 0, "warning": 1, "info": 2}


def run_checks(subject: Subject) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(subject)]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _RANK[finding.severity])
