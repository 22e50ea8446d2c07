"""A Python file of the user's, with what `init` asks of its syntax tree."""

import ast
import re
from collections.abc import Iterable, Iterator
from importlib.util import decode_source

from cosmos_shaper.dagfile.loaded import Frame, Span
from cosmos_shaper.errors import InputError

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Placed = ast.expr | ast.stmt


class Source:
    def __init__(self, data: bytes, name: str) -> None:
        try:
            self.text = decode_source(data)
            self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(f"{name} cannot be read by this Python: {error}. Use one as new as Airflow's.") from None
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self._parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self._calls = {span_of(node): node for node in self._parents if isinstance(node, ast.Call)}

    def running_call(self, frame: Frame, callees: Iterable[str]) -> ast.Call | None:
        """If only the line is known, it must be that line's only call of one of these names."""
        if frame.call in self._calls:
            return self._calls[frame.call]
        on_line = [call for call in self._calls.values() if frame.line in (call.lineno, call.func.end_lineno)]
        named = [call for call in on_line if callee_of(call) in callees]
        if not named:  # a class, or a function under another name
            named = [call for call in on_line if not set(self.ancestors(call)).intersection(on_line)]
        return named[0] if len(named) == 1 else None

    def ancestors(self, node: ast.AST) -> list[ast.AST]:
        """Outermost first."""
        found = []
        while node in self._parents:
            node = self._parents[node]
            found.append(node)
        return found[::-1]

    def scope_of(self, node: ast.AST) -> Function | ast.Module:
        return next((outer for outer in self.ancestors(node)[::-1] if isinstance(outer, Function)), self.tree)

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self._parents[statement]))
        return next(value for value in fields if isinstance(value, list) and statement in value)

    def range_of(self, node: Placed) -> tuple[int, int]:
        first_line, first_column, last_line, last_column = span_of(node)
        return self._offset(first_line, first_column), self._offset(last_line, last_column)

    def range_of_lines(self, first: int, last: int) -> tuple[int, int]:
        return self._line_starts[first - 1], [*self._line_starts, len(self.text)][last]

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def indent_of(self, statement: ast.stmt) -> str | None:
        """None if it shares a line with another statement."""
        start, end = self.range_of(statement)
        line_start, line_end = self.range_of_lines(statement.lineno, span_of(statement)[2])
        before, after = self.text[line_start:start], self.text[end:line_end].partition("#")[0]
        return None if before.strip() or after.strip() else before

    def _offset(self, line: int, column: int) -> int:
        start, end = self.range_of_lines(line, line)
        return start + len(self.text[start:end].encode()[:column].decode())  # `ast` counts bytes


def span_of(node: Placed) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def has_line(node: ast.AST, lines: Iterable[int]) -> bool:
    return isinstance(node, Placed) and any(node.lineno <= line <= span_of(node)[2] for line in lines)


def callee_of(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def nodes_in(trees: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for tree in trees for node in ast.walk(tree))


def root_name(node: ast.AST) -> str | None:
    """`a` of `a.b[c]`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def written_names(trees: Iterable[ast.AST]) -> list[str]:
    """A name for each time that it is bound, or that its object may be changed."""
    names = []
    for node in nodes_in(trees):
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            names.append(root_name(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            names.append(root_name(node.value.func) if isinstance(node.value.func, ast.Attribute) else None)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
    return list(filter(None, names))


def only_assignment(name: str, trees: Iterable[ast.AST]) -> ast.expr | None:
    """The value of `name = value`, if nothing else writes to that name."""
    trees = list(trees)
    if written_names(trees).count(name) != 1:
        return None
    for node in nodes_in(trees):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                return node.value
    return None


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
