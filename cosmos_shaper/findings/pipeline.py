"""Every check, in one place, whichever command asks."""

from collections.abc import Callable, Iterable

from cosmos_shaper.findings import coverage, order, running, size, task_ids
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
# A sound DAG gets these too, so `shape` leaves them out, and the gate has them only on request.
_ADVICE: dict[str, Check] = {"costly-starts": running.costly_starts, "slow-scheduler": running.slow_scheduler}
# These foretell what loading the DAG would show.
PREDICTIONS: tuple[Check, ...] = (size.edge_explosions, size.slow_import, task_ids.bad_task_ids)


def run_checks(dag: CheckedDag, *, without: tuple[Check, ...] = ()) -> list[Finding]:
    return [finding for check in _CHECKS if check not in without for finding in check(dag)]


def run_advice(dag: CheckedDag) -> list[Finding]:
    return [finding for check in _ADVICE.values() for finding in check(dag)]


def run_configured_advice(dag: CheckedDag) -> list[Finding]:
    """That to which the config gives a severity or a waiver."""
    settings = dag.project.settings
    named = {*dict(settings.severities), *(waiver.code for waiver in settings.waivers)}
    return [finding for code, check in _ADVICE.items() if code in named for finding in check(dag)]
