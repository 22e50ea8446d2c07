"""Changes to a file's text."""

from collections.abc import Sequence
from typing import NamedTuple


class Replacement(NamedTuple):
    start: int  # in the file's text
    end: int
    text: str


class ByHand(Exception):
    """Why the edit cannot be written."""


def replaced(text: str, replacements: Sequence[Replacement], start: int, end: int) -> str:
    """That part of the text. A replacement inside another is already part of it."""
    pieces = []
    for change in sorted(replacements, key=lambda change: (change.start, change.start < change.end, -change.end)):
        if start <= change.start and change.end <= end:
            pieces += [text[start : change.start], change.text]
            start = change.end
    return "".join([*pieces, text[start:end]])
