"""Text for a terminal or a log: the verdict first, and long lists cut short."""

from collections.abc import Sequence
from textwrap import fill

from rich import box, table
from rich.console import Console
from rich.text import Text

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.build.tables import by_kind, tables_of
from cosmos_shaper.report.visible import inert, visible

_MOST_ROWS = 12
_MOST_PER_CODE = 3
_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_COMMAND_FOLLOWS = "Renew it with: "


def print_text(result: Result, console: Console) -> None:
    console.print(Text(visible(result.verdict), "bold"))
    console.print(Text(visible(result.context), "dim"))
    if result.notes:
        print_list(result.notes, console)
    tables = tables_of(result)
    for figures in tables:
        if result.command != "check" or figures.title == "Shapes":
            print_table(figures, console)
    print_findings(result.findings, console)
    if result.findings:
        console.print(Text("\n`cosmos-shaper explain CODE` says more about a finding.", "dim"))


def print_findings(findings: Sequence[Finding], console: Console) -> None:
    for (severity, code), same in by_kind(findings).items():
        console.print(Text.assemble("\n", (severity, _COLOURS[severity]), " ", (code, "bold"), f" ({len(same):,})"))
        shown = same[: _MOST_ROWS if code == "stale-plan" else _MOST_PER_CODE]
        one_fix = len({finding.fix for finding in shown}) == 1
        lines = [
            (f"{finding.file}:{finding.line}: " if (finding.line or 0) > 1 else "")
            + (finding.problem if one_fix else finding.message)
            for finding in shown
        ]
        if len(same) > len(shown):
            lines.append(f"... and {len(same) - len(shown):,} more; --format json lists all.")
        fix, _, command = shown[0].fix.partition(_COMMAND_FOLLOWS)
        print_list([*lines, f"Fix: {fix or _COMMAND_FOLLOWS}"] if one_fix else lines, console)
        if command:  # on one line, to be pasted
            console.print(Text(f"    {visible(command)}"), soft_wrap=True)


def print_list(items: Sequence[str], console: Console) -> None:
    most = 3 * _MOST_ROWS
    shown = [*items[:most], f"... and {len(items) - most:,} more"] if len(items) > most else items
    width = max(console.width, 20)
    lines = (
        fill(inert(visible(item)), width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        for item in shown
    )
    console.print(Text("\n".join(lines)), soft_wrap=True)


def print_table(figures: Table, console: Console) -> None:
    rows = figures.shown(_MOST_ROWS)
    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    drawn.add_column(figures.headings[0], overflow="fold")
    for column, heading in enumerate(figures.headings[1:], 1):
        width = max(
            map(len, [*heading.split(), *(row[column] for row in rows)])
        )  # a heading wraps before a figure does
        drawn.add_column(
            heading.replace(" ", "\n") if len(figures.headings) > 5 else heading, justify="right", min_width=width
        )
    for row in rows:
        drawn.add_row(*(Text(visible(cell)) for cell in row))
    console.print()
    console.print(drawn)
    if figures.notes:
        print_list(figures.notes, console)
