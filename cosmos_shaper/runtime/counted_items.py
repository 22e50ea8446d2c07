"""Whether a DAG file may count or number what `needed_dags` yields, of which a worker gets only one item."""

import ast
import linecache
from inspect import CO_GENERATOR
from types import FrameType

from cosmos_shaper.runtime.bytecode import steps_of, with_nested

_GO_BY_PLACE = frozenset({"enumerate", "zip", "zip_longest", "islice", "map"})
_YIELD_ITEMS = frozenset({"needed_dags", "planned_dags"})
_KEEP_ITEMS = frozenset({"list", "tuple", "set", "sorted", "iter"})


def may_be_counted(caller: FrameType, top_level: FrameType | None) -> bool:
    """`caller` asks for the items, and `top_level` is the module that is running."""
    if _is_at_a_for_statement(caller):
        return False
    searched = [*with_nested(caller.f_code), *with_nested((top_level or caller).f_code)]
    if not all(_GO_BY_PLACE.isdisjoint(code.co_names) for code in searched):
        return True
    if top_level is None or top_level.f_globals.get("__name__") == "__main__" or "__file__" not in top_level.f_globals:
        return False  # no DAG file
    return not _is_only_looped_over(caller)


def _is_at_a_for_statement(frame: FrameType) -> bool:
    code = frame.f_code
    following = [step.opname for step in steps_of(code) if step.offset > frame.f_lasti]
    hands_items_on = code.co_name.endswith("comp>") or code.co_flags & CO_GENERATOR
    return following[:2] == ["GET_ITER", "FOR_ITER"] and not hands_items_on


def _is_only_looped_over(caller: FrameType) -> bool:
    """Once, in the caller's file, through `list` and its like, variables, and functions that return the items."""
    try:
        tree = ast.parse("".join(linecache.getlines(caller.f_code.co_filename, caller.f_globals)))
    except SyntaxError:  # the code was made from a template of that name
        return False
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    holders: list[ast.AST] = [*_running_calls(tree, caller.f_lineno)]
    loops = 0
    for holder in holders:
        if getattr(parents[holder], "iter", None) is holder:
            loops += 1
        elif (next_holders := _next_holders(holder, parents)) is not None:
            holders += [node for node in next_holders if node not in holders]
        else:
            return False
    return bool(holders) and loops <= 1  # a second loop may list the others for each DAG


def _running_calls(tree: ast.Module, line: int) -> list[ast.Call]:
    nodes = list(ast.walk(tree))
    aliases = {node.asname for node in nodes if isinstance(node, ast.alias) and node.name in _YIELD_ITEMS}
    calls = (node for node in nodes if isinstance(node, ast.Call) and node.lineno <= line <= (node.end_lineno or 0))
    return [call for call in calls if _last_name(call.func) in _YIELD_ITEMS | aliases - {None}]


def _next_holders(holder: ast.AST, parents: dict[ast.AST, ast.AST]) -> list[ast.AST] | None:
    """The expressions that get the items from this one. None if something else may be done with them."""
    parent, scope = parents[holder], _scope_of(holder, parents)
    if isinstance(parent, ast.Call) and isinstance(parent.func, ast.Name) and parent.func.id in _KEEP_ITEMS:
        return [parent]
    if isinstance(parent, ast.IfExp) and parent.test is not holder:
        return [parent]
    if isinstance(parent, (ast.Assign, ast.AnnAssign)) and not isinstance(scope, ast.ClassDef):
        targets = parent.targets if isinstance(parent, ast.Assign) else [parent.target]
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        reads = (node for node in parents if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        later = [
            read
            for read in reads
            if read.id in (*names, "locals", "vars", "eval") and not _runs_before(read, parent, parents)
        ]
        return [*later] if len(names) == len(targets) else None
    if isinstance(parent, ast.Return) and isinstance(scope, ast.FunctionDef):
        is_a_method = isinstance(_scope_of(parents[scope], parents), ast.ClassDef)  # a base class may call it too
        return None if is_a_method else _calls_of(scope, parents)
    return None


def _calls_of(function: ast.FunctionDef, parents: dict[ast.AST, ast.AST]) -> list[ast.AST] | None:
    """None if it may be called in another way, as when it is handed on."""
    mentions = [node for node in parents if function.name in (_last_name(node), getattr(node, "value", None))]
    calls = [parents[node] for node in mentions if getattr(parents[node], "func", None) is node]
    is_only_called = len(calls) == len(mentions) and not function.decorator_list
    return calls if is_only_called else None


def _runs_before(read: ast.Name, assignment: ast.stmt, parents: dict[ast.AST, ast.AST]) -> bool:
    is_above = read.lineno < assignment.lineno or read in ast.walk(assignment)
    return is_above and _scope_of(read, parents) is _scope_of(assignment, parents)


def _scope_of(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.AST:
    while not isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
        node = parents[node]
    return node


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)
