"""An expression as source text, laid out as a formatter would."""

import ast
import io
import tokenize

_WIDTH = 100
INDENT = "    "


def one_line(node: ast.expr) -> str:
    text = ast.unparse(node)
    strings = [token for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.type == tokenize.STRING]
    for token in strings if "\n" not in text else ():
        if token.string.count("'") == 2 and '"' not in token.string:
            text = text[: token.start[1]] + token.string.replace("'", '"') + text[token.end[1] :]
    return text


def laid_out(node: ast.expr, indent: str, taken: int = 0) -> str:
    """`taken` is the width of what stands before it on its first line, beyond the indent."""
    text = one_line(node)
    if len(indent) + taken + len(text) < _WIDTH:
        return text
    parts: list[tuple[str, ast.expr]]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
        opening, closing = f"{one_line(node.func)}(", ")"
        parts = [("", given) for given in node.args]
        parts += [(f"{given.arg}=" if given.arg else "**", given.value) for given in node.keywords]
    elif isinstance(node, ast.Dict):
        opening, closing = "{}"
        parts = [
            (f"{one_line(key)}: " if key else "**", value) for key, value in zip(node.keys, node.values, strict=True)
        ]
    elif isinstance(node, ast.List):
        opening, closing = "[]"
        parts = [("", item) for item in node.elts]
    else:
        return text
    inner = indent + INDENT
    lines = [f"{inner}{label}{laid_out(value, inner, len(label))},\n" for label, value in parts]
    return f"{opening}\n{''.join(lines)}{indent}{closing}"
