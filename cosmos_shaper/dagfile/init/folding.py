"""Simplifying an expression in which variables were replaced by their values."""

import ast
from contextlib import suppress

from cosmos_shaper.dagfile.init.source import expression


def folded(node: ast.expr) -> ast.expr:
    """Its parts must be folded already."""
    if isinstance(node, ast.IfExp) and is_literal(node.test):
        return node.body if ast.literal_eval(node.test) else node.orelse
    if isinstance(node, ast.BoolOp) and is_literal(node.values[0]):
        first, *rest = node.values
        if bool(ast.literal_eval(first)) == isinstance(node.op, ast.Or):
            return first
        return folded(ast.BoolOp(node.op, rest)) if len(rest) > 1 else rest[0]
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return (items_of(node.value) or {}).get(node.slice.value) or _evaluated(node)
    if isinstance(node, ast.Dict):
        return _flat(node)
    if isinstance(node, ast.Call):
        return _folded_call(node)
    if isinstance(node, ast.JoinedStr):
        return _folded_text(node)
    return _evaluated(node) if isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp) else node


def is_literal(node: ast.expr) -> bool:
    with suppress(ValueError, TypeError):
        ast.literal_eval(node)
        return not any(getattr(inner, "value", None) is Ellipsis for inner in ast.walk(node))
    return False


def items_of(node: ast.expr) -> dict[object, ast.expr] | None:
    """Those of a dict display whose keys are all known."""
    if not isinstance(node, ast.Dict):
        return None
    keys = [key.value for key in node.keys if isinstance(key, ast.Constant)]
    return dict(zip(keys, node.values, strict=True)) if len(keys) == len(node.keys) else None


def dict_of(items: dict[object, ast.expr]) -> ast.Dict:
    return ast.Dict([expression(repr(key)) for key in items], list(items.values()))


def _flat(node: ast.Dict) -> ast.Dict:
    flat = ast.Dict([], [])
    for key, value in zip(node.keys, node.values, strict=True):
        spread = value if key is None and isinstance(value, ast.Dict) else ast.Dict([key], [value])
        flat.keys += spread.keys
        flat.values += spread.values
    items = items_of(flat)
    return flat if items is None else dict_of(items)


def _folded_call(node: ast.Call) -> ast.expr:
    keywords = []
    for keyword in node.keywords:
        items = None if keyword.arg else items_of(keyword.value)
        if items is not None and all(str(key).isidentifier() for key in items):
            keywords += [ast.keyword(str(key), value) for key, value in items.items()]
        else:
            keywords.append(keyword)
    if isinstance(node.func, ast.Name) and node.func.id == "dict" and not node.args:
        keys: list[ast.expr | None] = [ast.Constant(keyword.arg) if keyword.arg else None for keyword in keywords]
        return _flat(ast.Dict(keys, [keyword.value for keyword in keywords]))
    if getattr(node.func, "id", None) == "list" and node.args and isinstance(node.args[0], ast.List | ast.Tuple):
        return ast.List(node.args[0].elts)
    return _evaluated(ast.Call(node.func, node.args, keywords))


def _folded_text(node: ast.JoinedStr) -> ast.expr:
    parts = []
    for part in node.values:
        text = _evaluated(ast.JoinedStr([part]))
        parts.append(text if isinstance(text, ast.Constant) else part)
    return _evaluated(ast.JoinedStr(parts))


def _evaluated(node: ast.expr) -> ast.expr:
    """Only what names nothing, such as `"gold".upper()`. The file has run it already."""
    if not any(isinstance(inner, ast.Name) or getattr(inner, "value", None) is Ellipsis for inner in ast.walk(node)):
        with suppress(Exception):  # it may stand in a branch that never ran
            value = expression(repr(eval(ast.unparse(node), {"__builtins__": {}})))
            return value if is_literal(value) else node
    return node
