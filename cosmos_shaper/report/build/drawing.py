"""Where a picture's boxes and arrows stand on the page. Layers run downwards, so that many fit."""

from collections import Counter
from math import log10
from typing import NamedTuple

from cosmos_shaper.report.build.picture import Arrow, Picture

WIDTH, HEIGHT = 190, 46
_STEP_ACROSS, _STEP_DOWN = 214, 96
_ARROW_AT = 32  # left of the middle, to leave its label room
_LANE = 30
_MARGIN = 12


class PlacedBox(NamedTuple):
    x: float
    y: float
    name: str
    detail: str


class PlacedArrow(NamedTuple):
    kind: str
    path: str
    thickness: float
    x: float
    y: float
    anchor: str
    label: str
    title: str


class Drawing(NamedTuple):
    title: str
    width: float
    height: float
    boxes: list[PlacedBox]
    arrows: list[PlacedArrow]


def draw(picture: Picture) -> Drawing:
    rows = {box.name: box.column for box in picture.boxes}
    beside = [arrow for arrow in picture.arrows if rows[arrow.downstream] - rows[arrow.upstream] != 1]
    right = _lanes([arrow for arrow in beside if arrow.kind == "backward"], rows)
    left = _lanes([arrow for arrow in beside if arrow.kind != "backward"], rows)
    widths = Counter(rows.values())
    start = _MARGIN + _LANE * (max(left.values(), default=-1) + 1.5)
    span = (max(widths.values()) - 1) * _STEP_ACROSS + WIDTH
    placed: dict[str, PlacedBox] = {}
    filled: Counter[int] = Counter()
    for box in picture.boxes:
        across = filled[box.column] + (max(widths.values()) - widths[box.column]) / 2
        filled[box.column] += 1
        placed[box.name] = PlacedBox(
            start + across * _STEP_ACROSS, _MARGIN + box.column * _STEP_DOWN, box.name, box.label
        )
    arrows = []
    for arrow in picture.arrows:
        up, down = placed[arrow.upstream], placed[arrow.downstream]
        if arrow in right:
            arrows.append(_around(arrow, up, down, WIDTH, start + span + _LANE * (right[arrow] + 1), right[arrow]))
        elif arrow in left:
            arrows.append(_around(arrow, up, down, 0, start - _LANE * (left[arrow] + 1), left[arrow]))
        else:
            arrows.append(_straight(arrow, up, down))
    width = start + span + max(_LANE * (max(right.values(), default=-1) + 1.5), 50) + _MARGIN
    return Drawing(picture.title, width, 2 * _MARGIN + max(widths) * _STEP_DOWN + HEIGHT, list(placed.values()), arrows)


def _lanes(arrows: list[Arrow], rows: dict[str, int]) -> dict[Arrow, int]:
    """Short arrows go innermost, and two share a lane only if they share no row."""
    taken: list[int] = []
    lanes = {}
    for arrow in sorted(arrows, key=lambda arrow: abs(rows[arrow.upstream] - rows[arrow.downstream])):
        first, last = sorted((rows[arrow.upstream], rows[arrow.downstream]))
        covers = (1 << last + 1) - (1 << first)
        lane = lanes[arrow] = next((number for number, mask in enumerate(taken) if not mask & covers), len(taken))
        taken[lane : lane + 1] = [covers | (taken[lane] if lane < len(taken) else 0)]
    return lanes


def _straight(arrow: Arrow, up: PlacedBox, down: PlacedBox) -> PlacedArrow:
    (x1, y1), (x2, y2) = (up.x + _ARROW_AT, up.y + HEIGHT), (down.x + _ARROW_AT, down.y - 2)
    middle = (y1 + y2) / 2
    path = f"M{x1} {y1}C{x1} {middle} {x2} {middle} {x2} {y2}"
    return _placed(arrow, path, (x1 + x2) / 2 + 10, middle + 2, "start", arrow.label)


def _around(arrow: Arrow, up: PlacedBox, down: PlacedBox, side: float, x: float, lane: int) -> PlacedArrow:
    y1, y2 = up.y + HEIGHT / 2 - 4 - lane % 5 * 3, down.y + HEIGHT / 2 + 4 + lane % 5 * 3
    path = f"M{up.x + side} {y1}H{x}V{y2}H{down.x + side + (2 if side else -2)}"
    return _placed(
        arrow, path, x, min(y1, y2) + (_STEP_DOWN / 2 if up.y != down.y else 0), "middle", f"{arrow.edges:,}"
    )


def _placed(arrow: Arrow, path: str, x: float, y: float, anchor: str, label: str) -> PlacedArrow:
    thickness = round(1 + log10(max(arrow.edges, 1)) ** 2 / 5, 1)
    title = f"{arrow.upstream} to {arrow.downstream}" + (f": {arrow.label}" if arrow.edges else "")
    return PlacedArrow(arrow.kind, path, thickness, x, y, anchor, label if arrow.edges else "", title)
