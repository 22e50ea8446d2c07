"""Making the user's source report each statement that may tell a library something."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

HOOK = "__cosmos_shaper_told__"
_REGISTERS = re.compile(r"regist|listen|compiles|connect|subscribe|receiver")


def make_telling(tree: ast.Module) -> bool:
    """Changes the tree, and says if it did.

    The statements begin with an imported name: a call whose result is dropped, an assignment to an attribute or a key,
    and a decorator that registers. Whether that name is a library's shows only when they run.
    """
    statements = list(_statements(tree))
    telling = _Telling(dict(pair for statement in statements for pair in _imported(statement)))
    for statement in statements:
        telling.change(statement)
    return telling.has_changed


def _statements(block: Any) -> Iterator[Any]:
    for part in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(block, part, ()):
            yield statement
            yield from _statements(statement)


def _imported(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Each variable that it sets, with the dotted name for which that stands."""
    if isinstance(statement, ast.ImportFrom):
        source = "." * statement.level + (statement.module or "")
        yield from ((alias.asname or alias.name, f"{source}.{alias.name}") for alias in statement.names)
    elif isinstance(statement, ast.Import):
        for alias in statement.names:
            package = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (package, package)


def _path_of(node: ast.expr) -> list[str]:
    """The variable and the attributes after it, through calls and keys."""
    if isinstance(node, ast.Attribute):
        return [*_path_of(node.value), node.attr]
    if isinstance(node, (ast.Call, ast.Subscript)):
        return _path_of(node.func if isinstance(node, ast.Call) else node.value)
    return [getattr(node, "id", "")]


def _dropped_calls(node: ast.expr) -> Iterator[ast.Call]:
    """Of an expression that stands as a statement."""
    if isinstance(node, ast.Call):
        yield node
    elif isinstance(node, (ast.BoolOp, ast.IfExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.Tuple)):
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr) and part is not getattr(node, "test", None):
                yield from _dropped_calls(part)


def _targets(statement: ast.stmt) -> Iterator[Any]:
    targets = list(getattr(statement, "targets", None) or [getattr(statement, "target", None)])
    for target in targets:
        targets += getattr(target, "elts", ())
        if isinstance(target, (ast.Attribute, ast.Subscript)) or isinstance(statement, ast.AugAssign):
            yield target


class _Telling:
    def __init__(self, origins: dict[str, str]) -> None:
        self._origins, self.has_changed = origins, False

    def _is_imported(self, path: list[str]) -> bool:
        return path[0] in self._origins or (bool(path[0]) and "*" in self._origins)

    def change(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Expr):
            for call in _dropped_calls(statement.value):
                is_setattr = _path_of(call.func) == ["setattr"] and call.args
                self._report_steps(call, [*_path_of(call.args[0]), "setattr"] if is_setattr else _path_of(call))
        elif isinstance(statement, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete)):
            how = ast.Constant(type(getattr(statement, "op", None)).__name__)
            for target in _targets(statement):
                if self._is_imported(path := _path_of(target)):
                    self._report_steps(target, path)
                    if isinstance(statement, ast.Delete):
                        target.value = self._hook("deleting", path, target, [target.value])
                    elif statement.value:
                        statement.value = self._hook("setting", path, target, [how, statement.value])
        elif isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            for index, decorator in enumerate(statement.decorator_list):
                if self._is_imported(path := _path_of(decorator)) and _REGISTERS.search(path[-1]):
                    self._report_steps(decorator, path)
                    statement.decorator_list[index] = self._hook("decorator", path, decorator, [decorator])

    def _report_steps(self, node: ast.expr, path: list[str]) -> None:
        """Each call and key on the way. `f(x)` becomes `hook(f, x)()`, so that the user's frame still calls `f`."""
        while self._is_imported(path) and isinstance(node, (ast.Call, ast.Attribute, ast.Subscript)):
            inner = node.func if isinstance(node, ast.Call) else node.value
            if isinstance(node, ast.Call):
                node.func = self._hook("call", path, node, [node.func, *node.args], *node.keywords)
                node.args, node.keywords = [], []
            elif isinstance(node, ast.Subscript) and ast.Slice not in map(type, ast.walk(node.slice)):
                holder, field = (node, "slice") if isinstance(node.slice, ast.expr) else (node.slice, "value")  # 3.8
                key = self._hook("setting", path, node, [ast.Constant("key"), getattr(holder, field)])
                setattr(holder, field, key)
            node = inner

    def _hook(self, kind: str, path: list[str], at: ast.AST, given: list[ast.expr], *named: ast.keyword) -> ast.Call:
        self.has_changed = True
        hook = ast.Attribute(ast.Name(HOOK, ast.Load()), kind, ast.Load())
        names: Any = (self._origins.get(path[0], "."), *path[1:])
        place = [ast.Constant(names), ast.Name(path[0], ast.Load())]
        call = ast.copy_location(ast.Call(hook, [*place, *given], list(named)), at)
        return ast.fix_missing_locations(call)
