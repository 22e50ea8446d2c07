"""What a module's source does when it is imported."""

from __future__ import annotations

import ast
import inspect
import sys
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name
from types import ModuleType
from typing import NamedTuple

from cosmos_shaper.dagfile.probe.origins import is_user_module

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IS_A_SCRIPT = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
_ONLY_BIND_NAMES = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Import, ast.ImportFrom, *_FUNCTIONS, ast.ClassDef)


class TopLevel(NamedTuple):
    acts: str  # the statements that may do more than bind a name
    imports: dict[str, list[str]]  # what it imports at once, and what it has defined by then


def top_level_of(module: ModuleType) -> TopLevel:
    return TopLevel(_statements_that_act(module), _imports_in(_body_of(module), module.__package__))


def all_but_functions(module: ModuleType) -> str:
    """Its statements, less the plain functions, which are compared as code, and less its docstring."""
    statements = (one for one in _body_of(module) if _may_act(one) or not isinstance(one, (*_FUNCTIONS, ast.Expr)))
    return "\n".join(map(ast.dump, statements))


def imported_anywhere_in(module: ModuleType) -> list[str]:
    nodes = (node for statement in _body_of(module) for node in ast.walk(statement))
    imports = (node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom)))
    return [name for node in imports for name in _modules_named_by(node, module.__package__)]


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def _body_of(module: ModuleType) -> list[ast.stmt]:
    if str(vars(module).get("__file__")).endswith(".py"):
        with suppress(OSError):  # as for an empty file
            return _without_comments(ast.parse(inspect.getsource(module))).body
    return []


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
            elif not isinstance(node, _FUNCTIONS):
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


def _statements_that_act(start: ModuleType) -> str:
    """With the definitions that they name, in any of the user's modules. A task may run them to another effect."""
    kept = {start: set(filter(_may_act, _body_of(start)))}
    if not kept[start]:
        return ""
    words: set[str] = set()
    size = -1
    while size < (size := len(kept) + sum(map(len, kept.values()))):
        for module, statements in list(kept.items()):
            words.update(word for statement in statements for word in _words_in(statement))
            statements.update(one for one in _body_of(module) if _bound_by(one) & (words | {"*"}))
            imported = (sys.modules.get(name) for name in _imports_in(list(statements), module.__package__))
            for other in imported:
                if type(other) is ModuleType and is_user_module(other):
                    kept.setdefault(other, set())
    in_order = sorted(kept, key=lambda module: (module is not start, module.__name__))
    return "\n".join(ast.dump(one) for module in in_order for one in _body_of(module) if one in kept[module])


def _words_in(statement: ast.stmt) -> set[str]:
    """Its names, and what it may take from another module."""
    nodes = list(ast.walk(statement))
    renamed = {node.name for node in nodes if isinstance(node, ast.alias) and node.asname}
    return renamed | {getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes}


def _without_comments(tree: ast.Module) -> ast.Module:
    """Docstrings and a function's hints count as those."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.ClassDef, *_FUNCTIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, _FUNCTIONS):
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
    run_now: ast.AST = statement.args if isinstance(statement, _FUNCTIONS) else statement
    if isinstance(statement, ast.AnnAssign):
        run_now = statement.value or statement.target
    return any(
        isinstance(node, (ast.Call, ast.Subscript, ast.Compare)) or _sets_an_attribute(node)
        for node in ast.walk(run_now)
    )


def _sets_an_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    aliases = {node.asname or node.name for node in ast.walk(statement) if isinstance(node, ast.alias)}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return aliases | {node.id for node in names if isinstance(node.ctx, ast.Store)}
