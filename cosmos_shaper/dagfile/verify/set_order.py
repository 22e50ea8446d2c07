"""What the second file takes from the order of a set, which Python picks anew in each process."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.verify.comparison import Comparison, NotCompared

_OTHER_SEEDS = ("1", "2", "3", "4", "5")
_IGNORE_ORDER = frozenset({"sorted", "len", "min", "max", "any", "all", "set", "frozenset"})


def has_new_use_of_a_set(before_files: Sequence[str], after_files: Sequence[str]) -> bool:
    new = _uses_of_sets(after_files)
    return bool(new and new - _uses_of_sets(before_files))


def changes_with_the_seed(after: Loaded, load_with: Callable[[str], Loaded]) -> Iterator[NotCompared]:
    for seed in _OTHER_SEEDS:
        if differences := Comparison(after, load_with(seed)).differences:
            for found in differences:
                yield NotCompared(found.dag_id, found.task_id, found.argument or found.kind, "may follow a set's order")
            return


def _uses_of_sets(files: Sequence[str]) -> set[str]:
    """Each expression or loop that takes a set, or the name or result of what gives one, and may heed its order."""
    nodes: list[ast.AST] = []
    for file in files:
        with suppress(OSError, SyntaxError, RecursionError):  # it may lie in a zip archive, or need a newer Python
            nodes += ast.walk(ast.parse(Path(file).read_bytes()))
    given = (node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign) and _is_set(node.value, set()))
    parts = (part for node in given for part in ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        if any(isinstance(part, ast.Return) and _is_set(part.value, names) for part in ast.walk(function)):
            names.add(function.name)
    return {
        ast.dump(user) if isinstance(user, ast.expr) else f"{type(user).__name__} {ast.dump(node)}"
        for user in nodes
        if not (isinstance(user, ast.Compare) or _called(user) in _IGNORE_ORDER)
        for node in ast.iter_child_nodes(user)
        if _is_set(node, names)
    }


def _is_set(node: ast.AST | None, names: set[str]) -> bool:
    if isinstance(node, ast.Name):
        return node.id in names and isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.BinOp):  # as in `tables.keys() - skipped`
        return any(_called(side) == "keys" or _is_set(side, names) for side in (node.left, node.right))
    if isinstance(node, ast.Call):
        return _called(node) in names or getattr(node.func, "id", None) in ("set", "frozenset")
    return isinstance(node, ast.Set | ast.SetComp)


def _called(node: ast.AST | None) -> str | None:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", None)
