"""Every check, in one list, whichever command asks."""

from collections.abc import Callable, Iterable

from cosmos_shaper.findings import coverage, order, size, task_ids
from cosmos_shaper.model.finding import Finding, Subject

_CHECKS: tuple[Callable[[Subject], Iterable[Finding]], ...] = (
    size.edge_explosions,
    size.over_budget,
    size.slow_import,
    size.oversized_groups,
    task_ids.bad_task_ids,
    coverage.empty_layers,
    coverage.nodes_in_two_layers,
    order.broken_dependencies,
    order.early_tests,
    coverage.nodes_in_no_layer,
)


def run_checks(subject: Subject) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(subject)]
