"""What a module's source does when it is imported."""

from __future__ import annotations

import ast
import inspect
from contextlib import suppress
from importlib.util import resolve_name
from types import ModuleType
from typing import NamedTuple

_IS_A_SCRIPT = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
_ONLY_BIND_NAMES = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class TopLevel(NamedTuple):
    acts: str  # the statements that may do more than bind a name
    imports: dict[str, list[str]]  # what it imports at once, and what it has defined by then


def top_level_of(module: ModuleType) -> TopLevel:
    if str(vars(module).get("__file__")).endswith(".py"):
        with suppress(OSError):  # as for an empty file
            body = _without_comments(ast.parse(inspect.getsource(module))).body
            return TopLevel(_statements_that_act(body), _imports_in(body, module.__package__))
    return TopLevel("", {})


def _imports_in(body: list[ast.stmt], package: str | None) -> dict[str, list[str]]:
    """With each name after `from ... import`, as it may be a module too."""
    imports: dict[str, list[str]] = {}
    defined: set[str] = set()
    for statement in body:
        pending: list[ast.AST] = [statement]
        for node in pending:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                for name in _modules_named_by(node, package):
                    imports.setdefault(name, sorted(defined))
            elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                pending += ast.iter_child_nodes(node)
        if not isinstance(statement, (ast.Import, ast.ImportFrom)):
            defined |= _bound_by(statement)
    return imports


def _modules_named_by(statement: ast.Import | ast.ImportFrom, package: str | None) -> list[str]:
    names = [alias.name for alias in statement.names]
    if isinstance(statement, ast.Import):
        return names
    with suppress(ImportError, ValueError):  # a relative import in a `try`, outside any package
        module = resolve_name("." * statement.level + (statement.module or ""), package)
        return [module, *(f"{module}.{name}" for name in names)]
    return []


def _statements_that_act(body: list[ast.stmt]) -> str:
    """With the definitions that they name. They may do another thing when a task runs them than they did here."""
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in body:
        for name in _bound_by(statement):
            definitions.setdefault(name, []).append(statement)
    acting = list(filter(_may_act, body))
    for statement in acting:
        names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        acting += [definition for name in names for definition in definitions.pop(name, ())]
    kept = set(acting)
    return "\n".join(ast.dump(statement) for statement in body if statement in kept)


def _without_comments(tree: ast.Module) -> ast.Module:
    """Docstrings and a function's hints count as those."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _may_act(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and not statement.orelse and ast.dump(statement.test) == _IS_A_SCRIPT:
        return False
    if not isinstance(statement, _ONLY_BIND_NAMES):
        return True
    if any(getattr(statement, part, None) for part in ("decorator_list", "bases", "keywords")):
        return True
    if isinstance(statement, ast.ClassDef):
        return any(map(_may_act, statement.body))
    run_now: ast.AST = statement.args if isinstance(statement, ast.FunctionDef) else statement
    if isinstance(statement, ast.AnnAssign):
        run_now = statement.value or statement.target
    return any(
        isinstance(node, (ast.Call, ast.Subscript, ast.Compare)) or _sets_an_attribute(node)
        for node in ast.walk(run_now)
    )


def _sets_an_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}
    aliases = {node.asname or node.name for node in ast.walk(statement) if isinstance(node, ast.alias)}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return aliases | {node.id for node in names if isinstance(node.ctx, ast.Store)}
