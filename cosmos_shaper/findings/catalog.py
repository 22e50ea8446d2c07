"""What each finding means. `explain` prints this text, and the docs link to it."""

from functools import cache
from pathlib import Path

TEXT = Path(__file__).with_name("catalog.md")


@cache
def explanations() -> dict[str, str]:
    sections = (section.partition("\n") for section in TEXT.read_text(encoding="utf-8").split("\n## ")[1:])
    return {code: text.strip() for code, _, text in sections}


CODES = tuple(explanations())
