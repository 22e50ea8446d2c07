"""Text for a terminal or a log: the verdict, the cause and the next command first, and long lists cut short."""

from collections.abc import Sequence
from textwrap import fill

from rich import box, table
from rich.console import Console
from rich.text import Text

from cosmos_shaper.analysis.result import NextStep, Result
from cosmos_shaper.findings.grouping.cause import SharedCause
from cosmos_shaper.phrases import counted
from cosmos_shaper.report.build.lead import Kind, Lead, fix_in_words, lead_of
from cosmos_shaper.report.build.linked import links_of, upstream_first
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.build.tables import tables_of
from cosmos_shaper.report.visible import inert, visible

_MOST_ROWS = 12
_MOST_PER_CODE = 3
_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


def print_text(result: Result, console: Console) -> None:
    lead = lead_of(result)
    console.print(Text(visible(result.verdict), "bold"))
    print_lead(lead, console)
    if lead.next_step:
        console.print()
    console.print(Text(visible(result.context), "dim"))
    if result.notes:
        print_list(result.notes, console)
    if result.linked_dags and result.command != "check":
        print_links(result, console)
    for figures in tables_of(result):
        if result.command != "check" or figures.title == "Shapes":
            print_table(figures, console)
    print_other_causes(lead, console)
    if result.findings:
        console.print(Text("\n`cosmos-shaper explain CODE` says more about a finding.", "dim"))


def print_lead(lead: Lead, console: Console) -> None:
    for kind in lead.leading:
        console.print(_heading(kind, kind.share_of_first))
        cause = kind.causes[0]
        print_list([f"Cause: {_problem(cause)}", f"Fix: {fix_in_words(cause.fix)}"], console)
    if lead.next_step:
        print_next_step(lead.next_step, console)


def print_next_step(step: NextStep, console: Console) -> None:
    console.print(Text.assemble("\n", ("Next: ", "bold"), visible(step.purpose), ":"))
    console.print(Text(f"    {visible(step.command)}"), soft_wrap=True)  # on one line, to be pasted


def print_links(result: Result, console: Console) -> None:
    console.print(Text("\nWho waits for whom", "bold"))
    links = list(links_of(result))
    for dag in upstream_first(result.linked_dags):
        console.print(Text(f"  {visible(dag.id)}"))
        own = [link for link in links if link.downstream == dag.id]
        for link in own:
            words = f"╌ reads {link.upstream}, without waiting"
            if link.sensors:
                words = f"─ waits for {link.upstream}, with {counted(link.sensors, 'sensor')}"
            console.print(Text(visible(f"    {'└' if link is own[-1] else '├'}{words}")))


def print_other_causes(lead: Lead, console: Console) -> None:
    for kind in lead.kinds:
        causes = lead.rest_of(kind)
        if not causes:
            continue
        console.print(_heading(kind, lead.tally_of_rest(kind)))
        shown = causes[:_MOST_PER_CODE]
        fixes = [f"Fix: {fix_in_words(cause.fix)}" for cause in shown]
        lines = []
        for number, cause in enumerate(shown):
            lines.append(_problem(cause))
            if fixes[number : number + 1] != fixes[number + 1 : number + 2]:  # neighbours with one fix share its line
                lines.append(fixes[number])
        if len(causes) > len(shown):
            lines.append(f"... and {counted(len(causes) - len(shown), 'more cause')}; --format html lists all.")
        print_list(lines, console)


def _heading(kind: Kind, tally: str) -> Text:
    return Text.assemble("\n", (kind.severity, _COLOURS[kind.severity]), " ", (kind.code, "bold"), f" ({tally})")


def _problem(cause: SharedCause) -> str:
    first = cause.findings[0]
    return f"{first.file}:{first.line}: {cause.problem}" if (first.line or 0) > 1 else cause.problem


def print_list(items: Sequence[str], console: Console, most: int = 3 * _MOST_ROWS) -> None:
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
        # A heading wraps before a figure does.
        width = max(map(len, [*heading.split(), *(row[column] for row in rows)]))
        drawn.add_column(
            heading.replace(" ", "\n") if len(figures.headings) > 5 else heading, justify="right", min_width=width
        )
    for row in rows:
        drawn.add_row(*(Text(visible(cell)) for cell in row))
    console.print()
    console.print(drawn)
    if figures.notes:
        print_list(figures.notes, console)
