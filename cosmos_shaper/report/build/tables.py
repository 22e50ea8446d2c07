"""A result's figures as tables."""

from collections.abc import Iterator, Mapping, Sequence

from cosmos_shaper.analysis.result import Comparison, Result
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.profile_tables import profile_tables
from cosmos_shaper.report.build.run_table import run_table
from cosmos_shaper.report.build.table import Table


def tables_of(result: Result) -> list[Table]:
    groups = Table("Groups", ("Group", "Nodes", "Tasks", "Edges", "Roots", "Leaves"), result.groups)
    runs = [run_table(result.run_cost)] if result.run_cost else []
    if result.profile:
        tables = [*profile_tables(result.profile), *runs, groups]
    else:
        boundaries = [
            (
                f"{boundary.upstream} >> {boundary.downstream}",
                boundary.direct_edges,
                boundary.shaped_edges,
                boundary.dbt_edges,
            )
            for boundary in result.boundaries
        ]
        tables = [
            groups,
            Table("Boundaries", ("Boundary", "Edges by >>", "Shaped", "dbt edges"), boundaries),
            _shapes(result.comparison),
            *runs,
            causes_table(result),
        ]
    return [table for table in tables if table.rows]


def causes_table(result: Result) -> Table:
    rows = [
        (f"{short(cause.node)} ({cause.layer}) needs {short(cause.needs)} ({cause.needs_layer})", cause.moves)
        for cause in result.causes
    ]
    note = f"--fix-order moves {counted(result.moved, 'node')} to late. Fixing these refs in dbt is the better cure."
    return Table("Edges that cause most moves", ("Edge against the order", "Moves"), rows, [note])


def length(amount: float, unit: str) -> str:
    return duration(amount) if unit == "seconds" else counted(round(amount), "task")


def by_kind(findings: Sequence[Finding]) -> Mapping[tuple[str, str], list[Finding]]:
    found: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        found.setdefault((finding.severity, finding.code), []).append(finding)
    return found


def _shapes(comparison: Comparison) -> Table:
    headings = ["Shape", "Tasks", "Edges", "Largest group", "Critical path"]
    if comparison.slots:
        headings.append("Run*")
    headings.append("Load*")
    rows = []
    for cost in comparison.shapes:
        row = [cost.name, cost.tasks, cost.edges, cost.largest_group, length(cost.critical_path, comparison.unit)]
        if cost.simulated_run is not None:
            row.append(length(cost.simulated_run, comparison.unit))
        rows.append([*row, duration(cost.estimated_parse_seconds or 0)])
    return Table("Shapes", headings, rows, list(_shape_notes(comparison)))


def _shape_notes(comparison: Comparison) -> Iterator[str]:
    yield "* Estimate. Load is for a 2-core machine, and usually within 2× there."
    if comparison.slots:
        yield f"Run is simulated on {counted(comparison.slots, 'slot')}, without Airflow's and dbt's start-up times."
    if comparison.untimed_nodes:
        yield f"The run results lack {counted(comparison.untimed_nodes, 'node')}, taken at the median time."
