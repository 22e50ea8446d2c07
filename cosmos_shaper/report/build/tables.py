"""A result's figures as tables, which text, Markdown and HTML each draw in their own way."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.result import Comparison, Result


class Table(NamedTuple):
    """The first column is text; the others are figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()

    def shown(self, most: int) -> list[list[str]]:
        rows = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in self.rows[:most]]
        if len(self.rows) > most:
            rows.append([f"... and {len(self.rows) - most:,} more", *[""] * (len(self.headings) - 1)])
        return rows


def tables_of(result: Result) -> list[Table]:
    groups = Table("Groups", ("Group", "Nodes", "Tasks", "Edges", "Roots", "Leaves"), result.groups)
    if result.profile:
        from cosmos_shaper.report.build.profile_tables import profile_tables

        tables = [*profile_tables(result.profile), groups]
    else:
        boundaries = [(f"{each.upstream} >> {each.downstream}", *each[2:5]) for each in result.boundaries]
        tables = [
            groups,
            Table("Boundaries", ("Boundary", "Edges by >>", "Shaped", "dbt edges"), boundaries),
            _shapes(result.comparison),
            causes_table(result),
        ]
    return [table for table in tables if table.rows]


def causes_table(result: Result) -> Table:
    rows = [
        (f"{short(each.node)} ({each.layer}) needs {short(each.needs)} ({each.needs_layer})", each.moves)
        for each in result.causes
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
    rows = [
        (
            *each[:4],
            length(each.critical_path, comparison.unit),
            *([] if each.simulated_run is None else [length(each.simulated_run, comparison.unit)]),
            duration(each.estimated_parse_seconds or 0),
        )
        for each in comparison.shapes
    ]
    headings = (
        "Shape",
        "Tasks",
        "Edges",
        "Largest group",
        "Critical path",
        *["Run*"] * bool(comparison.slots),
        "Load*",
    )
    return Table("Shapes", headings, rows, list(_shape_notes(comparison)))


def _shape_notes(comparison: Comparison) -> Iterator[str]:
    yield "* Estimate. Load is for a 2-core machine, and usually within 2× there."
    if comparison.slots:
        yield f"Run is simulated on {counted(comparison.slots, 'slot')}, without Airflow's and dbt's start-up times."
    if comparison.untimed_nodes:
        yield f"The run results lack {counted(comparison.untimed_nodes, 'node')}, taken at the median time."
