"""Every check, in one place, whichever command asks."""

from collections.abc import Callable, Iterable, Iterator

from cosmos_shaper.findings import coverage, linked, order, running, size, task_ids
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
    coverage.unlisted_parents,
    coverage.nodes_in_no_layer,
    linked.empty_dags,
    linked.nodes_in_no_dag,
    linked.nodes_in_two_dags,
    linked.tests_across_dags,
    linked.slower_upstreams,
)
_FOR_EACH_DAG = (
    size.edge_explosions,
    size.over_budget,
    size.oversized_groups,
    task_ids.bad_task_ids,
    running.slow_scheduler,
)
# A sound DAG gets these too, so `shape` leaves them out, and the gate has them only on request.
_ADVICE: dict[str, Check] = {"costly-starts": running.costly_starts, "slow-scheduler": running.slow_scheduler}
# These foretell what loading the DAG would show.
PREDICTIONS: tuple[Check, ...] = (size.edge_explosions, size.slow_import, task_ids.bad_task_ids)


def run_checks(dag: CheckedDag, *, without: tuple[Check, ...] = ()) -> list[Finding]:
    return list(_run([check for check in _CHECKS if check not in without], dag))


def run_advice(dag: CheckedDag) -> list[Finding]:
    return list(_run(_ADVICE.values(), dag))


def run_configured_advice(dag: CheckedDag) -> list[Finding]:
    """That to which the config gives a severity or a waiver."""
    settings = dag.project.settings
    named = {*dict(settings.severities), *(waiver.code for waiver in settings.waivers)}
    return list(_run([check for code, check in _ADVICE.items() if code in named], dag))


def _run(checks: Iterable[Check], dag: CheckedDag) -> Iterator[Finding]:
    parts = dag.parts()
    for check in checks:
        if not parts or check not in _FOR_EACH_DAG:
            yield from check(dag)
            continue
        for name, part in parts.items():
            for found in check(part):
                is_named = found.problem.startswith(part.subject)
                yield found if is_named else found._replace(problem=f"In the DAG {name}: {found.problem}")
