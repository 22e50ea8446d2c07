"""What `diff` prints: text, Markdown or JSON."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from cosmos_shaper.analysis.diff.compare import PlanDiff
from cosmos_shaper.report.build.changes import causes_of, cost_table, sections_of, verdict_of
from cosmos_shaper.report.formats.as_json import dump, plain
from cosmos_shaper.report.formats.as_markdown import escaped, table_blocks
from cosmos_shaper.report.formats.as_text import print_list, print_table

_MOST_CAUSES = 6
_MOST_LINES = 10
_MOST_LINES_IN_MARKDOWN = 50
_LONGEST_LIST = 7_000  # characters; eight lists then fit the 65,536 of a comment on GitHub


def print_diff(diff: PlanDiff, console: Console) -> None:
    console.print(Text(verdict_of(diff), "bold"))
    if diff.same:
        return
    if causes := causes_of(diff):
        console.print(Text("\nCause", "bold"))
        print_list(_first(causes, _MOST_CAUSES), console)
    print_table(cost_table(diff), console)
    for title, lines in sections_of(diff):
        console.print(Text(f"\n{title}", "bold"))
        print_list(_first(lines, _MOST_LINES), console)


def diff_markdown(diff: PlanDiff) -> str:
    blocks = ["## cosmos-shaper diff", f"**{verdict_of(diff)}**"]
    if causes := causes_of(diff):
        blocks += ["**Cause:**", _bullets(causes, _MOST_CAUSES)]
    if not diff.same:
        blocks += table_blocks(cost_table(diff))
    for title, lines in sections_of(diff):
        opening = "<details open>" if len(lines) <= _MOST_LINES else "<details>"
        blocks += [f"{opening}<summary>{title}</summary>", _bullets(lines, _MOST_LINES_IN_MARKDOWN), "</details>"]
    return "\n\n".join(blocks) + "\n"


def diff_json(diff: PlanDiff) -> str:
    return dump({"format": 1, "verdict": verdict_of(diff), **plain(diff)})


def _first(lines: Sequence[str], most: int) -> Sequence[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"... and {len(lines) - most:,} more; --format json lists all."]


def _bullets(lines: Sequence[str], most: int) -> str:
    while len(text := "\n".join(f"- {escaped(line)}" for line in _first(lines, most))) > _LONGEST_LIST:
        most -= 1
    return text
