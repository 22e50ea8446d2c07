"""A result's figures as tables."""

from collections.abc import Iterator

from cosmos_shaper.analysis.result import Comparison, Result
from cosmos_shaper.model.finding import short
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.linked import dags_table
from cosmos_shaper.report.build.profile_tables import profile_tables
from cosmos_shaper.report.build.run_table import run_table
from cosmos_shaper.report.build.table import Table

_GROUP_FIGURES = ("Nodes", "Tasks", "Edges", "Roots", "Leaves")


def tables_of(result: Result) -> list[Table]:
    runs = [run_table(result.run_cost)] if result.run_cost else []
    if result.profile:
        tables = [*profile_tables(result.profile), *runs, *_groups(result)]
    else:
        sizes = [dags_table(result.linked_dags), *_groups(result), _boundaries(result)]
        tables = [*sizes, _shapes(result.comparison), *runs, causes_table(result)]
    return [table for table in tables if table.rows]


def _groups(result: Result) -> list[Table]:
    if not result.shaped_groups or result.shaped_groups == result.groups:
        return [Table("Groups", ("Group", *_GROUP_FIGURES), result.groups)]
    return [
        Table("Groups before", ("Group before", *_GROUP_FIGURES), result.groups),
        Table("Groups after", ("Group after", *_GROUP_FIGURES), result.shaped_groups),
    ]


def _boundaries(result: Result) -> Table:
    rows = [
        (f"{upstream} {'>>' if direct_edges else 'to'} {downstream}", direct_edges, shaped_edges, dbt_edges)
        for upstream, downstream, direct_edges, shaped_edges, dbt_edges, _ in (
            *result.boundaries,
            *result.added_boundaries,
        )
    ]
    return Table("Boundaries", ("Boundary", "Edges by >>", "Shaped", "dbt edges"), rows)


def causes_table(result: Result) -> Table:
    rows = [
        (f"{short(cause.node)} ({cause.layer}) needs {short(cause.needs)} ({cause.needs_layer})", cause.moves)
        for cause in result.causes
    ]
    note = f"--fix-order moves {counted(result.moved, 'node')} to late. Fixing these refs in dbt is the better cure."
    return Table("Edges that cause most moves", ("Edge against the order", "Moves"), rows, [note])


def length(amount: float, unit: str, step: str = "task") -> str:
    return duration(amount) if unit == "seconds" else counted(round(amount), step)


def _shapes(comparison: Comparison) -> Table:
    headings = ["Shape", "Tasks", "Edges", "Largest group", "Critical path"]
    if comparison.slots:
        headings.append("Simulated run*")
    headings.append("Load*")
    rows = []
    for cost in comparison.shapes:
        row = [cost.name, cost.tasks, cost.edges, cost.largest_group, length(cost.critical_path, comparison.unit)]
        if cost.simulated_run is not None:
            row.append(length(cost.simulated_run, comparison.unit, "round"))
        rows.append([*row, duration(cost.estimated_parse_seconds or 0)])
    return Table("Shapes", headings, rows, list(_shape_notes(comparison)))


def _shape_notes(comparison: Comparison) -> Iterator[str]:
    yield "* Estimate. Load is for a 2-core machine, and usually within 2× there."
    if len(comparison.shapes) > 2:
        yield "Each row adds to the one above it. The last is the shaped DAG."
    yield "Critical path is the longest chain of tasks that wait for each other."
    if comparison.slots:
        slots = counted(comparison.slots, "slot")
        yield f"Simulated run is how long a run takes on {slots}, without Airflow's and dbt's start-up times."
        if comparison.unit != "seconds":
            yield "A round is the time of one task, if all take equally long. --run-results gives seconds."
    if comparison.untimed_nodes:
        yield f"The run results lack {counted(comparison.untimed_nodes, 'node')}, taken at the median time."
