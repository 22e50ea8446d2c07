"""A `getattr` whose name comes from elsewhere. The two may lie in different functions."""

from __future__ import annotations

from types import CodeType

from cosmos_shaper.runtime.bytecode import attributes_by_name


class IndirectReads:
    def __init__(self) -> None:
        self.reads_by_name = False
        self._words: list[str] = []

    def note_code(self, code: CodeType) -> None:
        self.reads_by_name |= None in attributes_by_name(code)

    def note_string(self, text: str) -> None:
        if text.replace(".", "").replace(",", "").isidentifier():  # also a path of attributes, or a list of them
            self._words.append(text.replace(",", " ."))

    @property
    def words(self) -> str:
        return " .".join(("", *self._words))
