"""Where the DbtLayers call goes: before the first statement that makes a group, in the function that makes them all."""

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cosmos_shaper.dagfile.init.source import Function, Source, has_line, nodes_in
from cosmos_shaper.dagfile.loaded import GroupCall

Sources = Callable[[str], Source]  # by file
_CONSTRUCTORS = ("DbtTaskGroup", "DbtDag", "__init__")


class Place(NamedTuple):
    file: str
    depth: int  # of that function, among each call's frames
    making: list[ast.Call]  # for each group, the call in that function that made it
    region: list[ast.stmt]  # of one block, from the first statement that makes a group to the last


class NoPlace(Exception):
    pass


def running_call(call: GroupCall, depth: int, sources: Sources) -> ast.Call | None:
    frame, inner = call.frames[depth], call.frames[depth + 1 : depth + 2]
    return sources(frame.file).running_call(frame, [inner[0].function] if inner else _CONSTRUCTORS)


def place_of(calls: Sequence[GroupCall], dag_lines: Sequence[int], sources: Sources) -> Place:
    """`dag_lines` are the DAG file's lines that were running when the DAG was made."""
    stacks = zip(*(call.frames for call in calls), strict=False)
    depth = sum(len({frame.identity for frame in frames}) == 1 for frames in stacks) - 1
    while len(calls) == 1 and calls[0].group_id and depth > 0 and _is_factory(calls[0], depth, dag_lines, sources):
        depth -= 1
    making = [found for call in calls if depth >= 0 and (found := running_call(call, depth, sources))]
    if len(making) < len(calls):
        raise NoPlace
    frame = calls[0].frames[depth]
    source = sources(frame.file)
    paths = [_statements_around(node, source, dag_lines if frame.is_dag_file else (), calls[0]) for node in making]
    levels = list(zip(*paths, strict=False))
    shared = [level for level in levels if all(node in source.block_of(level[0]) for node in level)]
    if not shared:
        raise NoPlace
    block = source.block_of(shared[-1][0])
    numbers = [block.index(statement) for statement in shared[-1]]
    return Place(frame.file, depth, making, block[min(numbers) : max(numbers) + 1])


def _is_factory(call: GroupCall, depth: int, dag_lines: Sequence[int], sources: Sources) -> bool:
    frame, node = call.frames[depth], running_call(call, depth, sources)
    scope = sources(frame.file).scope_of(node) if node else None
    if not isinstance(scope, Function):
        return scope is None
    if any(value.identity == call.dag_identity for value in frame.variables.values()) and "dag" not in call.arguments:
        return False
    returns = any(isinstance(inner, ast.Return) and inner.value for inner in nodes_in([scope]))
    makes_the_dag = frame.is_dag_file and has_line(scope, dag_lines)
    return not makes_the_dag and (returns or frame.function in ("<lambda>", "__init__"))


def _statements_around(node: ast.Call, source: Source, dag_lines: Sequence[int], call: GroupCall) -> list[ast.stmt]:
    """Outermost first, from its function's body to the first loop that makes the groups of one DAG."""
    ancestors = source.ancestors(node)
    found = []
    for outer in ancestors[ancestors.index(source.scope_of(node)) + 1 :]:
        if isinstance(outer, ast.stmt):
            found.append(outer)
        if call.group_id and isinstance(outer, ast.For | ast.While) and not has_line(outer, dag_lines):
            break
    return found
