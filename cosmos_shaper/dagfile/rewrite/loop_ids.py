"""Reading a DAG's id from the source of its loop. Whether a worker may skip rounds is shown by running."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

_MAKERS = frozenset({"DAG", "DbtDag", "dag"})
_PURE_CALLS = frozenset(
    {
        *("str", "format", "get", "join", "lower", "upper", "replace", "strip", "removesuffix", "removeprefix"),
        *("split", "rsplit", "partition", "rpartition", "title", "capitalize", "zfill", "lstrip", "rstrip"),
        *("Path", "basename", "splitext", "startswith", "endswith", "isinstance", "len"),
    }
)
_Functions = Mapping[str, ast.FunctionDef]
_Node = TypeVar("_Node", bound=ast.AST)


class Unproven(Exception):
    """Says what stands in the way."""


def makes_dags(loop: ast.For, module: ast.Module) -> bool:
    return bool(_makers(loop.body, _functions(module)))


def dag_id_of(loop: ast.For, module: ast.Module) -> ast.expr:
    """The id, in terms of the loop's targets and of names that the loop leaves alone. None if it skips the item."""
    functions = _functions(module)
    found = _from_the_item(_dag_id(loop.body, functions), loop)
    parts = list(ast.walk(found))
    has_look_up = any(isinstance(part, ast.Subscript | ast.Attribute) for part in parts)
    may_raise = has_look_up or any(isinstance(part, ast.BinOp | ast.Call) for part in parts)
    if may_raise and _may_skip(loop.body, functions):
        with suppress(Unproven):
            return _from_the_item(_dag_id(loop.body, functions, or_none=True), loop)
        if has_look_up:
            raise Unproven("an item that it skips may have no id")
    return found


def _from_the_item(found: ast.expr, loop: ast.For) -> ast.expr:
    targets, own = _stored([loop.target]), _stored(loop.body)
    if _loaded([found]) & own or not _loaded([found]) & targets or own & targets:
        raise Unproven("the DAG's id does not follow from the loop's item alone")
    if not all(map(_is_pure, ast.walk(found))):
        raise Unproven("the DAG's id comes from a call that may not be repeatable")
    return found


def _functions(module: ast.Module) -> _Functions:
    return {part.name: part for part in module.body if isinstance(part, ast.FunctionDef)}


def _makers(body: Sequence[ast.AST], functions: _Functions, depth: int = 0) -> list[ast.Call]:
    """The calls that make a DAG, themselves or through a function of this file."""
    return [
        node
        for node in _walk(body)
        if isinstance(node, ast.Call)
        and (
            _called(node) in _MAKERS
            or (depth < 3 and _called(node) in functions and _makers([functions[_called(node)]], functions, depth + 1))
        )
    ]


def _dag_id(body: Sequence[ast.stmt], functions: _Functions, *, or_none: bool = False) -> ast.expr:
    """With `or_none`, it first tests what the body tests before it makes the DAG."""
    makers = _makers(body, functions)
    if not makers:
        raise Unproven("its DAGs are made by a class or in another file")
    if len(makers) > 1:
        raise Unproven("a round makes more than one DAG")
    (call,) = makers
    position = next(index for index, statement in enumerate(body) if call in ast.walk(statement))
    repeats = (ast.For, ast.While, ast.comprehension, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)
    if any(isinstance(node, repeats) and call in ast.walk(node) for node in ast.walk(body[position])):
        raise Unproven("it makes its DAGs in an inner loop")
    statement = body[position]
    found: ast.expr
    if isinstance(statement, ast.If) and _makers(statement.body, functions):
        found = _dag_id(statement.body, functions, or_none=or_none)
        found = ast.IfExp(statement.test, found, ast.Constant(None)) if or_none else found
    elif or_none and _is_guarded([statement], functions):
        raise Unproven
    elif _called(call) in _MAKERS:
        found = _written_id(call)
    else:
        found = _through(functions[_called(call)], call, functions, or_none=or_none)
    for earlier in reversed(body[:position]):
        if assignment := _assignment(earlier):
            others = [other for other in body[: position + 1] if not _assignment(other)]
            found = substituted(found, {} if assignment[0] in _stored(others) else dict([assignment]))
        elif or_none and _leaves(earlier):
            if not (isinstance(earlier, ast.If) and not earlier.orelse and _is_a_jump(earlier.body[-1])):
                raise Unproven
            found = ast.IfExp(earlier.test, ast.Constant(None), found)
    parts = {ast.unparse(part) for part in ast.walk(found) if isinstance(part, ast.expr)}
    if any(_changes(node, parts) for node in _with_called_code(body[:position], functions)):
        raise Unproven("it changes the item before it takes the DAG's id from it")
    return found


def _written_id(call: ast.Call) -> ast.expr:
    found = next(iter([*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "dag_id")]), None)
    if found is None and _called(call) != "dag":  # which may take the id from its function's name
        found = _from_spread(call, "dag_id")
    if found is None or isinstance(found, ast.Starred):
        raise Unproven("no dag_id is written in it")
    return found


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            return name, value
    return None


