"""Reading a DAG's id from the source of its loop. Whether a worker may skip rounds is shown by running."""

import ast
from collections.abc import Sequence, Set

from cosmos_shaper.dagfile.rewrite.id_source import source_of
from cosmos_shaper.dagfile.rewrite.id_stability import is_changed, is_repeatable, parts_of
from cosmos_shaper.dagfile.rewrite.inlining import (
    Unproven,
    arguments_of,
    assigned_by,
    constant_defaults,
    short,
    substituted,
    with_helpers_inlined,
)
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

_HOMES_OF_MAKERS = ("airflow", "cosmos", "cosmos_shaper")
_ENDLESS = ("count", "cycle")  # of itertools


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
    if not is_repeatable(found, module):
        raise Unproven("the DAG's id comes from an expression that may not be repeatable")
    return found


def _set_in(body: Sequence[ast.stmt], *, given: Set[str]) -> set[str]:
    """Not the `given` names that it only assigns to, as the id has their new values in terms of the first."""
    return stored_in(body) - (given - stored_in([statement for statement in body if not assigned_by(statement)]))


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
    found = with_helpers_inlined(found, functions)
    parts = parts_of(found)
    stored_otherwise = stored_in([other for other in body[: position + 1] if not assigned_by(other)])
    for earlier in reversed(body[:position]):
        if assigned := assigned_by(earlier):
            values = {name: value for name, value in assigned.items() if name not in stored_otherwise}
            found = short(with_helpers_inlined(substituted(found, values), functions))
        parts |= parts_of(found)
    if is_changed(parts, body, position, functions):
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


def _from_spread(call: ast.Call, key: str) -> ast.expr | None:
    """What `**config` gives for an argument that the call must have."""
    spread = [keyword.value for keyword in call.keywords if keyword.arg is None]
    return ast.Subscript(spread[0], ast.Constant(key), ast.Load()) if len(spread) == 1 else None


def _through(function: ast.FunctionDef, call: ast.Call, functions: Functions) -> ast.expr:
    if function.decorator_list or ast.Starred in map(type, call.args) or _hides_a_global(function, functions):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    given = arguments_of(function, call)
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    given = given if is_spread else constant_defaults(function.args) | given
    for name in _without_defaults(function.args) - given.keys():
        if from_spread := _from_spread(call, name):
            given[name] = from_spread
    found = _dag_id(function.body, all_but(function, functions))
    defaulted = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)} - given.keys()
    if loaded_in([found]) & (_set_in(function.body, given=given.keys()) | defaulted):
        raise Unproven(f"the id that {function.name}() gives cannot be read from the loop")
    return substituted(found, given)


def _hides_a_global(factory: ast.FunctionDef, functions: Functions) -> bool:
    """Whether a function that it calls reads a global of the same name as one of its own variables."""
    own, reached = stored_in([factory.args, *factory.body]), [factory]
    for function in reached:
        free = loaded_in(function.body) - stored_in([function.args, *function.body])
        if free & own:
            return True
        reached += [functions[name] for name in sorted(free & functions.keys()) if functions[name] not in reached]
    return False


def _without_defaults(arguments: ast.arguments) -> set[str]:
    positional = arguments.args[: max(len(arguments.args) - len(arguments.defaults), 0)]
    named = (part for part, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    return {part.arg for part in (*positional, *named)}
