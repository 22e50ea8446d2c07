"""Variables whose other values may show a change. A load tries only the value that each has here."""

import ast
from collections.abc import Collection, Iterator, Sequence, Set

from cosmos_shaper.dagfile.loaded import Parse
from cosmos_shaper.dagfile.verify.sources import called, nodes_in, outline


def switches_in(before: Sequence[ast.Module], after: Sequence[ast.Module], variables: Collection[str]) -> list[str]:
    """Those of the `variables` that stand in a test, feed a loop or pick from a table."""
    if not variables:
        return []
    nodes = list(nodes_in([*before, *after]))
    in_choices = {word for node in nodes for choice in _choices(node) for word in _words_in(choice)}
    sources = [(_words_in(target), _words_in(value)) for node in nodes for target, value in _values(node)]
    for _ in range(2):  # as in `ENV = os.getenv("ENV")` and `IS_LIVE = ENV in LIVE`
        in_choices |= {word for names, words in sources if names & in_choices for word in words}
    return sorted(name for name in variables if name != "_" and repr(name.upper()) in in_choices)


def read_by_one_file(before: Parse, after: Parse) -> list[str]:
    """Those that are set here. The other file may have today's value written out."""
    unset = {phrase.split()[-1] for phrase in (*before.unset_variables, *after.unset_variables)}
    return sorted(set(before.variables).symmetric_difference(after.variables) - unset)


def read_in_another_way(before: Sequence[ast.Module], after: Sequence[ast.Module], unset: Collection[str]) -> list[str]:
    """Those of the `unset` variables whose statements have changed. Here both get only their default."""
    quoted = {repr(phrase.split()[-1].upper()): phrase for phrase in unset}
    olds, news = (_statements_with(quoted.keys(), trees) for trees in (before, after)) if unset else (set(), set())
    return sorted({quoted[word] for word, _ in olds ^ news})


def _statements_with(words: Set[str], trees: Sequence[ast.Module]) -> set[tuple[str, str]]:
    """The expression around each look-up, with the variable, the argument or the key that takes its value."""
    found = set()
    pending: list[tuple[ast.AST, object, ast.AST]] = [(tree, None, tree) for tree in trees]
    for node, taker, expression in pending:
        match node:
            case ast.Constant(value=str(name)) if repr(name.upper()) in words:
                found.add((repr(name.upper()), repr([taker, outline(expression)])))
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                pending += ((value, key and outline(key), value) for key, value in pairs)
            case ast.Assign(targets=[target, *_], value=value):
                pending.append((value, outline(target), value))
            case ast.keyword(arg=name, value=value) if name not in ("key", "conn_id"):
                pending.append((value, name, value))
            case ast.expr() | ast.keyword():
                pending += ((part, taker, expression) for part in ast.iter_child_nodes(node))
            case _:
                pending += ((part, None, part) for part in ast.iter_child_nodes(node))
    return found


def _choices(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.If(test=choice) | ast.IfExp(test=choice) | ast.Match(subject=choice):
            return [choice]
        case ast.For(iter=items) | ast.comprehension(iter=items):  # with no items here, its body never runs
            return [items]
        case ast.Compare():
            return [node]
        case ast.Subscript(slice=key) if not isinstance(key, ast.Constant):
            return [key]
        case ast.Call(args=[key, *_]) if called(node) == "get" and not isinstance(key, ast.Constant):
            return [key]
    return []


def _values(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """A name, and what it holds or returns."""
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        yield (node.targets[0] if isinstance(node, ast.Assign) else node.target), node.value
    elif isinstance(node, ast.FunctionDef) and isinstance(last := node.body[-1], ast.Return) and last.value:
        yield ast.Name(node.name), last.value


def _words_in(expression: ast.expr) -> set[str]:
    """Its names, and its strings in quotes."""
    parts = list(ast.walk(expression))
    strings = (part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))
    names = (getattr(part, "id", None) or getattr(part, "attr", None) for part in parts)
    return {*filter(None, names), *(repr(text.upper()) for text in strings)}
