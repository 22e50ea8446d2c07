"""The edit that puts a DbtLayers in place of a DAG's groups, and takes out the joins between them."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from cosmos_shaper.dagfile.init.joins import Chain, Layers, chain_in, joins_layers, without_planned_joins
from cosmos_shaper.dagfile.init.layout import laid_out, one_line
from cosmos_shaper.dagfile.init.place import Place
from cosmos_shaper.dagfile.init.replacing import ByHand, Replacement, replaced
from cosmos_shaper.dagfile.init.source import Function, Placed, Source, callee_of, nodes_in, span_of, written_names

_HARMLESS_CALLS = {
    *("append", "extend", "setdefault", "get", "items", "keys", "values"),
    *("ExecutionConfig", "ProfileConfig", "ProjectConfig", "RenderConfig", "getenv", "timedelta"),
    *("loads", "read_text", "safe_load"),
    *("dict", "enumerate", "len", "list", "pairwise", "range", "reversed", "sorted", "tuple", "zip"),
}
_HARMLESS_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Expr, ast.For, ast.If, ast.Pass, ast.Continue)


class GroupsEdit:
    def __init__(
        self,
        source: Source,
        place: Place,
        layers: Layers,
        variable: str,
        names: Mapping[ast.Call, ast.expr],
        parents: Mapping[ast.With, str],
    ) -> None:
        """`names` has, for each call that made groups, the layer's name there. `parents` are the `with TaskGroup`
        statements that hold some of the groups, each with a variable for it."""
        self._source, self._place, self._variable, self._names, self._parents = source, place, variable, names, parents
        scope, start = source.scope_of(place.making[0]), source.range_of(place.region[0])[0]
        self._later = [
            node for node in ast.walk(scope) if isinstance(node, Placed) and source.range_of(node)[0] >= start
        ]
        self._pieces: dict[ast.AST, list[Chain]] = {}
        self.repeating_lines: list[int] = []  # they still join two layers
        for node in self._later:
            if chain := chain_in(node):
                pieces = without_planned_joins(chain, layers)
                if [list(piece.operands) for piece in pieces] != [list(chain.operands)]:
                    self._pieces[node] = pieces
                if any(joins_layers(piece, layers) for piece in pieces):
                    self.repeating_lines.append(node.lineno)
            elif isinstance(node, ast.Assign) and (chain := chain_in(ast.Expr(node.value))):
                self.repeating_lines += [node.lineno] if joins_layers(chain, layers) else []

    def deciding_lines(self) -> list[int]:
        """Of each `if` around a group or a planned join that asks more than where a loop stands."""
        of_the_loops = set(written_names(node for node in self._later if isinstance(node, ast.stmt))) | _HARMLESS_CALLS
        outers = {outer for node in (*self._names, *self._pieces) for outer in self._source.ancestors(node)}
        conditions = (node for node in self._later if isinstance(node, ast.If | ast.IfExp) and node in outers)
        return [node.lineno for node in conditions if _names_in(ast.walk(node.test)) - of_the_loops]

    def replacements(self, call: ast.Call) -> list[Replacement]:
        source, first = self._source, self._place.region[0]
        indent = source.indent_of(first)
        if indent is None:
            raise ByHand(f"line {first.lineno} holds several statements")
        found = [
            Replacement(*source.range_of(making), one_line(ast.Subscript(ast.Name(self._variable), name)))
            for making, name in self._names.items()
        ]
        lines = []
        for parent, variable in self._parents.items():
            item = parent.items[0]
            start, end = (
                source.range_of(item.context_expr)[0],
                source.range_of(item.optional_vars or item.context_expr)[1],
            )
            found.append(Replacement(start, end, variable))
            lines.append(f"{indent}{variable} = {laid_out(self._made_early(parent), indent, len(variable) + 3)}\n")
        lines.append(f"{indent}{self._variable} = {laid_out(call, indent, len(self._variable) + 3)}\n")
        for statement, pieces in self._pieces.items():
            if pieces and isinstance(statement, ast.stmt):
                own_indent = source.indent_of(statement)
                texts = [piece.text(lambda node: self._text(node, found), self._variable) for piece in pieces]
                separator = "; " if own_indent is None else f"\n{own_indent}"
                found.append(Replacement(*source.range_of(statement), separator.join(texts)))
        found += self._deletions(self._unneeded(call))
        start = source.range_of_lines(first.lineno, first.lineno)[0]
        return [*found, Replacement(start, start, "".join(lines))]

    def _text(self, node: ast.expr, replacements: Sequence[Replacement]) -> str:
        return replaced(self._source.text, replacements, *self._source.range_of(node))

    def _made_early(self, parent: ast.With) -> ast.Call:
        call = parent.items[0].context_expr
        assert isinstance(call, ast.Call)
        outers = [
            self._parents[outer]
            for outer in self._source.ancestors(parent)
            if isinstance(outer, ast.With) and outer in self._parents
        ]
        inside = [ast.keyword("parent_group", ast.Name(variable)) for variable in outers[-1:]]
        return ast.Call(call.func, call.args, [*call.keywords, *inside])

    def _deletions(self, unneeded: set[ast.stmt]) -> Iterator[Replacement]:
        source = self._source
        gone = unneeded | {node for node in self._later if isinstance(node, ast.stmt) and self._is_only_joins(node)}
        for statement in gone:
            block = source.block_of(statement)
            leaves_a_hole = statement is block[0] and gone.issuperset(block) and self._place.region[0] not in block
            if leaves_a_hole or source.indent_of(statement) is None:
                yield Replacement(*source.range_of(statement), "pass")
                continue
            before = block[block.index(statement) - 1]
            follows_a_gap = before in gone and statement is not block[0] and statement is not self._place.region[0]
            first_line = span_of(before)[2] + 1 if follows_a_gap else statement.lineno
            if "#" in source.text[slice(*source.range_of_lines(first_line, statement.lineno - 1))]:
                first_line = statement.lineno
            yield Replacement(*source.range_of_lines(first_line, span_of(statement)[2]), "")

    def _is_only_joins(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If | ast.For):
            inner = [*statement.body, *statement.orelse]
            return all(map(self._is_only_joins, inner)) and self._is_harmless(statement)
        return self._pieces.get(statement) == []

    def _unneeded(self, call: ast.Call) -> set[ast.stmt]:
        """The statements that only served to make or join groups, if nothing reads the names that they write."""
        source, region = self._source, self._place.region
        block = source.block_of(region[0])
        candidates = [*region, *(inner for parent in self._parents for inner in parent.body)]
        unneeded = {node for node in candidates if self._is_harmless(node) and self._names.keys() & ast.walk(node)}
        used = _names_in(nodes_in(self._names)).union(written_names(unneeded))
        earlier = takewhile(self._only_names_a_value, reversed(block[: block.index(region[0])]))
        for statement in (*earlier, *filter(self._only_names_a_value, candidates)):  # such as `groups = {}`
            if used.issuperset(written_names([statement])):
                unneeded.add(statement)
        later = set(self._later)
        outermost = [node for node in later if isinstance(node, ast.stmt) and later.isdisjoint(source.ancestors(node))]
        read_anyway = _names_in(ast.walk(call)) | _read_by_functions(source, region[0])
        while True:
            kept = (inner for node in outermost for inner in self._left_of(node, unneeded))
            read = (read_anyway | _names_in(kept)) - set(self._parents.values())
            needed = {statement for statement in unneeded if read.intersection(written_names([statement]))}
            if not needed:
                return unneeded
            unneeded -= needed

    def _only_names_a_value(self, statement: ast.stmt) -> bool:
        is_plain = isinstance(statement, ast.Assign) and all(isinstance(one, ast.Name) for one in statement.targets)
        return is_plain and self._is_harmless(statement)

    def _is_harmless(self, statement: ast.stmt) -> bool:
        for node in self._left_of(statement):
            if isinstance(node, ast.stmt) and not (isinstance(node, _HARMLESS_STATEMENTS) or node in self._parents):
                return False
            if isinstance(node, ast.Call) and callee_of(node) not in _HARMLESS_CALLS:
                return False
            if isinstance(node, ast.RShift | ast.LShift | ast.Yield | ast.YieldFrom) or self._pieces.get(node):
                return False
            if isinstance(node, ast.Attribute) and isinstance(getattr(node, "ctx", None), ast.Store):
                return False
        return True

    def _left_of(self, node: ast.AST, deleted: Collection[ast.AST] = ()) -> Iterator[ast.AST]:
        """The nodes in it that the edit keeps."""
        if node in deleted or (deleted and isinstance(node, ast.stmt) and self._is_only_joins(node)):
            return
        if isinstance(node, ast.Call) and node in self._names:
            yield from nodes_in([self._names[node]])
            return
        yield node
        children: Iterator[ast.AST] = ast.iter_child_nodes(node)
        if node in self._pieces:
            children = (operand for piece in self._pieces[node] for operand in piece.operands if operand)
        elif isinstance(node, ast.With) and node in self._parents:
            children = iter(node.body)
        for child in children:
            yield from self._left_of(child, deleted)


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _read_by_functions(source: Source, statement: ast.stmt) -> set[str]:
    """The names that a task's callable may read long after that statement has run."""
    scope, read = source.scope_of(statement), set()
    for function in ast.walk(scope):
        if isinstance(function, Function) and function is not scope:
            own = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
            stored = (node for node in ast.walk(function) if isinstance(getattr(node, "ctx", None), ast.Store))
            read |= _names_in(ast.walk(function)) - own - _names_in(stored)
    return read
