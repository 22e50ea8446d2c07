"""What every rewrite returns, and the edits that several of them need."""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst
from libcst import matchers as m


class LeftAlone(NamedTuple):
    file: str | None  # None for the file being rewritten
    line: int
    reason: str
    edit: str


class Rewritten(NamedTuple):
    module: cst.Module
    left_alone: Sequence[LeftAlone] = ()


_IMPORT_LINE = m.SimpleStatementLine([m.OneOf(m.Import(), m.ImportFrom()), m.ZeroOrMore()])
_IMPORTS = _IMPORT_LINE | m.Try(m.IndentedBlock([m.AtLeastN(_IMPORT_LINE, n=1)]))


def with_statements(module: cst.Module, sources: Sequence[str], *, before: int) -> cst.Module:
    """Add top-level statements after the last import that comes before the statement at index `before`."""
    present = {module.code_for_node(each.with_changes(leading_lines=())).strip() for each in module.body[:before]}
    config = module.config_for_parsing
    new = [
        cst.parse_statement(source.strip("\n").replace("\n", module.default_newline), config).with_changes(
            **({"leading_lines": [cst.EmptyLine(), *_comments(source)]} if source.startswith("\n") else {})
        )
        for source in sources
        if source.strip() not in present
    ]
    imports = [at for at, statement in enumerate(module.body[:before]) if m.matches(statement, _IMPORTS)]
    at = imports[-1] + 1 if imports else min(before, int(module.get_docstring() is not None))
    return module.with_changes(body=[*module.body[:at], *new, *module.body[at:]])


def _comments(source: str) -> list[cst.EmptyLine]:
    return [cst.EmptyLine(comment=cst.Comment(line)) for line in source.splitlines() if line.startswith("#")]


def first_change(old: cst.Module, new: cst.Module) -> int:
    """The index of the first top-level statement that differs."""
    pairs = enumerate(zip(old.body, new.body, strict=False))
    return next((at for at, (first, second) in pairs if not first.deep_equals(second)), len(old.body))


def unused_name(name: str, module: cst.Module) -> str:
    used = {node.value for node in m.findall(module, m.Name()) if isinstance(node, cst.Name)}
    while name in used:
        name += "_"
    return name
