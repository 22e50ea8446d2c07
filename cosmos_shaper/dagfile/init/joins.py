"""A statement that joins tasks, without the joins that the plan makes."""

import ast
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from cosmos_shaper.dagfile.init.source import callee_of, span_of
from cosmos_shaper.dagfile.loaded import Span

_CHAINS = ("chain", "chain_linear", "connect", "cross_downstream")
_METHODS = ("set_downstream", "set_upstream")


class Layers(NamedTuple):
    """What the run showed of a plan's layers."""

    held: Mapping[Span, set[tuple[str, ...]]]  # each value of an expression; () for one that is not only layers
    first: set[str]
    last: set[str]

    def values_of(self, operand: ast.expr) -> set[tuple[str, ...]]:
        return self.held.get(span_of(operand.value if isinstance(operand, ast.Starred) else operand), {()})


class Chain(NamedTuple):
    """`a >> b << c`, or a call such as `chain(a, b, c)`."""

    operands: Sequence[ast.expr | None]  # None stands for the whole DbtLayers
    arrows: Sequence[str]
    call: ast.Call | None = None

    def text(self, text_of: Callable[[ast.expr], str], whole: str) -> str:
        texts = [text_of(operand) if operand else whole for operand in self.operands]
        if self.call:
            return f"{text_of(self.call.func)}({', '.join(texts)})"
        for number, operand in enumerate(self.operands):
            if isinstance(operand, ast.IfExp | ast.BoolOp | ast.BinOp | ast.NamedExpr):
                texts[number] = f"({texts[number]})"
        return texts[0] + "".join(f" {arrow} {text}" for arrow, text in zip(self.arrows, texts[1:], strict=True))


def chain_in(statement: ast.AST) -> Chain | None:
    node = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(node, ast.Call) and node.args and not node.keywords:
        if callee_of(node) in _CHAINS:
            return Chain(node.args, [">>"] * (len(node.args) - 1), node)
        if callee_of(node) in _METHODS and isinstance(node.func, ast.Attribute) and len(node.args) == 1:
            return Chain([node.func.value, node.args[0]], [">>" if callee_of(node) == _METHODS[0] else "<<"])
    operands, arrows = [], []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.RShift | ast.LShift):
        operands.append(node.right)
        arrows.append(">>" if isinstance(node.op, ast.RShift) else "<<")
        node = node.left
    return Chain([node, *operands[::-1]], arrows[::-1]) if operands else None


def without_planned_joins(chain: Chain, layers: Layers) -> list[Chain]:
    """Its pieces that join a task of the user's. They join the whole plan where that is the same, so that they still
    hold when a pass adds a group or takes the barriers away."""
    is_layers = [bool(operand and all(layers.values_of(operand))) for operand in chain.operands]
    if all(is_layers):
        return []
    if chain.call and callee_of(chain.call) == "cross_downstream":
        return [chain]
    cuts = [number for number in range(1, len(is_layers)) if is_layers[number - 1] and is_layers[number]]
    pieces: list[Chain] = []
    for start, end in zip([0, *cuts], [*cuts, len(is_layers)], strict=True):
        if end - start == 1 and is_layers[start]:
            continue
        piece = chain._replace(operands=chain.operands[start:end], arrows=chain.arrows[start : end - 1])
        operands = [None if _is_whole(piece, number, layers) else one for number, one in enumerate(piece.operands)]
        if pieces and pieces[-1].operands[-1] is None and operands[0] is None:
            before = pieces.pop()
            operands, piece = [*before.operands, *operands[1:]], piece._replace(arrows=[*before.arrows, *piece.arrows])
        pieces.append(piece._replace(operands=operands))
    return pieces


def joins_layers(chain: Chain, layers: Layers) -> bool:
    """Whether it joined two layers at least once."""
    values = [layers.values_of(operand) if operand else {()} for operand in chain.operands]
    spread = (held for operand, held in zip(chain.operands, values, strict=True) if isinstance(operand, ast.Starred))
    beside = pairwise(values)
    return any(any(left) and any(right) for left, right in beside) or any(
        len(one) > 1 for held in spread for one in held
    )


def _is_whole(piece: Chain, number: int, layers: Layers) -> bool:
    operand = piece.operands[number]
    values = layers.values_of(operand) if operand else {()}
    names = next(iter(values))
    if len(values) > 1 or not names:
        return False
    entered, left = set(names), set(names)
    if isinstance(operand, ast.Starred):
        entered, left = {names[0]}, {names[-1]}
    elif piece.call and callee_of(piece.call) == "chain" and len(names) > 1:  # it joins two lists pair by pair
        neighbours = [*piece.operands[max(number - 1, 0) : number], *piece.operands[number + 1 : number + 2]]
        if any(isinstance(other, ast.List | ast.Tuple | ast.ListComp) for other in neighbours):
            return False
    is_downstream = [arrow == ">>" for arrow in piece.arrows[max(number - 1, 0) : number]]
    is_downstream += [arrow == "<<" for arrow in piece.arrows[number : number + 1]]
    return all(entered == layers.first if downstream else left == layers.last for downstream in is_downstream)
