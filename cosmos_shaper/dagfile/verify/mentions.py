"""The names of files and of modules that a text may hold. It goes by words, so it errs towards yes."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NAME_IN_CODE = re.compile(r"'(LOAD|STORE|IMPORT)_[A-Z]+ [\w.]+'")
_PLACEHOLDER = re.compile(r"%(\(\w+\))?(-?\d*(\.\d+)?[dsifx]|\w)|\$\w+|\$\{\w+-")  # of `%` and the shell
_WORD = re.compile(r"[\w.-]+")
_CALL = re.compile(r"\.\w+\(")
_ENDING = re.compile(r"([_-][\w.-]*|\.[\w.-]*)?\.\w+")
_IMPORT = re.compile(r"(?:\bfrom +([\w.]+) +)?\bimport +(\((?:#.*|[^)])*|(?:\\\n|[^\n;])*)")


def strings_in(described: str) -> str:
    """The string values in the probe's text of an argument, a line or more each."""
    strings = _STRING.findall(described)
    for index, literal in enumerate(strings):
        if "\\" in literal:
            with suppress(SyntaxError, ValueError):
                strings[index] = ast.literal_eval(literal)
    return "\n".join(strings)


def data_in(described: str) -> str:
    """Its strings, without the names of the variables, attributes and modules in its code."""
    return strings_in(_NAME_IN_CODE.sub("", described))


def words_in(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(_CALL.sub("(", _PLACEHOLDER.sub(" ", text)))))


def names_in(word: str) -> tuple[str, ...]:
    """A file's name may follow a hyphen, as in `${CONFIG:-settings.yml}` and `awk -fprogram.awk`."""
    return (word, word[1:], word[2:]) if word.startswith("-") and "." in word else (word,)


def is_an_ending(word: str) -> bool:
    """As `.sql` is in `f"{table}.sql"`."""
    return bool(_ENDING.fullmatch(word))


def imported_in(text: str) -> Iterator[str]:
    """Each name after `from ... import` may be a module too."""
    for package, names in _IMPORT.findall(text):
        for name in re.findall(r"[\w.]+|\*", names):
            yield f"{package}.{name}".lstrip(".").removesuffix("*")  # `jobs.` stands for any module in `jobs`


def with_parents(module: str) -> Iterator[str]:
    parts = module.split(".")
    return (".".join(parts[:length]) for length in range(len(parts), 0, -1))
