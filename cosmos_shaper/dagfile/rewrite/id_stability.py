"""Whether an id that is worked out before a round is the one that the round will give."""

import ast
from collections.abc import Iterator, Sequence

from cosmos_shaper.dagfile.rewrite.id_source import source_of
from cosmos_shaper.dagfile.rewrite.inlining import (
    arguments_of,
    substituted,
)
from cosmos_shaper.dagfile.rewrite.rounds import (
    Functions,
)
from cosmos_shaper.dagfile.verify.sources import called, nodes_in

_PURE_CALLS = frozenset(
    {
        *("str", "format", "get", "join", "lower", "upper", "replace", "strip", "removesuffix", "removeprefix"),
        *("split", "rsplit", "partition", "rpartition", "title", "capitalize", "zfill", "lstrip", "rstrip"),
        *("Path", "basename", "splitext", "startswith", "endswith", "isinstance", "len", "getenv"),
        *("int", "sub", "casefold", "copy", "deepcopy", "dict", "Template", "substitute", "safe_substitute"),
        *("with_suffix", "with_name", "relative_to", "as_posix", "format_map", "filter", "min", "max", "decode"),
        *("strftime", "isoformat", "SimpleNamespace", "sorted", "slugify", "dag_id", "get_dag_id"),
    }
)
_MAY_BE_SET = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)  # or be the key of what is


def is_repeatable(found: ast.expr, module: ast.Module) -> bool:
    records = {part.name for part in module.body if isinstance(part, ast.ClassDef) and _is_a_record(part)}
    return all(_is_pure(node) or _makes_one_of(records, node) for node in ast.walk(found))


def is_changed(parts: set[str], body: Sequence[ast.stmt], position: int, functions: Functions) -> bool:
    """Whether the round changes a part of the id that it takes at this position."""
    is_set = any(_changes(node, parts) for node in _with_called_code(body[:position], functions))
    return is_set or any(_fills(node, parts) for node in nodes_in(body))


def _is_a_record(definition: ast.ClassDef) -> bool:
    """A dataclass or the like, that has no constructor of its own."""
    heads = " ".join(map(source_of, [*definition.decorator_list, *definition.bases]))
    methods = (part for part in definition.body if isinstance(part, ast.FunctionDef))
    is_plain = not any(method.name.startswith("__") for method in methods)
    return is_plain and any(kind in heads for kind in ("dataclass", "NamedTuple", "BaseModel"))


def _makes_one_of(records: set[str], node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="model_validate" | "parse_obj")):
            return name in records
    return called(node) in records


def _is_pure(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return not isinstance(node, ast.NamedExpr | ast.comprehension)
    return called(node) in _PURE_CALLS and not source_of(node.func).endswith("Variable.get")  # which is a query


def parts_of(found: ast.expr) -> set[str]:
    return {source_of(part) for part in ast.walk(found) if isinstance(part, _MAY_BE_SET)}


def _with_called_code(body: Sequence[ast.stmt], functions: Functions) -> Iterator[ast.AST]:
    """Its nodes, and those of the file's functions that it calls, in terms of their arguments."""
    for node in nodes_in(body):
        yield node
        if isinstance(node, ast.Call) and (function := functions.get(called(node))):
            yield from ast.walk(substituted(function, arguments_of(function, node)))


def _changes(node: ast.AST, parts: set[str]) -> bool:
    """Whether it sets a part of the id. Today's items may hide that, as when every name is in lower case already."""
    match node:
        case ast.Attribute(ctx=ast.Store()):
            return source_of(node) in parts
        case (
            ast.Subscript(value=owner, slice=key, ctx=ast.Store())
            | ast.Call(func=ast.Attribute(value=owner, attr="setdefault"), args=[key, *_])
        ):
            return source_of(owner) in parts and (not isinstance(key, ast.Constant) or source_of(key) in parts)
        case ast.Call(func=ast.Attribute(value=owner, attr="update"), args=[], keywords=keywords):
            return source_of(owner) in parts and any(not one.arg or repr(one.arg) in parts for one in keywords)
        case (
            ast.Call(func=ast.Attribute(value=owner, attr="update"))
            | ast.Call(func=ast.Name("setattr"), args=[owner, *_])
        ):
            return source_of(owner) in parts
    return False


def _fills(node: ast.AST, parts: set[str]) -> bool:
    """Whether it changes a list or set that the id reads, in this round or the next."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr="append" | "extend" | "insert" | "add" | "remove")):
            return source_of(owner) in parts
    return False
