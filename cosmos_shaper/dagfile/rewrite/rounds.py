"""What the source of a loop's round shows: where it makes a DAG, and its names."""

import ast
import copy
from collections.abc import Mapping, Sequence

from cosmos_shaper.dagfile.verify.sources import called, nodes_in

MAKERS = frozenset({"DAG", "DbtDag", "dag"})
Functions = Mapping[str, ast.FunctionDef]


def makes_dags(loop: ast.For, module: ast.Module) -> bool:
    return bool(makers_in(loop.body, functions_of(module)))


def functions_of(module: ast.Module) -> Functions:
    return {part.name: part for part in module.body if isinstance(part, ast.FunctionDef)}


def makers_in(body: Sequence[ast.AST], functions: Functions, depth: int = 0) -> list[ast.Call]:
    """The calls that make a DAG, themselves or through a function of this file."""
    return [
        node
        for node in nodes_in(body)
        if isinstance(node, ast.Call)
        and (
            called(node) in MAKERS
            or (depth < 3 and called(node) in functions and makers_in([functions[called(node)]], functions, depth + 1))
        )
    ]


def with_factory_as_maker(loop: ast.For) -> ast.For:
    """Takes a call that is given a `dag_id` for one of `DAG`. Only a run shows whether the DAG gets that id."""
    loop = copy.deepcopy(loop)
    calls = [node for node in nodes_in(loop.body) if isinstance(node, ast.Call)]
    factories = [call for call in calls if any(keyword.arg == "dag_id" for keyword in call.keywords)]
    if len(factories) == 1:
        factories[0].func, factories[0].args = ast.Name("DAG", ast.Load()), []
    return loop


def all_but(function: ast.FunctionDef, functions: Functions) -> Functions:
    return {name: other for name, other in functions.items() if other is not function}


def loaded_in(nodes: Sequence[ast.AST]) -> set[str]:
    return {part.id for part in nodes_in(nodes) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def stored_in(nodes: Sequence[ast.AST]) -> set[str]:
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
        elif not isinstance(node, ast.FunctionDef | ast.Lambda) or makers_in(_statements(node), {}):
            pending += ast.iter_child_nodes(node)
    return stored


def _statements(function: ast.FunctionDef | ast.Lambda) -> Sequence[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else function.body
