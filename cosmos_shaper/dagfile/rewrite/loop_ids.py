"""Reading a DAG's id from the source of its loop. Whether a worker may skip rounds is shown by running."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import TypeVar

from cosmos_shaper.dagfile.rewrite.id_source import source_of
from cosmos_shaper.dagfile.rewrite.rounds import (
    MAKERS,
    Functions,
    all_but,
    functions_of,
    loaded_in,
    makers_in,
    stored_in,
    with_factory_as_maker,
)
from cosmos_shaper.dagfile.verify.sources import called, nodes_in

_PURE_CALLS = frozenset(
    {
        *("str", "format", "get", "join", "lower", "upper", "replace", "strip", "removesuffix", "removeprefix"),
        *("split", "rsplit", "partition", "rpartition", "title", "capitalize", "zfill", "lstrip", "rstrip"),
        *("Path", "basename", "splitext", "startswith", "endswith", "isinstance", "len", "getenv"),
        *("int", "sub", "casefold", "copy", "deepcopy", "dict", "Template", "substitute", "safe_substitute"),
        *("with_suffix", "with_name", "relative_to", "as_posix", "format_map", "filter", "min", "max", "decode"),
        *("strftime", "isoformat", "SimpleNamespace", "sorted", "dag_id", "get_dag_id"),
    }
)
_HOMES_OF_MAKERS = ("airflow", "cosmos", "cosmos_shaper")
_MOST_NODES_OF_AN_ID = 400
_ENDLESS = ("count", "cycle")  # of itertools
_MAY_BE_SET = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)  # or be the key of what is
_MAY_BE_UNPACKED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Tuple)
_Node = TypeVar("_Node", bound=ast.AST)


class Unproven(Exception):
    """Says what stands in the way."""


def dag_id_of(loop: ast.For, module: ast.Module, *, may_guess: bool) -> ast.expr:
    """The id, in terms of the loop's targets and of names that the loop leaves alone. It may raise for an odd item.

    With `may_guess`, the id may be wrong: another file's factory is taken to keep the id that it is given.
    """
    functions = functions_of(module)
    if _is_endless(loop.iter):
        raise Unproven("it ends only by a `break`, which a worker would skip")
    if may_guess and not makers_in(loop.body, functions):
        loop = with_factory_as_maker(loop)
    found = _from_the_item(_dag_id(loop.body, functions), loop, module)
    if not may_guess:
        _refuse_another_id(module)
    return found


def _refuse_another_id(module: ast.Module) -> None:
    """With other settings, the DAG may not keep the id that the loop gives it."""
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute) and node.attr == "dag_id" and isinstance(node.ctx, ast.Store):
            if source_of(node.value) != "self":
                raise Unproven("the file sets a dag_id later")
        elif own := MAKERS & _own_names(node):
            raise Unproven(f"{min(own)} is your own, and may give another id")


def _own_names(node: ast.AST) -> set[str]:
    """Those that it defines, or imports from elsewhere than Airflow or Cosmos."""
    if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] not in _HOMES_OF_MAKERS:
        return {alias.asname or alias.name for alias in node.names}
    return {node.name} if isinstance(node, ast.ClassDef) else set()


def _is_endless(items: ast.expr) -> bool:
    if isinstance(items, ast.Call) and called(items) in ("zip", "enumerate"):
        return all(map(_is_endless, items.args if called(items) == "zip" else items.args[:1]))
    return called(items) in _ENDLESS


def _from_the_item(found: ast.expr, loop: ast.For, module: ast.Module) -> ast.expr:
    targets = stored_in([loop.target])
    if loaded_in([found]) & _set_in(loop.body, given=targets) or not loaded_in([found]) & targets:
        raise Unproven("the DAG's id does not follow from the loop's item alone")
    records = {part.name for part in module.body if isinstance(part, ast.ClassDef) and _is_a_record(part)}
    if not all(_is_pure(node) or _makes_one_of(records, node) for node in ast.walk(found)):
        raise Unproven("the DAG's id comes from a call that may not be repeatable")
    return found


def _set_in(body: Sequence[ast.stmt], *, given: Set[str]) -> set[str]:
    """Not the `given` names that it only assigns to, as the id has their new values in terms of the first."""
    return stored_in(body) - (given - stored_in([statement for statement in body if not _assigned(statement)]))


def _dag_id(body: Sequence[ast.stmt], functions: Functions) -> ast.expr:
    makers = makers_in(body, functions)
    if not makers:
        raise Unproven("its DAGs are made by a class or in another file")
    if len(makers) > 1:
        raise Unproven("a round makes more than one DAG, or makes it in more than one place")
    (call,) = makers
    position = next(index for index, statement in enumerate(body) if call in ast.walk(statement))
    repeats = (ast.For, ast.While, ast.comprehension, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)
    if any(isinstance(node, repeats) and call in ast.walk(node) for node in ast.walk(body[position])):
        raise Unproven("it makes its DAGs in an inner loop")
    statement = body[position]
    found: ast.expr
    if block := _block_with(call, statement):
        found = _dag_id(block, functions)
    elif called(call) in MAKERS:
        found = _written_id(call)
    else:
        found = _through(functions[called(call)], call, functions)
    found = _with_helpers_inlined(found, functions)
    parts = _parts_of(found)
    stored_otherwise = stored_in([other for other in body[: position + 1] if not _assigned(other)])
    for earlier in reversed(body[:position]):
        if assigned := _assigned(earlier):
            values = {name: value for name, value in assigned.items() if name not in stored_otherwise}
            found = _short(_with_helpers_inlined(substituted(found, values), functions))
        parts |= _parts_of(found)
    is_changed = any(_changes(node, parts) for node in _with_called_code(body[:position], functions))
    if is_changed or any(_fills(node, parts) for node in nodes_in(body)):
        raise Unproven("it changes the item before it takes the DAG's id from it")
    return found


def _block_with(call: ast.Call, statement: ast.stmt) -> list[ast.stmt] | None:
    if not isinstance(statement, ast.If | ast.Try | ast.With):
        return None
    blocks = (statement.body, getattr(statement, "orelse", []))
    return next((block for block in blocks if call in nodes_in(block)), None)


def _written_id(call: ast.Call) -> ast.expr:
    found = next(iter([*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "dag_id")]), None)
    if found is None and called(call) != "dag":  # which may take the id from its function's name
        found = _from_spread(call, "dag_id")
    if found is None or isinstance(found, ast.Starred):
        raise Unproven("no dag_id is written in it")
    return found


def _assigned(statement: ast.stmt) -> dict[str, ast.expr]:
    match statement:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            return {name: value}
        case ast.AugAssign(target=ast.Name(id=name), op=operator, value=value):
            return {name: ast.BinOp(ast.Name(name, ast.Load()), operator, value)}
        case ast.Assign(targets=[ast.Tuple() as target], value=value) if isinstance(value, _MAY_BE_UNPACKED):
            with suppress(Unproven):
                return dict(unpacked(target, value))
        case ast.If(test=test, body=body, orelse=orelse):
            with suppress(Unproven):
                sides = _assigned_by_all(body), _assigned_by_all(orelse)
                kept = {name: ast.Name(name, ast.Load()) for side in sides for name in side}
                return {name: ast.IfExp(test, *(side.get(name, kept[name]) for side in sides)) for name in kept}
    return {}


def _assigned_by_all(statements: Sequence[ast.stmt]) -> dict[str, ast.expr]:
    values: dict[str, ast.expr] = {}
    for statement in statements:
        if isinstance(statement, ast.Expr) and not stored_in([statement]):
            continue  # a call that changes a part of the id is looked for apart
        if not (assigned := _assigned(statement)):
            raise Unproven
        values |= {name: _short(substituted(value, values)) for name, value in assigned.items()}
    return values


def _short(expression: ast.expr) -> ast.expr:
    """Each line that uses a name twice doubles it."""
    if len(list(ast.walk(expression))) > _MOST_NODES_OF_AN_ID:
        raise Unproven("the DAG's id takes too many steps to write on one line")
    return expression


def unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple | ast.List):
        members = value.elts if isinstance(value, ast.Tuple) else []
        is_spelled_out = len(members) == len(target.elts) and ast.Starred not in map(type, members)
        for index, element in enumerate(target.elts):
            member = members[index] if is_spelled_out else ast.Subscript(value, ast.Constant(index), ast.Load())
            yield from unpacked(element, member)
    else:
        raise Unproven("its items are not unpacked into plain names")


def _with_helpers_inlined(found: ast.expr, functions: Functions) -> ast.expr:
    """A call of one of the file's functions that only works out an expression of its arguments."""

    class Inlining(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.generic_visit(node)
            function = functions.get(getattr(node.func, "id", ""))
            if function and not function.decorator_list and (value := _result_of(function)):
                given = _constant_defaults(function.args) | _arguments(function, node)
                is_spread = ast.Starred in map(type, node.args) or not all(keyword.arg for keyword in node.keywords)
                if stored_in([function.args]) == given.keys() and not is_spread:
                    return substituted(value, given)
            return node

    inlined: ast.expr = Inlining().visit(copy.deepcopy(found))
    return inlined


def _result_of(function: ast.FunctionDef) -> ast.expr | None:
    """In terms of its arguments, if it only assigns to names, chooses and returns."""
    body = function.body[bool(ast.get_docstring(function)) :]
    if not any(isinstance(node, ast.Expr) for node in nodes_in(body)):
        with suppress(Unproven):
            return _returned_by(body)
    return None


def _returned_by(statements: Sequence[ast.stmt]) -> ast.expr:
    for position, statement in enumerate(statements):
        if isinstance(statement, ast.Return) and statement.value:
            value = statement.value
        elif isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return):
            otherwise = [*statement.orelse, *statements[position + 1 :]]
            value = ast.IfExp(statement.test, _returned_by(statement.body), _returned_by(otherwise))
        else:
            continue
        return _short(substituted(value, _assigned_by_all(statements[:position])))
    raise Unproven


