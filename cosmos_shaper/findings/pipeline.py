"""Every check, in one place, whichever command asks."""

from collections.abc import Callable, Iterable

from cosmos_shaper.findings import coverage, order, size, task_ids
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding

Check = Callable[[CheckedDag], Iterable[Finding]]

_CHECKS: tuple[Check, ...] = (
    size.edge_explosions,
    size.over_budget,
    size.slow_import,
    size.oversized_groups,
    task_ids.bad_task_ids,
    coverage.empty_layers,
    coverage.unselected_layers,
    coverage.nodes_in_two_layers,
    order.broken_dependencies,
    order.early_tests,
    coverage.functions_without_a_task,
    coverage.nodes_in_no_layer,
)
# These foretell what loading the DAG would show.
PREDICTIONS: tuple[Check, ...] = (size.edge_explosions, size.slow_import, task_ids.bad_task_ids)


def run_checks(dag: CheckedDag, *, without: tuple[Check, ...] = ()) -> list[Finding]:
    return [finding for check in _CHECKS if check not in without for finding in check(dag)]
