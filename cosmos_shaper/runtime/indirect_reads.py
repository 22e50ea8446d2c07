"""What asks about other tasks only in two parts, which may lie in different functions."""

from __future__ import annotations

from types import CodeType

from cosmos_shaper.runtime.bytecode import FORMATS, attributes_by_name, formats_a_result

_GETS_TEXT = frozenset({"open", "read", "read_text", "read_bytes", "conf", "environ", "getenv", "Variable", "params"})
_TEXT_FILES = (".html", ".j2", ".jinja", ".jinja2", ".txt", ".md", ".json", ".tpl", ".tmpl")


class IndirectReads:
    """A `getattr` with a word from elsewhere, and a text from outside the code that is filled in as a template."""

    def __init__(self) -> None:
        self.fills_in_text = False
        self._gets_text = self._reads_by_name = False
        self._words: list[str] = []

    def note_code(self, code: CodeType) -> None:
        names = set(code.co_names)
        self._reads_by_name |= None in attributes_by_name(code)
        self._gets_text |= bool(names & _GETS_TEXT) or "params" in code.co_consts
        self.fills_in_text |= any(name.endswith("Notifier") for name in names) and "BaseNotifier" not in names
        self.fills_in_text |= not names.isdisjoint(FORMATS) and formats_a_result(code)

    def note_string(self, text: str) -> None:
        self._gets_text |= text.endswith(_TEXT_FILES)
        if text.replace(".", "").replace(",", "").isidentifier():  # also a path of attributes, or a list of them
            self._words.append(text.replace(",", " ."))

    def texts(self) -> list[str | None]:
        """None for one that may hold any word."""
        if self.fills_in_text and self._gets_text:
            return [None]
        return [self.words] if self._reads_by_name else []

    @property
    def words(self) -> str:
        return " .".join(("", *self._words))

    @property
    def has_a_part(self) -> bool:
        return self.fills_in_text or self._gets_text or self._reads_by_name
