"""Taking DbtTaskGroup and DbtDag from cosmos_shaper. They are subclasses that make the same DAG."""

import ast
from collections.abc import Sequence

import libcst as cst
from libcst import matchers as m
from libcst.helpers import get_full_name_for_node

from cosmos_shaper.dagfile.rewrite.edits import Edit, Rewritten

_CLASSES = ("DbtDag", "DbtTaskGroup")
_HOMES = ("cosmos", "cosmos.airflow.dag", "cosmos.airflow.task_group")
# Airflow skips a file that lacks either word, and the import may have held the only "airflow".
_KEEP_DISCOVERABLE = "# Airflow loads a DAG only from a file that holds both of these words."


def swap_imports(module: cst.Module) -> Rewritten:
    line = first_use_of_cosmos(module.bytes)
    if line is None:
        return Rewritten(module)
    swapped = module.visit(_Swap(module))
    if swapped.code == module.code:
        return Rewritten(module)
    if _is_discoverable(module) and not _is_discoverable(swapped):
        swapped = swapped.with_changes(footer=[*swapped.footer, cst.EmptyLine(comment=cst.Comment(_KEEP_DISCOVERABLE))])
    return Rewritten(swapped, edits=[Edit("imports", line)])


def first_use_of_cosmos(source: bytes) -> int | None:
    """The first line that may take one of the classes from Cosmos. LibCST is too slow for every imported module."""
    if not any(name.encode() in source for name in _CLASSES):
        return None
    lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module in _HOMES and not node.level:
            lines += [node.lineno for alias in node.names if alias.name in (*_CLASSES, "*")]
        elif isinstance(node, ast.Attribute) and node.attr in _CLASSES and ast.unparse(node.value) != "cosmos_shaper":
            lines.append(node.lineno)
    return min(lines, default=None)


def _is_discoverable(module: cst.Module) -> bool:
    return all(word in module.code.lower() for word in ("airflow", "dag"))


class _Swap(cst.CSTTransformer):
    def __init__(self, module: cst.Module) -> None:
        self._module = module
        self._aliases = _module_aliases(module)
        self._used = {name for name in _CLASSES if m.findall(module, m.Name(name))}
        self._needs_package = any(map(self._is_cosmos_class, m.findall(module, m.Attribute())))

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        return False

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        if self._is_cosmos_class(original_node):
            return updated_node.with_changes(value=cst.Name("cosmos_shaper"))
        return updated_node

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.FlattenSentinel[cst.SimpleStatementLine]:
        if len(updated_node.body) > 1:
            return cst.FlattenSentinel([updated_node.with_changes(body=self._all(updated_node.body))])
        first, *added = self._replacing(updated_node.body[0])
        kept = {id(node) for node in m.findall(first, m.Comment())}
        lost = [node for node in m.findall(updated_node.body[0], m.Comment()) if id(node) not in kept]
        comment = cst.Comment("  ".join(node.value for node in lost if isinstance(node, cst.Comment))) if lost else None
        line_end = cst.TrailingWhitespace(cst.SimpleWhitespace("  " if lost else ""), comment)
        lines = [updated_node.with_changes(body=[first])]
        for index, statement in enumerate(added):
            trailing = line_end if index == 0 else cst.TrailingWhitespace()
            lines.append(cst.SimpleStatementLine([statement], trailing_whitespace=trailing))
        return cst.FlattenSentinel(lines)

    def leave_SimpleStatementSuite(
        self, original_node: cst.SimpleStatementSuite, updated_node: cst.SimpleStatementSuite
    ) -> cst.SimpleStatementSuite:
        return updated_node.with_changes(body=self._all(updated_node.body))

    def _all(self, statements: Sequence[cst.BaseSmallStatement]) -> list[cst.BaseSmallStatement]:
        return [replacement for statement in statements for replacement in self._replacing(statement)]

    def _replacing(self, statement: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
        if isinstance(statement, cst.Import | cst.ImportFrom) and self._needs_package and _binds(statement):
            return [*self._split(statement), cst.Import([cst.ImportAlias(cst.Name("cosmos_shaper"))])]
        return self._split(statement)

    def _split(self, statement: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
        if not isinstance(statement, cst.ImportFrom) or _source_of(statement) not in _HOMES:
            return [statement]
        ours = cst.Name("cosmos_shaper")
        if isinstance(statement.names, cst.ImportStar):
            names = [cst.ImportAlias(cst.Name(name)) for name in sorted(self._used)]
            is_done = "from cosmos_shaper import Dbt" in self._module.code
            return [statement, cst.ImportFrom(ours, names)] if names and not is_done else [statement]
        moved = [alias for alias in statement.names if alias.evaluated_name in _CLASSES]
        if not moved:
            return [statement]
        if len(moved) == len(statement.names):
            return [statement.with_changes(module=ours)]
        one_line = [alias.with_changes(comma=cst.MaybeSentinel.DEFAULT) for alias in moved]
        return [statement.with_changes(names=_without(statement, moved)), cst.ImportFrom(ours, one_line)]

    def _is_cosmos_class(self, node: cst.CSTNode) -> bool:
        if not isinstance(node, cst.Attribute) or node.attr.value not in _CLASSES:
            return False
        first, dot, rest = (get_full_name_for_node(node.value) or "").partition(".")
        return f"{self._aliases.get(first)}{dot}{rest}" in _HOMES


def _without(statement: cst.ImportFrom, moved: list[cst.ImportAlias]) -> list[cst.ImportAlias]:
    """The other names. The one before a name that goes takes over its line break."""
    assert not isinstance(statement.names, cst.ImportStar)
    kept: list[cst.ImportAlias] = []
    for alias in statement.names:
        if alias not in moved:
            kept.append(alias)
        elif kept and (alias is statement.names[-1] or m.findall(alias, m.ParenthesizedWhitespace())):
            kept[-1] = kept[-1].with_changes(comma=_with_break_of(alias.comma, kept[-1].comma))
    return kept


def _with_break_of(
    going: cst.Comma | cst.MaybeSentinel, own: cst.Comma | cst.MaybeSentinel
) -> cst.Comma | cst.MaybeSentinel:
    theirs, mine = (getattr(comma, "whitespace_after", None) for comma in (going, own))
    if isinstance(mine, cst.ParenthesizedWhitespace):  # it may hold a comment
        indent = theirs.last_line if isinstance(theirs, cst.ParenthesizedWhitespace) else cst.SimpleWhitespace("")
        return cst.Comma(whitespace_after=mine.with_changes(last_line=indent))
    return going


def _source_of(statement: cst.ImportFrom) -> str | None:
    return get_full_name_for_node(statement.module) if statement.module and not statement.relative else None


def _binds(statement: cst.Import | cst.ImportFrom) -> dict[str, str]:
    """The names under which it imports a module that holds Cosmos's classes."""
    if isinstance(statement.names, cst.ImportStar):
        return {}
    prefix = f"{_source_of(statement)}." if isinstance(statement, cst.ImportFrom) else ""
    bound: dict[str, str] = {}
    for alias in statement.names:
        name = alias.evaluated_name
        if prefix + name in _HOMES:
            is_dotted = not (alias.evaluated_alias or prefix)
            bound |= {"cosmos": "cosmos"} if is_dotted else {alias.evaluated_alias or name: prefix + name}
    return bound


def _module_aliases(module: cst.Module) -> dict[str, str]:
    statements = m.findall(module, m.Import() | m.ImportFrom())
    return {
        name: home
        for statement in statements
        if isinstance(statement, cst.Import | cst.ImportFrom)
        for name, home in _binds(statement).items()
    }
