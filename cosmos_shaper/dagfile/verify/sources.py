"""The source of the user's files, for what one run cannot show."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path


def trees_of(files: Sequence[str]) -> list[ast.Module]:
    trees = []
    for file in files:
        with suppress(OSError, SyntaxError, RecursionError):  # it may lie in a zip archive, or need a newer Python
            trees.append(ast.parse(Path(file).read_bytes()))
    return trees


def nodes_in(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    return (part for node in nodes for part in ast.walk(node))


def called(node: ast.AST | None) -> str:
    """The last word of a call's function. It is empty for any other node."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))
