"""Markdown for a job summary or a pull request, with Mermaid pictures."""

import re
from collections.abc import Iterator

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.report.build.picture import Picture, pictures_of
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.build.tables import by_kind, tables_of
from cosmos_shaper.report.visible import visible

_MOST_ROWS = 30
_MOST_PER_CODE = 10
_MOST_BOXES = 40
_MOST_ARROWS = 120
# All that could start markup, a link, a mention or an emoji. An underscore inside a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#@!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]")


def render_markdown(result: Result) -> str:
    blocks = [f"## cosmos-shaper {result.command}", f"**{_text(result.verdict)}**", _text(result.context)]
    blocks += map(_text, result.notes)
    for (severity, code), same in by_kind(result.findings).items():
        items = [f"- {_text(finding.message)}" for finding in same[:_MOST_PER_CODE]]
        if len(same) > _MOST_PER_CODE:
            items.append(f"- ... and {len(same) - _MOST_PER_CODE:,} more")
        summary = f"<summary>{severity}: <code>{code}</code> ({len(same):,})</summary>"
        blocks += [f"<details{' open' if severity == 'error' else ''}>{summary}", "\n".join(items), "</details>"]
    for picture in pictures_of(result):
        blocks += [f"### {picture.title}", "\n".join(_mermaid(picture))]
    for table in tables_of(result):
        blocks += [f"### {table.title}", "\n".join(_table(table)), *map(_text, table.notes)]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    # GitHub looks for mentions after it has undone escapes, so those also get a space of no width.
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}" + ("&#8203;" if mark[0] in "@#" else ""), visible(text))


def _table(table: Table) -> Iterator[str]:
    yield "| " + " | ".join(map(_text, table.headings)) + " |"
    yield "|---" + "|--:" * (len(table.headings) - 1) + "|"
    for row in table.shown(_MOST_ROWS):
        yield "| " + " | ".join(map(_text, row)) + " |"


def _mermaid(picture: Picture) -> Iterator[str]:
    boxes = picture.boxes if len(picture.boxes) <= _MOST_BOXES else sorted(picture.boxes, key=lambda box: -box.tasks)
    ids = {box.name: f"g{number}" for number, box in enumerate(boxes[:_MOST_BOXES])}
    arrows = [arrow for arrow in picture.arrows if arrow.upstream in ids and arrow.downstream in ids][:_MOST_ARROWS]
    yield "```mermaid\nflowchart LR"
    for box in boxes[:_MOST_BOXES]:
        name = re.sub(r"[^A-Za-z0-9 -]", lambda mark: f"#{ord(mark[0])};", visible(box.name))
        yield f'  {ids[box.name]}["{name}<br>{box.label}"]'
    for arrow in arrows:
        label = f'|"{arrow.label}"|' if arrow.edges else ""
        yield f"  {ids[arrow.upstream]} {'-.->' if arrow.kind == 'backward' else '-->'}{label} {ids[arrow.downstream]}"
    if backward := [str(number) for number, arrow in enumerate(arrows) if arrow.kind == "backward"]:
        yield f"  linkStyle {','.join(backward)} stroke:#d1242f,color:#d1242f"
    yield "```"
    if len(ids) < len(boxes) or len(arrows) < len(picture.arrows):
        yield f"\nThis shows {len(ids)} of {len(boxes):,} groups, and {len(arrows)} of {len(picture.arrows):,} arrows."
