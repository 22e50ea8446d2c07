"""Text for a terminal or a log: the verdict first, and long lists cut short."""

from collections.abc import Sequence
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cosmos_shaper.findings.finding import Finding
from cosmos_shaper.report.result import Result, sized
from cosmos_shaper.report.visible import visible

_MOST_ROWS = 20
_MOST_PER_CODE = 3
_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


def print_text(result: Result, console: Console) -> None:
    console.print(Text(visible(result.verdict), "bold"))
    console.print(Text(visible(f"{result.deployment}. Layers: {result.layers_from}."), "dim"))
    _print_table(console, ("Group", "Nodes", "Tasks", "Edges", "Roots", "Leaves"), result.groups)
    _print_table(
        console,
        ("Boundary", "Edges by >>", "Shaped", "dbt edges"),
        [(f"{each.upstream} >> {each.downstream}", *each[2:5]) for each in result.boundaries],
    )
    console.print(Text(f"\nBefore: {sized(result.before)}. After: {sized(result.after)}."))
    print_findings(result.findings, console)


def print_findings(findings: Sequence[Finding], console: Console) -> None:
    by_kind: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), same in by_kind.items():
        console.print(Text.assemble("\n", (severity, _COLOURS[severity]), " ", (code, "bold"), f" ({len(same):,})"))
        shown = same[:_MOST_PER_CODE]
        one_fix = len({finding.fix for finding in shown}) == 1
        lines = [finding.problem if one_fix else finding.message for finding in shown]
        if len(same) > len(shown):
            lines.append(f"... and {len(same) - len(shown):,} more; --format json lists all.")
        if one_fix:
            lines.append(f"Fix: {shown[0].fix}")
        print_list(lines, console)


def print_list(items: Sequence[str], console: Console) -> None:
    shown = [*items[:_MOST_ROWS], f"... and {len(items) - _MOST_ROWS:,} more"] if len(items) > _MOST_ROWS else items
    width = max(console.width, 20)
    lines = (
        fill(visible(item), width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        for item in shown
    )
    console.print(Text("\n".join(lines)), soft_wrap=True)


def _print_table(console: Console, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else visible(str(cell))) for cell in row))
    if len(rows) > _MOST_ROWS:
        table.add_row(f"... and {len(rows) - _MOST_ROWS:,} more")
    console.print()
    console.print(table)
