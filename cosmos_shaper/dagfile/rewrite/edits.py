"""What every rewrite returns, and the edits that several of them need."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

import libcst as cst
from libcst import matchers as m


class LeftAlone(NamedTuple):
    file: str | None  # None for the file being rewritten
    line: int
    reason: str
    edit: str


class Edit(NamedTuple):
    """One change that can be made or left without the others."""

    kind: Literal["imports", "buffer", "loop"]
    line: int
    number: int = 0  # a buffer's `>>` among the file's, or a loop's last line


class Rewritten(NamedTuple):
    module: cst.Module
    left_alone: Sequence[LeftAlone] = ()
    edits: Sequence[Edit] = ()


_IMPORT_LINE = m.SimpleStatementLine([m.OneOf(m.Import(), m.ImportFrom()), m.ZeroOrMore()])
_IMPORTS = _IMPORT_LINE | m.Try(m.IndentedBlock([m.AtLeastN(_IMPORT_LINE, n=1)]))


def with_statements(module: cst.Module, sources: Sequence[str], *, before: int) -> cst.Module:
    """Add top-level statements after the last import that comes before the statement at index `before`."""
    present = {
        module.code_for_node(statement.with_changes(leading_lines=())).strip() for statement in module.body[:before]
    }
    added = [_statement(source, module) for source in sources if source.strip() not in present]
    imports = [index for index, statement in enumerate(module.body[:before]) if m.matches(statement, _IMPORTS)]
    if imports:
        position = imports[-1] + 1
    elif module.get_docstring() is not None:
        position = min(before, 1)
    else:
        position = 0
    return module.with_changes(body=[*module.body[:position], *added, *module.body[position:]])


def _statement(source: str, module: cst.Module) -> cst.BaseStatement:
    """A source that starts with a line break keeps an empty line, and its comments, above it."""
    text = source.strip("\n").replace("\n", module.default_newline)
    statement = cst.parse_statement(text, module.config_for_parsing)
    if source.startswith("\n"):
        return statement.with_changes(leading_lines=[cst.EmptyLine(), *_comments(source)])
    return statement


def _comments(source: str) -> list[cst.EmptyLine]:
    return [cst.EmptyLine(comment=cst.Comment(line)) for line in source.splitlines() if line.startswith("#")]


def first_change(old: cst.Module, new: cst.Module) -> int:
    """The index of the first top-level statement that differs."""
    pairs = enumerate(zip(old.body, new.body, strict=False))
    return next((index for index, (first, second) in pairs if not first.deep_equals(second)), len(old.body))


def unused_name(name: str, module: cst.Module) -> str:
    used = {node.value for node in m.findall(module, m.Name()) if isinstance(node, cst.Name)}
    while name in used:
        name += "_"
    return name


def encoded(edited: cst.Module, original: cst.Module, source: bytes) -> bytes:
    """Lines that no edit touched keep the source's bytes, which LibCST does not always give back."""
    # A letter that the file's encoding lacks came from an escape in a string, and becomes one again.
    new = edited.code.encode(edited.encoding, errors="backslashreplace")
    if original.bytes == source:
        return new
    source_lines, old_lines, lines = (data.splitlines(keepends=True) for data in (source, original.bytes, new))
    if len(source_lines) == len(old_lines):
        for old_start, start, size in SequenceMatcher(None, old_lines, lines, autojunk=False).get_matching_blocks():
            lines[start : start + size] = source_lines[old_start : old_start + size]
    return b"".join(lines)
