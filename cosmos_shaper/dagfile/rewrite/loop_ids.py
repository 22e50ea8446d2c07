"""Reading a DAG's id from the source of its loop. Whether a worker may skip rounds is shown by running."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence

_MAKERS = frozenset({"DAG", "DbtDag", "dag"})
_PURE_CALLS = frozenset(
    {
        *("str", "format", "get", "join", "lower", "upper", "replace", "strip", "removesuffix", "removeprefix"),
        *("split", "rsplit", "partition", "rpartition", "title", "capitalize", "zfill", "lstrip", "rstrip"),
        *("Path", "basename", "splitext"),
    }
)
_Functions = Mapping[str, ast.FunctionDef]


class Unproven(Exception):
    """Says what stands in the way."""


def makes_dags(loop: ast.For, module: ast.Module) -> bool:
    return bool(_makers(loop.body, _functions(module)))


def dag_id_of(loop: ast.For, module: ast.Module) -> ast.expr:
    """The id, in terms of the loop's targets and of names that the loop leaves alone."""
    functions = _functions(module)
    targets = _stored([loop.target])
    found = _dag_id(loop.body, functions)
    own = _stored(loop.body)
    if _loaded([found]) & own or not _loaded([found]) & targets or own & targets:
        raise Unproven("the DAG's id does not follow from the loop's item alone")
    if not all(map(_is_pure, ast.walk(found))):
        raise Unproven("the DAG's id comes from a call that may not be repeatable")
    has_look_up = any(isinstance(node, ast.Subscript | ast.Attribute) for node in ast.walk(found))
    if has_look_up and _may_skip(loop.body, functions):
        raise Unproven("an item that it skips may have no id")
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


def _dag_id(body: Sequence[ast.stmt], functions: _Functions) -> ast.expr:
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
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    if _called(call) in _MAKERS:
        found = call.args[0] if call.args else keywords.get("dag_id")
        if found is None and _called(call) != "dag":  # which may take the id from its function's name
            found = _from_spread(call, "dag_id")
        if found is None or isinstance(found, ast.Starred):
            raise Unproven("no dag_id is written in it")
    else:
        found = _through(functions[_called(call)], call, keywords, functions)
    for earlier in reversed(body[:position]):
        match earlier:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if _count_stores(name, body) == 1:
                found = substituted(found, {name: value})
    parts = {ast.unparse(part) for part in ast.walk(found) if isinstance(part, ast.expr)}
    if any(_changes(node, parts) for node in _walk(body[:position])):
        raise Unproven("it changes the item before it takes the DAG's id from it")
    return found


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


def _through(
    function: ast.FunctionDef, call: ast.Call, keywords: dict[str, ast.expr], functions: _Functions
) -> ast.expr:
    if function.decorator_list or any(isinstance(part, ast.Starred) for part in call.args):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    parameters = [part.arg for part in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]
    given = dict(zip(parameters, call.args, strict=False)) | keywords
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    given = given if is_spread else _constant_defaults(function.args) | given
    found = _dag_id(function.body, {name: part for name, part in functions.items() if part is not function})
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
    inner_loops = [node for node in _walk(body) if isinstance(node, ast.For | ast.While)]
    of_inner_loops = {part for loop in inner_loops for part in _walk(loop.body)}
    continues = any(isinstance(node, ast.Continue) and node not in of_inner_loops for node in _walk(body))
    if continues or any(_makers([node], functions) for node in _walk(body) if _is_a_guard(node)):
        return True
    for factory in (functions[name] for name in map(_called, _makers(body, functions)) if name in functions):
        others = {name: function for name, function in functions.items() if function is not factory}
        guarded = _walk(list(filter(_is_a_guard, factory.body)))
        if any(isinstance(node, ast.Return) for node in guarded) or _may_skip(factory.body, others):
            return True
    return False


def _is_a_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any("suppress(" in ast.unparse(item) for item in node.items)
    return isinstance(node, ast.If | ast.Try | ast.IfExp)


def substituted(expression: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    class Substituting(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    result: ast.expr = Substituting().visit(copy.deepcopy(expression))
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


def _count_stores(name: str, body: Sequence[ast.stmt]) -> int:
    outer = [statement for statement in body if name in _stored([statement])]
    return sum(part.id == name and isinstance(part.ctx, ast.Store) for part in _names(outer))
