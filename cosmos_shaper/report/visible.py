"""Keeping users' text from acting on whatever shows it."""


def visible(text: str) -> str:
    """Spell out line breaks, terminal escapes and other characters that do not print."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
