"""Putting assignments and helpers' calls into one expression."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from cosmos_shaper.dagfile.rewrite.rounds import (
    Functions,
    stored_in,
)
from cosmos_shaper.dagfile.verify.sources import nodes_in

_MOST_NODES_OF_AN_ID = 400
_MAY_BE_UNPACKED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Tuple)
_Node = TypeVar("_Node", bound=ast.AST)


class Unproven(Exception):
    """Says what stands in the way."""


def assigned_by(statement: ast.stmt) -> dict[str, ast.expr]:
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
        if (isinstance(statement, ast.Expr) or _only_checks(statement)) and not stored_in([statement]):
            continue  # a call that changes a part of the id is looked for apart
        if not (assigned := assigned_by(statement)):
            raise Unproven
        values |= {name: short(substituted(value, values)) for name, value in assigned.items()}
    return values


def _only_checks(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert() | ast.If(body=[ast.Raise()], orelse=[]):
            return True
    return False


def short(expression: ast.expr) -> ast.expr:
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


def with_helpers_inlined(found: ast.expr, functions: Functions) -> ast.expr:
    """A call of one of the file's functions that only works out an expression of its arguments."""

    class Inlining(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.generic_visit(node)
            function = functions.get(getattr(node.func, "id", ""))
            if function and not function.decorator_list and (value := _result_of(function)):
                given = constant_defaults(function.args) | arguments_of(function, node)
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
        return short(substituted(value, _assigned_by_all(statements[:position])))
    raise Unproven


def arguments_of(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr]:
    parameters = [part.arg for part in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return dict(zip(parameters, call.args, strict=False)) | keywords


def constant_defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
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
