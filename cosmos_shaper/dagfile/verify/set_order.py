"""What the second file takes from the order of a set, which Python picks anew in each process."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.verify.comparison import Comparison, NotCompared
from cosmos_shaper.dagfile.verify.sources import called, nodes_in

_OTHER_SEEDS = ("1", "2", "3", "4", "5")
_IGNORE_ORDER = frozenset({"sorted", "len", "min", "max", "any", "all", "set", "frozenset"})
_OF_SETS = (ast.Sub, ast.BitOr, ast.BitAnd, ast.BitXor)
_GIVE_A_SET = frozenset({"union", "intersection", "difference", "symmetric_difference"})
_AIRFLOWS_SETS = (  # or lists that it makes from one
    *("upstream_task_ids", "downstream_task_ids", "upstream_list", "downstream_list", "tags"),
    *("get_direct_relatives", "get_direct_relative_ids", "get_flat_relatives", "get_flat_relative_ids"),
)
_SET_TYPES = ("set", "frozenset", "Set", "FrozenSet", "AbstractSet", "MutableSet", "conset")
_HINT_OF_A_SET = re.compile(rf"\b({'|'.join(_SET_TYPES)})\b")


def has_new_use_of_a_set(before: Sequence[ast.Module], after: Sequence[ast.Module]) -> bool:
    """Or a sort is gone, which may have put any set in order, such as a library's."""
    old, new = list(nodes_in(before)), list(nodes_in(after))
    if _count_sorts(new) < _count_sorts(old) or _count_set_types(new) > _count_set_types(old):
        return True
    return bool(_uses_of_sets(new) - _uses_of_sets(old))


def changes_with_the_seed(
    after: Loaded, load_with: Callable[[str], Loaded], *, known: Sequence[NotCompared]
) -> list[NotCompared]:
    """Those that are `known` may change at every parse."""
    named = {place[:3] for place in known}
    for seed in _OTHER_SEEDS:
        differences = Comparison(after, load_with(seed)).differences
        places = [(found.dag_id, found.task_id, found.argument or found.kind) for found in differences]
        places = [place for place in places if place[2] != "its class's settings"]  # Airflow makes some from sets
        if new := [NotCompared(*place, "may follow a set's order") for place in places if place not in named]:
            return new
    return []


def _count_sorts(nodes: list[ast.AST]) -> int:
    return sum(called(node) in ("sorted", "sort") for node in nodes)


def _count_set_types(nodes: list[ast.AST]) -> int:
    """As a hint or a converter, by which a library makes a set. YAML has a tag for that."""
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = (_name_of(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute) and node not in functions)
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return sum(name in _SET_TYPES for name in names) + sum("!!set" in text for text in texts)


def _ignores_order(node: ast.AST) -> bool:
    """With a `key`, the order settles a tie."""
    has_a_key = isinstance(node, ast.Call) and any(keyword.arg == "key" for keyword in node.keywords)
    return isinstance(node, ast.Compare) or (called(node) in _IGNORE_ORDER and not has_a_key)


def _uses_of_sets(nodes: list[ast.AST]) -> Counter[str]:
    """Each expression or loop that takes a set, or the name or result of what gives one, and may heed its order."""
    names = set(_AIRFLOWS_SETS)
    while more := set(_names_of_sets(nodes, names)) - names:  # as in `ALL = EU | US`
        names |= more
    return Counter(
        ast.dump(user) if isinstance(user, ast.expr) else f"{type(user).__name__} {ast.dump(node)}"
        for user in nodes
        if not _ignores_order(user)
        for node in ast.iter_child_nodes(user)
        if _is_set(node, names)
    )


def _names_of_sets(nodes: list[ast.AST], known: set[str]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and _is_set(node.value, known):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from map(_name_of, target.elts if isinstance(target, ast.Tuple) else [target])
        elif isinstance(node, ast.AnnAssign) and _HINT_OF_A_SET.search(ast.unparse(node.annotation)):
            yield _name_of(node.target)  # a model's field, which Pydantic converts
        elif isinstance(node, ast.keyword) and node.arg and _is_set(node.value, set()):
            yield node.arg
        elif isinstance(node, ast.FunctionDef) and any(_returns_a_set(part, known) for part in ast.walk(node)):
            yield node.name


def _returns_a_set(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Return) and _is_set(node.value, names)


def _is_set(node: ast.AST | None, names: set[str]) -> bool:
    """Also a table that holds one, and any entry of that."""
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return _name_of(node) in names and isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Dict | ast.DictComp):
        return any(_is_set(value, names) for value in (node.values if isinstance(node, ast.Dict) else [node.value]))
    if isinstance(node, ast.Tuple | ast.List):
        return any(_is_set(member, names) for member in node.elts)
    if isinstance(node, ast.BinOp) and isinstance(node.op, _OF_SETS):  # as in `tables.keys() - skipped`
        return any(called(side) in ("keys", "items") or _is_set(side, names) for side in (node.left, node.right))
    if isinstance(node, ast.Call):
        makers = [node.func, *(node.args if called(node) == "defaultdict" else ())]
        is_made = any(getattr(maker, "id", None) in ("set", "frozenset") for maker in makers)
        return is_made or called(node) in names or called(node) in _GIVE_A_SET
    return isinstance(node, ast.Set | ast.SetComp)


def _name_of(node: ast.expr) -> str:
    if isinstance(node, ast.Subscript):
        return _name_of(node.value)
    return node.attr if isinstance(node, ast.Attribute) else ast.unparse(node)
