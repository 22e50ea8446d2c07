"""Markdown for a job summary or a pull request, with Mermaid pictures."""

import re
from collections import Counter
from collections.abc import Iterator

from cosmos_shaper.analysis.result import NextStep, Result
from cosmos_shaper.phrases import counted
from cosmos_shaper.report.build.lead import fix_in_words, lead_of
from cosmos_shaper.report.build.picture import Picture, pictures_of
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.build.tables import tables_of
from cosmos_shaper.report.visible import visible

_MOST_ROWS = 30
_MOST_PER_CODE = 10
_MOST_BOXES = 40
_MOST_ARROWS = 120
_MOST_ACROSS = 4
# All that could start markup, a link, a mention or an emoji. An underscore inside a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#@!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]")


def render_markdown(result: Result) -> str:
    lead = lead_of(result)
    blocks = [f"## cosmos-shaper {result.command}", f"**{escaped(result.verdict)}**"]
    for kind in lead.leading:
        cause = kind.causes[0]
        blocks.append(f"**Cause** ({kind.severity} `{kind.code}`, {kind.share_of_first}):")
        blocks.append(f"- {escaped(cause.problem)}\n- Fix: {escaped(fix_in_words(cause.fix))}")
    if lead.next_step:
        blocks += _next_step(lead.next_step)
    blocks += map(escaped, [result.context, *result.notes])
    for kind in lead.kinds:
        if causes := lead.rest_of(kind):
            items = [f"- {escaped(f'{cause.problem} {fix_in_words(cause.fix)}')}" for cause in causes[:_MOST_PER_CODE]]
            if len(causes) > _MOST_PER_CODE:
                items.append(f"- ... and {counted(len(causes) - _MOST_PER_CODE, 'more cause')}")
            summary = f"<summary>{kind.severity}: <code>{kind.code}</code> ({lead.tally_of_rest(kind)})</summary>"
            blocks += [f"<details>{summary}", "\n".join(items), "</details>"]
    for picture in pictures_of(result):
        blocks += [f"### {escaped(picture.title)}", escaped(picture.caption), "\n".join(_mermaid(picture))]
        if any(arrow.kind == "unwaited" for arrow in picture.arrows):
            blocks.append("A dotted arrow is a `no_wait`: a DAG reads what another last built, and does not wait.")
    for table in tables_of(result):
        blocks += [f"### {table.title}", *table_blocks(table)]
    return "\n\n".join(blocks) + "\n"


def table_blocks(table: Table) -> list[str]:
    return ["\n".join(_table(table)), *map(escaped, table.notes)]


def _next_step(step: NextStep) -> list[str]:
    # On one line that starts with the program's name, no text can close the fence.
    return [f"**Next:** {escaped(step.purpose)}:", f"```sh\n{visible(step.command)}\n```"]


def escaped(text: str) -> str:
    # GitHub looks for mentions after it has undone escapes, so those also get a space of no width.
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}" + ("&#8203;" if mark[0] in "@#" else ""), visible(text))


def _table(table: Table) -> Iterator[str]:
    yield "| " + " | ".join(map(escaped, table.headings)) + " |"
    yield "|---" + "|--:" * (len(table.headings) - 1) + "|"
    for row in table.shown(_MOST_ROWS):
        yield "| " + " | ".join(map(escaped, row)) + " |"


def _mermaid(picture: Picture) -> Iterator[str]:
    boxes = picture.boxes[:_MOST_BOXES]
    ids = {box.name: f"g{number}" for number, box in enumerate(boxes)}
    arrows = [arrow for arrow in picture.arrows if arrow.upstream in ids and arrow.downstream in ids]
    if len(arrows) > _MOST_ARROWS:
        arrows = sorted(arrows, key=lambda arrow: -arrow.edges)[:_MOST_ARROWS]
    # A picture is shrunk to the page's width, so its longer side runs downwards.
    steps = Counter(box.step for box in boxes)
    yield f"```mermaid\nflowchart {'TD' if len(steps) > max([_MOST_ACROSS, *steps.values()]) else 'LR'}"
    for box in boxes:
        yield f'  {ids[box.name]}["{"<br>".join(map(_mermaid_text, [box.name, *box.details]))}"]'
    for arrow in arrows:
        label = f'|"{arrow.label}"|' if arrow.label else ""
        yield f"  {ids[arrow.upstream]} {'-.->' if arrow.is_loose else '-->'}{label} {ids[arrow.downstream]}"
    if backward := [str(number) for number, arrow in enumerate(arrows) if arrow.kind == "backward"]:
        yield f"  linkStyle {','.join(backward)} stroke:#d1242f,color:#d1242f"
    yield "```"
    if len(boxes) < len(picture.boxes) or len(arrows) < len(picture.arrows):
        yield (
            f"\nThis shows {len(boxes)} of {len(picture.boxes):,} boxes, "
            f"and {len(arrows)} of {counted(len(picture.arrows), 'arrow')}. --format html shows more."
        )


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda mark: f"#{ord(mark[0])};", visible(text))
