"""Where a picture's boxes and arrows stand on the page.

Each box has a row of its own, so a picture of any size fits a phone's width. An arrow from the row above has its label
in the gap. Any other runs in a lane at the side, with its label inside the box that it enters, so no two labels meet.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import log10
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len

from cosmos_shaper.report.build.picture import Arrow, Box, Picture
from cosmos_shaper.report.visible import visible

_WIDTH = 252
_PADDING = 10
_LINE = 17
_NAME_LETTERS, _LETTERS = 27, 32  # that fit a line, in the page's monospace font
_GAP, _GAP_WITH_LABEL, _BAND_HEAD = 12, 40, 22
_ARROW_AT = 22
_LANE, _FIRST_LANE, _CORNER = 9, 20, 6
_MOST_LANES = 4  # on each side
_MOST_LABELS = 4  # in one box, for each side


class Line(NamedTuple):
    x: float
    y: float
    style: str
    text: str


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.y + self.height


class PlacedArrow(NamedTuple):
    kind: str
    path: str
    thickness: float
    title: str


class Drawing(NamedTuple):
    picture: Picture
    view: Rectangle
    bands: list[Rectangle]  # behind boxes that run side by side
    boxes: list[Rectangle]
    arrows: list[PlacedArrow]
    lines: list[Line]

    @property
    def undrawn(self) -> int:
        return len(self.picture.arrows) - len(self.arrows)


def draw(picture: Picture) -> Drawing:
    boxes = sorted(picture.boxes, key=lambda box: box.step)
    rows = {box.name: row for row, box in enumerate(boxes)}
    straight: dict[str, Arrow] = {}
    beside: dict[str, list[Arrow]] = {box.name: [] for box in boxes}
    for arrow in picture.arrows:
        if not arrow.is_loose and rows[arrow.downstream] == rows[arrow.upstream] + 1:
            straight[arrow.downstream] = arrow
        else:
            beside[arrow.downstream].append(arrow)
    placed, bands, lines = _stacked(boxes, straight, beside)
    arrows = [
        _placed(arrow, f"M{_ARROW_AT} {placed[arrow.upstream].bottom}V{placed[name].y - 2}")
        for name, arrow in straight.items()
    ]
    margins = []
    for is_loose in (False, True):
        on_side = [arrow for same in beside.values() for arrow in same if arrow.is_loose == is_loose]
        lanes = _lanes(on_side, rows)
        arrows += [_placed(arrow, _around(arrow, placed, lane)) for arrow, lane in lanes.items()]
        margins.append(_FIRST_LANE + _LANE * max(lanes.values()) + 4 if lanes else 8)
    height = max((box.bottom for box in placed.values()), default=0) + 16
    view = Rectangle(-margins[0], -8, _WIDTH + sum(margins), height)
    return Drawing(picture, view, bands, list(placed.values()), arrows, lines)


def _stacked(
    boxes: Sequence[Box], straight: Mapping[str, Arrow], beside: Mapping[str, list[Arrow]]
) -> tuple[dict[str, Rectangle], list[Rectangle], list[Line]]:
    placed: dict[str, Rectangle] = {}
    bands, lines = [], []
    y = -_GAP
    for _, step in groupby(boxes, key=lambda box: box.step):
        same = list(step)
        for box in same:
            if arrow := straight.get(box.name):
                lines.append(Line(_ARROW_AT + 14, y + 24, f"label {arrow.kind}", arrow.label))
            y += _GAP_WITH_LABEL if arrow or (placed and box is same[0]) else _GAP
            if len(same) > 1 and box is same[0]:
                y += _BAND_HEAD
                lines.append(Line(_ARROW_AT + 14, y - 8, "muted", "side by side"))
            texts = list(_texts(box, beside[box.name]))
            lines += [Line(_PADDING, y + 3 + _LINE * number, *text) for number, text in enumerate(texts, 1)]
            placed[box.name] = Rectangle(0, y, _WIDTH, _LINE * len(texts) + 12)
            y += _LINE * len(texts) + 12
        if len(same) > 1:
            top = placed[same[0].name].y - _BAND_HEAD - 2
            bands.append(Rectangle(-6, top, _WIDTH + 12, y + 6 - top))
    return placed, bands, lines


def _texts(box: Box, arrows: Sequence[Arrow]) -> Iterator[tuple[str, str]]:
    yield from (("name", line) for line in _wrapped(box.name, _NAME_LETTERS))
    yield from (("muted", line) for detail in box.details for line in _wrapped(detail, _LETTERS))
    for is_loose in (False, True):
        same = sorted((arrow for arrow in arrows if arrow.is_loose == is_loose), key=_heaviest_first)
        shown = same if len(same) <= _MOST_LABELS else same[: _MOST_LABELS - 1]
        for arrow in shown:
            link = "for" if arrow.kind == "sensor" else "from"
            text = f"{arrow.label} {link} {arrow.upstream}" if arrow.label else f"after {arrow.upstream}"
            yield from ((f"label {arrow.kind}", line) for line in _wrapped(text, _LETTERS))
        if rest := same[len(shown) :]:
            edges = sum(arrow.edges for arrow in rest)
            amount = f"{edges:,} from" if edges else f"{rest[0].label} from" if rest[0].label else "after"
            yield f"label {rest[0].kind}", f"{amount} {len(rest):,} others"


def _wrapped(text: str, letters: int) -> list[str]:
    text = visible(text)
    return wrap(text, letters if cell_len(text) == len(text) else letters // 2, subsequent_indent=" ")


def _heaviest_first(arrow: Arrow) -> int:
    return -arrow.edges


def _lanes(arrows: Sequence[Arrow], rows: Mapping[str, int]) -> dict[Arrow, int]:
    """Arrows that fan out of one box, or into one, share a lane. The lightest may find none."""
    leaving, entering = Counter(arrow.upstream for arrow in arrows), Counter(arrow.downstream for arrow in arrows)
    fans: dict[tuple[str, str], list[Arrow]] = {}
    for arrow in arrows:
        fans_out = leaving[arrow.upstream] >= entering[arrow.downstream]
        fans.setdefault((arrow.upstream, "") if fans_out else ("", arrow.downstream), []).append(arrow)
    taken = [0] * _MOST_LANES  # a bit for each row
    lanes = {}
    for fan in sorted(fans.values(), key=lambda fan: sum(map(_heaviest_first, fan))):
        ends = [rows[name] for arrow in fan for name in (arrow.upstream, arrow.downstream)]
        covers = (2 << max(ends)) - (1 << min(ends))
        lane = next((number for number, mask in enumerate(taken) if not mask & covers), None)
        if lane is not None:
            taken[lane] |= covers
            lanes.update(dict.fromkeys(fan, lane))
    return lanes


def _around(arrow: Arrow, placed: Mapping[str, Rectangle], lane: int) -> str:
    """With round corners, so that a junction does not look like a crossing."""
    side, outward = (_WIDTH, 1) if arrow.is_loose else (0, -1)
    x = side + outward * (_FIRST_LANE + _LANE * lane)
    start, end = placed[arrow.upstream].bottom - 12, placed[arrow.downstream].y + 14
    inner, turn = x - outward * _CORNER, _CORNER if end > start else -_CORNER
    return (
        f"M{side} {start}H{inner}Q{x} {start} {x} {start + turn}V{end - turn}Q{x} {end} {inner} {end}H{side + outward}"
    )


def _placed(arrow: Arrow, path: str) -> PlacedArrow:
    thickness = round(min(1.2 + log10(max(arrow.edges, 1)) ** 2 / 8, 5), 1)
    title = f"{arrow.upstream} to {arrow.downstream}" + (f": {arrow.label}" if arrow.label else "")
    return PlacedArrow(arrow.kind, path, thickness, title)
