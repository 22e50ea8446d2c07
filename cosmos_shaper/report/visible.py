"""Keeping users' text from acting on whatever shows it."""


def visible(text: str) -> str:
    """Spell out line breaks, terminal escapes and other characters that do not print."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def inert(line: str) -> str:
    """A line of a CI log that its runner will not take for a command."""
    line = line.replace("##[", "##\\[")
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line
