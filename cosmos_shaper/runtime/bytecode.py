"""A function's compiled code, without what comments, docstrings and layout change."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import dis
import inspect
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from types import CodeType
from typing import Any, NamedTuple

_BY_NAME = frozenset({"getattr", "hasattr", "attrgetter", "methodcaller"})
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_PLAIN_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")
_DIRECTION = r"_(FORWARD|BACKWARD|ABSOLUTE)"  # not compiled here, as no worker needs these two
# A method of an imported name is loaded in another way than that of a variable.
_FOR_A_CALL = r"NULL(\|self)? \+ | \+ NULL(\|self)?"
_PADDING = ("NOP", "EXTENDED_ARG")
_IN_AN_IMPORT = ("IMPORT_FROM", "STORE_", "SWAP", "ROT_TWO", "POP_TOP")
_KINDS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
_FOR_GETATTR = ("__", "annotation", "return_annotation")


class Import(NamedTuple):
    module: str  # with its leading dots
    names: tuple[str, ...]
    bound_to: str | None  # the variable, if it is a plain `import`
    variables: frozenset[str]  # all that it sets


class Names(NamedTuple):
    """A use is a variable and the attributes that are then taken, as in `("helpers", "LIMIT")`."""

    global_uses: set[tuple[str, ...]]
    local_uses: set[tuple[str, ...]]
    attributes: set[str]
    imports: list[Import]
    set_globals: set[str]
    set_attributes: set[str]


def instructions_of(code: CodeType) -> list[Any]:
    """The parameters, then a word for each instruction. A constant follows its instruction as itself."""
    steps = [step for step in _steps(code) if step.opname != "PUSH_NULL"]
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


def names_in(function_code: CodeType) -> Names:
    """Also those of the functions, classes and comprehensions inside it."""
    names = Names(set(), set(), set(), [], set(), set())
    for code in with_nested(function_code):
        steps = _steps(code)
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM") or (
                step.opname == "LOAD_CONST" and type(step.argval) is str and step.argval.startswith(_FOR_GETATTR)
            ):
                names.attributes.add(step.argval)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                names.global_uses.add((step.argval, *_attributes_after(steps, index)))
            elif "LOAD_FAST" in step.opname or step.opname in (
                "LOAD_DEREF",
                "LOAD_CLASSDEREF",
                "LOAD_FROM_DICT_OR_DEREF",
            ):
                *others, last = _variables_of(step)
                names.local_uses.update([*((other,) for other in others), (last, *_attributes_after(steps, index))])
            elif step.opname == "STORE_GLOBAL":
                names.set_globals.add(step.argval)
            elif step.opname == "STORE_ATTR":
                names.set_attributes.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                level, wanted, following = steps[index - 2].argval, steps[index - 1].argval, steps[index + 1]
                is_bound = not wanted and following.opname in ("STORE_FAST", "STORE_DEREF")
                bound_to = following.argval if is_bound else None
                names.imports.append(Import("." * level + step.argval, wanted or (), bound_to, _set_by(steps, index)))
    return names


def owners_of(attribute: str, code: CodeType) -> set[object]:
    """The name or key before each read of the attribute: "dag" for `dag.owner` and `context["dag"].owner`."""
    owners: set[object] = set()
    given: dict[object, set[object]] = {}  # by variable, the name or key before each assignment
    loaded = None
    for step in _steps(code):
        if step.opname == "LOAD_ATTR" and step.argval == attribute:
            owners.add(None if step.is_jump_target else loaded)
        if step.opname == "STORE_FAST":
            given.setdefault(step.argval, set()).add(loaded)
        elif step.opname.startswith("LOAD_"):
            loaded = step.argval if type(step.argval) is str else None
    return owners.union(*(given.get(owner, ()) for owner in owners))


def is_indexed(name: str, code: CodeType) -> bool:
    """As "dag" is in `dag[task_id]` and `context["dag"]["load"]`."""
    steps = [step for step in _steps(code) if step.opname.startswith(("LOAD_", "BINARY_SUBSCR"))]
    loaded: list[object] = []
    for index, step in enumerate(steps):
        if step.opname.startswith("LOAD_"):
            loaded.append(step.argval)
        elif loaded[-2:-1] == [name] and steps[index - 1].opname not in ("LOAD_ATTR", "BINARY_SUBSCR"):
            return True
    return False


def _variables_of(step: dis.Instruction) -> tuple[str, ...]:
    """From 3.13 one instruction may name two."""
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def attributes_by_name(code: CodeType) -> set[str | None]:
    """The literal names that it gives to `getattr` and its like. None stands for any other."""
    if _BY_NAME.isdisjoint(code.co_names):
        return set()
    steps = _steps(code)
    uses = (index for index, step in enumerate(steps) if step.opcode in dis.hasname and step.argval in _BY_NAME)
    return {_second_argument(steps[index + 1 :]) if steps[index].argval.endswith("attr") else None for index in uses}


def _second_argument(steps: list[dis.Instruction]) -> str | None:
    """Of the function that was just loaded, if that is a literal."""
    depth, found = 0, None
    for step in steps:
        arguments, depth = depth, depth + dis.stack_effect(step.opcode, step.arg)
        if step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
            return None
        if depth <= 0:
            return found if "CALL" in step.opname and step.arg == arguments else None  # or it is itself an argument
        if depth == 2:
            found = step.argval if step.opname == "LOAD_CONST" and type(step.argval) is str else None
    return None


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname not in _PADDING]


def with_nested(code: CodeType) -> list[CodeType]:
    found = [code]
    for outer in found:
        found += [constant for constant in outer.co_consts if isinstance(constant, CodeType)]
    return found


def _attributes_after(steps: list[dis.Instruction], index: int) -> Iterator[str]:
    while steps[index + 1].opname in _ATTRIBUTE:
        index += 1
        yield steps[index].argval


def _set_by(steps: list[dis.Instruction], index: int) -> frozenset[str]:
    """The variables of the import statement that starts there."""
    rest = takewhile(lambda step: step.opname.startswith(_IN_AN_IMPORT), steps[index + 1 :])
    stored = [step.argval for step in rest if step.opname.startswith("STORE_")]
    return frozenset(name[0] if isinstance(name, tuple) else name for name in stored)
