"""Proving that each round of a loop makes one DAG, with an id that its item decides, and affects no other round."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence

_MAKERS = frozenset({"DAG", "DbtDag", "dag"})
_CHANGERS = frozenset(
    {"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem", "remove", "setdefault", "update"}
)
_PURE_CALLS = frozenset({"str", "format", "get", "join", "lower", "upper", "replace", "strip", "removesuffix"})
_Functions = Mapping[str, ast.FunctionDef]


class Unproven(Exception):
    """Says what stands in the way."""


def makes_dags(loop: ast.For, module: ast.Module) -> bool:
    return bool(_makers(loop.body, _functions(module)))


def dag_id_of(loop: ast.For, module: ast.Module) -> ast.expr:
    """The id, in terms of the loop's targets and of names that the loop leaves alone."""
    functions = _functions(module)
    if loop.orelse or any(isinstance(node, ast.Break) for node in _walk(loop.body)):
        raise Unproven("it has a break or an else")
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
    _check_no_effects(loop.body, own, functions)
    _check_nothing_carried(loop, own, module)
    return found


def _functions(module: ast.Module) -> _Functions:
    return {each.name: each for each in module.body if isinstance(each, ast.FunctionDef)}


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
        raise Unproven("its DAGs are made in another file")
    if len(makers) > 1:
        raise Unproven("a round makes more than one DAG")
    (call,) = makers
    at = next(at for at, statement in enumerate(body) if call in ast.walk(statement))
    repeats = (ast.For, ast.While, ast.comprehension, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)
    if any(isinstance(node, repeats) and call in ast.walk(node) for node in ast.walk(body[at])):
        raise Unproven("it makes its DAGs in an inner loop")
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    if _called(call) in _MAKERS:
        found = call.args[0] if call.args else keywords.get("dag_id")
        if found is None or isinstance(found, ast.Starred):
            raise Unproven("no dag_id is written in it")
    else:
        found = _through(functions[_called(call)], call, keywords, functions)
    for earlier in reversed(body[:at]):
        match earlier:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if _count_stores(name, body) == 1:
                found = substituted(found, {name: value})
    return found


def _through(
    function: ast.FunctionDef, call: ast.Call, keywords: dict[str, ast.expr], functions: _Functions
) -> ast.expr:
    if function.decorator_list or any(isinstance(each, ast.Starred) for each in call.args):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]
    given = dict(zip(parameters, call.args, strict=False)) | keywords
    found = _dag_id(function.body, {name: each for name, each in functions.items() if each is not function})
    own = _stored([function])
    if _loaded([found]) & (_stored(function.body) | (own - given.keys())):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    return substituted(found, given)


def _may_skip(body: Sequence[ast.stmt], functions: _Functions) -> bool:
    guarded = (node for node in _walk(body) if isinstance(node, ast.If | ast.Try | ast.IfExp))
    return any(isinstance(node, ast.Continue) for node in _walk(body)) or any(
        _makers([node], functions) for node in guarded
    )


def _check_no_effects(body: Sequence[ast.stmt], own: set[str], functions: _Functions) -> None:
    for name in {_called(node) for node in _walk(body) if isinstance(node, ast.Call)} & functions.keys():
        others = {other: each for other, each in functions.items() if other != name}
        shared = {each for node in ast.walk(functions[name]) if isinstance(node, ast.Global) for each in node.names}
        _check_no_effects(functions[name].body, _stored(functions[name].body) - shared, others)
    for node in _walk(body):
        match node:
            case ast.Global(names=[name, *_]) | ast.Call(func=ast.Name(id="next"), args=[ast.Name(id=name), *_]):
                changed: str | None = name
            case ast.Call(func=ast.Attribute(value=value, attr=method)) if method in _CHANGERS:
                changed = _root_name(value)
            case ast.Subscript(value=value, ctx=ast.Store()) | ast.Attribute(value=value, ctx=ast.Store()):
                changed = _root_name(value)
            case _:
                changed = None
        if changed and changed not in own:
            raise Unproven(f"it changes {changed}, which other code may rely on")


def _check_nothing_carried(loop: ast.For, own: set[str], module: ast.Module) -> None:
    known: set[str] = set()
    for statement in loop.body:
        stores = {node.id: node for node in reversed(_names([statement])) if isinstance(node.ctx, ast.Store)}
        for node in _names([statement]):
            first = stores.get(node.id)
            is_set_above = first is not None and first.lineno < node.lineno
            if (
                node.id in own - known
                and isinstance(node.ctx, ast.Load)
                and not (is_set_above or _is_bound_here(node, statement))
            ):
                raise Unproven(f"{node.id} passes from one round to the next")
        counters = [node.target for node in ast.walk(statement) if isinstance(node, ast.AugAssign)]
        if carried := _stored(counters) - known:
            raise Unproven(f"{min(carried)} passes from one round to the next")
        if not isinstance(statement, ast.If):
            known |= _stored([statement])
    after = module.body[module.body.index(loop) + 1 :]
    if read := (own | _stored([loop.target])) & (_loaded(after) - _stored(after)):
        raise Unproven(f"{min(read)} is used after it")


def _is_bound_here(name: ast.Name, statement: ast.stmt) -> bool:
    """As a parameter, a definition or a comprehension's variable."""
    return any(
        (isinstance(node, ast.arg) and node.arg == name.id)
        or (isinstance(node, ast.FunctionDef) and node.name == name.id)
        or (isinstance(node, ast.comprehension) and name.id in _stored([node.target]))
        for node in ast.walk(statement)
    )


def substituted(expression: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    class Substituting(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return values.get(node.id, node)

    result: ast.expr = Substituting().visit(copy.deepcopy(expression))
    return result


def _is_pure(node: ast.AST) -> bool:
    return _called(node) in _PURE_CALLS if isinstance(node, ast.Call) else not isinstance(node, ast.NamedExpr)


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _walk(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    return (each for node in nodes for each in ast.walk(node))


def _names(nodes: Sequence[ast.AST]) -> list[ast.Name]:
    return sorted((each for each in _walk(nodes) if isinstance(each, ast.Name)), key=lambda each: each.lineno)


def _loaded(nodes: Sequence[ast.AST]) -> set[str]:
    return {each.id for each in _names(nodes) if isinstance(each.ctx, ast.Load)}


def _stored(nodes: Sequence[ast.AST]) -> set[str]:
    defined = {each.name for each in _walk(nodes) if isinstance(each, ast.FunctionDef)}
    parameters = {each.arg for each in _walk(nodes) if isinstance(each, ast.arg)}
    return {each.id for each in _names(nodes) if isinstance(each.ctx, ast.Store)} | defined | parameters


def _count_stores(name: str, body: Sequence[ast.stmt]) -> int:
    return sum(each.id == name and isinstance(each.ctx, ast.Store) for each in _names(body))
