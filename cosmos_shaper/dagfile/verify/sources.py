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


def is_same_code(before: Sequence[ast.Module], after: Sequence[ast.Module]) -> bool:
    return list(map(outline, before)) == list(map(outline, after))


def outline(tree: ast.AST) -> list[object]:
    """Unlike `ast.dump`, this has no limit on depth."""
    return [(type(node), [_shape_of(field) for _, field in ast.iter_fields(node)]) for node in ast.walk(tree)]


def _shape_of(field: object) -> object:
    if isinstance(field, list):
        return list(map(_shape_of, field))
    return "a node" if isinstance(field, ast.AST) else repr(field)
