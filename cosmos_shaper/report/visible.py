"""Keeping users' text from acting on whatever shows it."""

import re


def visible(text: str) -> str:
    """Spell out line breaks, terminal escapes and other characters that do not print."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def inert(line: str) -> str:
    """A line of a CI log that its runner will not take for a command."""
    return re.sub(r"^(\s*?) ?::", r"\1\\::", line.replace("##[", "##\\["))
