"""The errors that are the user's to fix. Only the command line turns them into exit codes."""

from collections.abc import Iterable


class ShaperError(Exception):
    """Its message names the subject and the fix, so it is shown without a traceback."""


class UsageError(ShaperError):
    """A flag, the config or an argument in the DAG file is wrong."""


class InputError(ShaperError):
    """A file that we were given cannot be used."""


def raise_all(problems: list[str]) -> None:
    """Report every problem at once, so that fixing them takes one round."""
    unique = list(dict.fromkeys(problems))
    if len(unique) == 1:
        raise UsageError(unique[0])
    if unique:
        raise UsageError("\n".join([f"{len(unique)} problems:", *(f"- {problem}" for problem in unique)]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
