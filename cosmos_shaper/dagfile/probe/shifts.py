"""Numbering a file's `>>` and `<<`, so that each one of a chain can be told from its neighbours."""

from __future__ import annotations

import ast
from typing import Any

HOOK = "__cosmos_shaper_shift__"


def numbered(tree: ast.Module) -> ast.Module:
    """Each `a >> b` becomes `HOOK(number, line, forward, a, b)`. The numbers follow the order of the text."""
    in_strings = {id(node) for outer in ast.walk(tree) if isinstance(outer, ast.JoinedStr) for node in ast.walk(outer)}
    shifts = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.LShift, ast.RShift)) and id(node) not in in_strings
    ]
    shifts.sort(key=lambda node: (node.right.lineno, node.right.col_offset))
    numbers = {id(node): number for number, node in enumerate(shifts)}

    class Hooking(ast.NodeTransformer):
        def visit_BinOp(self, node: ast.BinOp) -> Any:
            line = node.right.lineno
            self.generic_visit(node)
            if id(node) not in numbers:
                return node
            facts = map(ast.Constant, (numbers[id(node)], line, isinstance(node.op, ast.RShift)))
            return ast.copy_location(ast.Call(ast.Name(HOOK, ast.Load()), [*facts, node.left, node.right], []), node)

    hooked: ast.Module = ast.fix_missing_locations(Hooking().visit(tree))
    return hooked
