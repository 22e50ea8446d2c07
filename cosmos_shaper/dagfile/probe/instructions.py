"""A function's compiled code, without what comments, docstrings and layout change."""

from __future__ import annotations

import dis
import inspect
import re
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

from cosmos_shaper.runtime.bytecode import steps_of

_PLAIN_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")
_DIRECTION = r"_(FORWARD|BACKWARD|ABSOLUTE)"
# A method of an imported name is loaded in another way than that of a variable.
_FOR_A_CALL = r"NULL(\|self)? \+ | \+ NULL(\|self)?"
_KINDS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


def instructions_of(code: CodeType) -> list[Any]:
    """The parameters, then a word for each instruction. A constant follows its instruction as itself."""
    steps = [step for step in steps_of(code) if step.opname != "PUSH_NULL"]
    number_of = partial(bisect_left, [step.offset for step in steps])
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    listed: list[Any] = [parameters, (code.co_posonlyargcount, code.co_argcount, code.co_flags & _KINDS)]
    for step in steps:
        if step.opcode in dis.hasconst:
            listed += [step.opname, code.co_consts[step.arg or 0]]
        elif step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
            target = _end_of_jumps(steps, number_of(step.argval), number_of)
            listed.append(f"{re.sub(_DIRECTION, '', step.opname)} {target}")
        else:
            word = step.opname if step.arg is None else f"{step.opname} {step.argrepr or step.arg}"
            listed.append(re.sub(_FOR_A_CALL, "", word).replace("LOAD_METHOD", "LOAD_ATTR"))
    for entry in getattr(dis.Bytecode(code), "exception_entries", ()):
        listed.append(f"handler {number_of(entry.start)} {number_of(entry.end)} {number_of(entry.target)}")
    return listed


def _end_of_jumps(steps: list[dis.Instruction], number: int, number_of: Callable[[int], int]) -> int:
    """Python shortens a jump to a jump only if both are on one line."""
    seen = set()
    while steps[number].opname in _PLAIN_JUMPS and number not in seen:
        seen.add(number)
        number = number_of(steps[number].argval)
    return number
