"""The hints, as text, of the classes and functions that a function defines when it runs."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType

from cosmos_shaper.runtime.bytecode import steps_of, with_nested

_ENDS_A_STATEMENT = ("STORE_", "POP_", "SETUP_ANNOTATIONS")


def uses_in_inner_hints(function_code: CodeType) -> set[tuple[str, ...]]:
    """Quoted, or under `from __future__ import annotations`, a hint loads no variable until Pydantic reads it."""
    texts = [text for code in with_nested(function_code) for text in _hints_in(code)]
    return {tuple(dotted.split(".")) for dotted in re.findall(r"[\w.]+", " ".join(texts))}


def _hints_in(code: CodeType) -> Iterator[str]:
    if "__annotations__" not in code.co_names and not any(map(_is_a_definition, code.co_consts)):
        return
    steps = steps_of(code)
    for index, step in enumerate(steps):
        if step.opname == "LOAD_NAME" and step.argval == "__annotations__":  # a class's field
            yield from _strings_before(steps, index)
        elif step.opname == "LOAD_CONST" and _is_a_definition(step.argval):
            strings, keys = (
                _strings_before(steps, index),
                {*step.argval.co_varnames, *step.argval.co_cellvars, "return"},
            )
            if keys.intersection(strings):
                yield from (text for text in strings if text not in keys)


def _is_a_definition(constant: object) -> bool:
    return isinstance(constant, CodeType) and constant.co_name.isidentifier()


def _strings_before(steps: list[dis.Instruction], index: int) -> list[str]:
    """In the same statement."""
    earlier = takewhile(lambda step: not step.opname.startswith(_ENDS_A_STATEMENT), reversed(steps[:index]))
    constants = [step.argval for step in earlier if step.opname == "LOAD_CONST"]
    parts = (part for constant in constants for part in (constant if type(constant) is tuple else [constant]))
    return [part for part in parts if type(part) is str]