def _parts_of(found: ast.expr) -> set[str]:
    return {source_of(part) for part in ast.walk(found) if isinstance(part, _MAY_BE_SET)}


def _with_called_code(body: Sequence[ast.stmt], functions: Functions) -> Iterator[ast.AST]:
    """Its nodes, and those of the file's functions that it calls, in terms of their arguments."""
    for node in nodes_in(body):
        yield node
        if isinstance(node, ast.Call) and (function := functions.get(called(node))):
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


def _through(function: ast.FunctionDef, call: ast.Call, functions: Functions) -> ast.expr:
    if function.decorator_list or any(isinstance(part, ast.Starred) for part in call.args):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    given = _arguments(function, call)
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    given = given if is_spread else _constant_defaults(function.args) | given
    for name in _without_defaults(function.args) - given.keys():
        if from_spread := _from_spread(call, name):
            given[name] = from_spread
    found = _dag_id(function.body, all_but(function, functions))
    defaulted = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)} - given.keys()
    if loaded_in([found]) & (_set_in(function.body, given=given.keys()) | defaulted):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    return substituted(found, given)


def _without_defaults(arguments: ast.arguments) -> set[str]:
    positional = arguments.args[: max(len(arguments.args) - len(arguments.defaults), 0)]
    named = (part for part, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    return {part.arg for part in (*positional, *named)}


def _constant_defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args][::-1]
    pairs = [
        *zip(positional, arguments.defaults[::-1], strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if isinstance(default, ast.Constant)}


def substituted(code: _Node, values: Mapping[str, ast.expr]) -> _Node:
    class Substituting(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return copy.deepcopy(values.get(node.id, node))  # a later step changes each place by itself

    result: _Node = Substituting().visit(copy.deepcopy(code))
    return result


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
