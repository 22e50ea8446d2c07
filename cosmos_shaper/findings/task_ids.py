"""Findings about ids that Airflow would reject."""

import re
from collections.abc import Iterable, Iterator

from cosmos_shaper.errors import raise_all
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.naming import MAX_GROUP_ID, MAX_TASK_ID
from cosmos_shaper.model.shape import Unit

_MOST_NAMED = 20
_ALLOWED = re.compile(r"[\w.-]+")


def bad_task_ids(dag: CheckedDag) -> Iterator[Finding]:
    def about(unit: Unit, code: str, problem: str, fix: str, *others: Unit) -> Finding:
        nodes = tuple(node for named in (unit, *others) for node in named.nodes[:1])
        return Finding(code, "error", problem, fix, nodes, (unit.layer,), dag.file_of(nodes[0]) if nodes else None)

    on_airflow_2 = dag.project.settings.deployment.airflow < (3,)
    owners: dict[tuple[str, str], Unit] = {}
    for unit in dag.shape.units.values():
        if not unit.layer:
            continue
        child, nested, _ = unit.tasks[0].removeprefix(f"{unit.layer}.").partition(".")
        length = max(map(len, unit.tasks))
        if length > MAX_TASK_ID or (nested and len(child) > MAX_GROUP_ID):
            kind, size, limit = (
                ("task", length, MAX_TASK_ID) if length > MAX_TASK_ID else ("group", len(child), MAX_GROUP_ID)
            )
            problem = f"{short(unit.nodes[0]) if unit.nodes else child} gets a {kind} id of {size} characters"
            yield about(
                unit, "task-id-too-long", f"{problem}; the limit is {limit}.", "Give it a shorter `name` in dbt."
            )
        if not _ALLOWED.fullmatch(child):
            problem = f"The id {child!r} has characters other than letters, digits, '_' and '-'."
            yield about(unit, "task-id-invalid", problem, "Rename it in dbt; a source can keep its `identifier`.")
        first = owners.setdefault((unit.layer, child), unit)
        if first is not unit:
            problem = f"{_owner(first)} and {_owner(unit)} both get the id {unit.layer}.{child}."
            yield about(unit, "task-id-collision", problem, "Rename one, or put them in different layers.", first)
        if nested and on_airflow_2 and child in dag.shape.groups:
            problem = f"The tested node {child} has the name of a layer, which Airflow 2 rejects as a duplicate group."
            yield about(unit, "task-id-collision", problem, "Rename the layer or the node.")


def refuse_unloadable(findings: Iterable[Finding]) -> None:
    """Unless the config has waived them, or lowered their severity."""
    faults = [finding for finding in findings if finding.code.startswith("task-id-") and finding.severity == "error"]
    raise_all([f"Airflow would not load the plan ({fault.code}): {fault.message}" for fault in faults[:_MOST_NAMED]])


def _owner(unit: Unit) -> str:
    return unit.nodes[0] if unit.nodes else "a task of Cosmos"