def _with_called_code(body: Sequence[ast.stmt], functions: _Functions) -> Iterator[ast.AST]:
    """Its nodes, and those of the file's functions that it calls, in terms of their arguments."""
    for node in _walk(body):
        yield node
        if isinstance(node, ast.Call) and (function := functions.get(_called(node))):
            yield from ast.walk(substituted(function, _arguments(function, node)))


def _arguments(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr]:
    parameters = [part.arg for part in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return dict(zip(parameters, call.args, strict=False)) | keywords


def _from_spread(call: ast.Call, key: str) -> ast.expr | None:
    """What `**config` gives for an argument that the call must have."""
    spread = [keyword.value for keyword in call.keywords if keyword.arg is None]
    return ast.Subscript(spread[0], ast.Constant(key), ast.Load()) if len(spread) == 1 else None


def _changes(node: ast.AST, parts: set[str]) -> bool:
    """Whether it sets a part of the id. Today's items may hide that, as when every name is in lower case already."""
    match node:
        case ast.Attribute(ctx=ast.Store()):
            return ast.unparse(node) in parts
        case (
            ast.Subscript(value=owner, slice=key, ctx=ast.Store())
            | ast.Call(func=ast.Attribute(value=owner, attr="setdefault"), args=[key, *_])
        ):
            return ast.unparse(owner) in parts and (not isinstance(key, ast.Constant) or ast.unparse(key) in parts)
        case ast.Call(func=ast.Attribute(value=owner, attr="update")):
            return ast.unparse(owner) in parts
    return False


def _through(function: ast.FunctionDef, call: ast.Call, functions: _Functions, *, or_none: bool) -> ast.expr:
    if function.decorator_list or any(isinstance(part, ast.Starred) for part in call.args):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    given = _arguments(function, call)
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    given = given if is_spread else _constant_defaults(function.args) | given
    found = _dag_id(function.body, _without(function, functions), or_none=or_none)
    defaulted = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)} - given.keys()
    if _loaded([found]) & (_stored(function.body) | defaulted):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    return substituted(found, given)


def _constant_defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args][::-1]
    pairs = [
        *zip(positional, arguments.defaults[::-1], strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if isinstance(default, ast.Constant)}


def _may_skip(body: Sequence[ast.stmt], functions: _Functions) -> bool:
    is_left_early = any(_leaves(statement) for statement in body if not isinstance(statement, ast.Return))
    if is_left_early or _is_guarded(body, functions):
        return True
    factories = (functions[name] for name in map(_called, _makers(body, functions)) if name in functions)
    return any(_may_skip(factory.body, _without(factory, functions)) for factory in factories)


def _without(function: ast.FunctionDef, functions: _Functions) -> _Functions:
    return {name: other for name, other in functions.items() if other is not function}


def _is_guarded(body: Sequence[ast.stmt], functions: _Functions) -> bool:
    return any(_makers([node], functions) for node in _walk(body) if _is_a_guard(node))


def _leaves(statement: ast.AST) -> bool:
    """Whether the round or the function may end in it."""
    if isinstance(statement, ast.FunctionDef):
        return False
    if isinstance(statement, ast.For | ast.While):
        return any(isinstance(node, ast.Return) for node in ast.walk(statement))
    return _is_a_jump(statement) or any(map(_leaves, ast.iter_child_nodes(statement)))


def _is_a_jump(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Continue | ast.Return)


def _is_a_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any("suppress(" in ast.unparse(item) for item in node.items)
    return isinstance(node, ast.If | ast.Try | ast.IfExp)


def substituted(code: _Node, values: Mapping[str, ast.expr]) -> _Node:
    class Substituting(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    result: _Node = Substituting().visit(copy.deepcopy(code))
    return result


def _is_pure(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return not isinstance(node, ast.NamedExpr | ast.comprehension)
    return _called(node) in _PURE_CALLS and not ast.unparse(node.func).endswith("Variable.get")  # which is a query


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _walk(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    return (part for node in nodes for part in ast.walk(node))


def _names(nodes: Sequence[ast.AST]) -> list[ast.Name]:
    return [node for node in _walk(nodes) if isinstance(node, ast.Name)]


def _loaded(nodes: Sequence[ast.AST]) -> set[str]:
    return {part.id for part in _names(nodes) if isinstance(part.ctx, ast.Load)}


def _stored(nodes: Sequence[ast.AST]) -> set[str]:
    """An inner function's names are its own, unless the DAG is made in there."""
    stored, pending = set(), list(nodes)
    for node in pending:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            stored.add(node.id)
        elif isinstance(node, ast.arg):
            stored.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            stored.add(node.name)
        if isinstance(node, ast.comprehension):  # and so are a comprehension's
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.FunctionDef | ast.Lambda) or _makers(_statements(node), {}):
            pending += ast.iter_child_nodes(node)
    return stored


def _statements(function: ast.FunctionDef | ast.Lambda) -> Sequence[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else function.body
