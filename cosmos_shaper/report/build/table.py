"""Figures that text, Markdown and HTML each draw in their own way."""

from collections.abc import Sequence
from typing import NamedTuple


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
