"""The variables that hints name as text, also in the classes and functions that a function defines when it runs."""

from __future__ import annotations

import ast
import dis
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile
from types import CodeType

from cosmos_shaper.runtime.bytecode import steps_of, with_nested

_HINTS_ARE_PAIRS = sys.version_info >= (3, 10)  # before, they are built as a map, like keywords' defaults
_BEFORE_HINTS = ("STORE_", "POP_", "SETUP_ANNOTATIONS", *("BUILD_MAP", "BUILD_CONST_KEY_MAP") * _HINTS_ARE_PAIRS)
_GENERICS = frozenset(
    {
        *("list", "dict", "set", "frozenset", "tuple", "type", "List", "Dict", "Set", "Tuple", "Type"),
        *("Optional", "Union", "Sequence", "Mapping", "Iterable", "RootModel"),
    }
)


def uses_in_inner_hints(function_code: CodeType) -> set[tuple[str, ...]]:
    """Quoted, or under `from __future__ import annotations`, a hint loads no variable until Pydantic reads it."""
    texts = (text for code in with_nested(function_code) for text in _hints_in(code))
    return set(uses_in_hints(texts))


def uses_in_hints(texts: Iterable[str]) -> list[tuple[str, ...]]:
    """Each variable, with the attributes that are then taken."""
    return [use for text in texts for use in _uses_in(ast.Constant(text), may_be_quoted=True)]


def _uses_in(node: ast.AST, *, may_be_quoted: bool) -> Iterator[tuple[str, ...]]:
    """A string in a `Literal` or a call is only a value."""
    if isinstance(node, ast.Constant) and type(node.value) is str and may_be_quoted:
        with suppress(SyntaxError, ValueError):
            yield from _uses_in(ast.parse(f"({node.value},)", mode="eval"), may_be_quoted=True)
    elif use := _dotted(node):
        yield use
    else:
        is_a_literal = isinstance(node, ast.Subscript) and _dotted(node.value)[-1:] == ("Literal",)
        holds_values = is_a_literal or isinstance(node, ast.Call)
        for child in ast.iter_child_nodes(node):
            yield from _uses_in(child, may_be_quoted=may_be_quoted and not holds_values)


def _dotted(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return (*owner, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def _hints_in(code: CodeType) -> Iterator[str]:
    if {"__annotations__", *_GENERICS}.isdisjoint(code.co_names) and not any(map(_is_a_definition, code.co_consts)):
        return
    steps = steps_of(code)
    for index, step in enumerate(steps):
        if step.opname == "LOAD_NAME" and step.argval == "__annotations__":  # a class's field
            yield from _strings_before(steps, index)
        elif step.opname == "LOAD_CONST" and _is_a_definition(step.argval):
            yield from _hints_among(_strings_before(steps, index), step.argval)
        elif step.opname == "BINARY_SUBSCR":
            yield from _quoted_in_a_generic(steps, index)


def _quoted_in_a_generic(steps: list[dis.Instruction], index: int) -> list[str]:
    """As in `Rows = list["Row"]`, which is no annotation."""
    end = index - (steps[index - 1].opname == "BUILD_TUPLE")
    start = end - (steps[end].argval if end < index else 1)
    if start < 1 or str(steps[start - 1].argval) not in _GENERICS:
        return []
    return _strings_among(step.argval for step in steps[start:end] if step.opname == "LOAD_CONST")


def _hints_among(strings: list[str], function_code: CodeType) -> list[str]:
    """Its defaults come first, and then each hint after its parameter's name."""
    keys = {*function_code.co_varnames, *function_code.co_cellvars, "return"}
    if _HINTS_ARE_PAIRS or keys.isdisjoint(strings):
        strings = list(dropwhile(lambda text: text not in keys, strings))
    return [text for text in strings if text not in keys]


def _is_a_definition(constant: object) -> bool:
    return isinstance(constant, CodeType) and constant.co_name.isidentifier()


def _strings_before(steps: list[dis.Instruction], index: int) -> list[str]:
    """In the same statement, but not a `Literal`'s."""
    places = list(takewhile(lambda place: not steps[place].opname.startswith(_BEFORE_HINTS), range(index - 1, -1, -1)))
    constants = [
        steps[place].argval
        for place in reversed(places)
        if steps[place].opname == "LOAD_CONST" and steps[place - 1].argval != "Literal"
    ]
    return _strings_among(constants)


def _strings_among(constants: Iterable[object]) -> list[str]:
    parts = (part for constant in constants for part in (constant if type(constant) is tuple else [constant]))
    return [part for part in parts if type(part) is str]
