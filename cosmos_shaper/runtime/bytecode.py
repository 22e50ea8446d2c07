"""Small questions about a function's compiled code, such as whose attribute it reads."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import dis
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType

_BY_NAME = frozenset({"getattr", "hasattr", "attrgetter", "methodcaller"})
_OF_THE_CONTEXT = ("context", "ctx", "get_current_context", "dag", "dag_run", "task", "ti")
_PADDING = ("NOP", "EXTENDED_ARG")


def owners_of(attribute: str, code: CodeType) -> set[object]:
    """The name or key before each read of the attribute: "dag" for `dag.owner` and `context["dag"].owner`."""
    owners: set[object] = set()
    given: dict[object, set[object]] = {}  # by variable, the name or key before each assignment
    loaded = None
    for step in steps_of(code):
        if step.opname == "LOAD_ATTR" and step.argval == attribute:
            owners.add(None if step.is_jump_target else loaded)
        if step.opname == "STORE_FAST":
            given.setdefault(step.argval, set()).add(loaded)
        elif step.opname.startswith("LOAD_"):
            loaded = step.argval if type(step.argval) is str else None
    return owners.union(*(given.get(owner, ()) for owner in owners))


def is_indexed(name: str, code: CodeType) -> bool:
    """As "dag" is in `dag[task_id]` and `context["dag"]["load"]`."""
    steps = [step for step in steps_of(code) if step.opname.startswith(("LOAD_", "BINARY_SUBSCR"))]
    loaded: list[object] = []
    for index, step in enumerate(steps):
        if step.opname.startswith("LOAD_"):
            loaded.append(step.argval)
        elif loaded[-2:-1] == [name] and steps[index - 1].opname not in ("LOAD_ATTR", "BINARY_SUBSCR"):
            return True
    return False


def formats_the_context(code: CodeType) -> bool:
    """As `text.format(**kwargs)` and `text.format(dag=dag)` do, so that the text decides what is read."""
    if {"format", "format_map"}.isdisjoint(code.co_names):
        return False
    names = set(_OF_THE_CONTEXT)
    if code.co_flags & CO_VARKEYWORDS:
        names.add(code.co_varnames[code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & CO_VARARGS)])
    steps = steps_of(code)
    for index, step in enumerate(steps):
        loaded = step.argval if type(step.argval) is tuple else (step.argval,)  # from 3.13 it may be two
        is_a_variable = step.opname.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL"))
        if is_a_variable and not names.isdisjoint(loaded) and not _takes_a_part(steps[index + 1 : index + 3]):
            return True
    return False


def _takes_a_part(steps: list[dis.Instruction]) -> bool:
    return steps[0].opname in ("LOAD_ATTR", "LOAD_METHOD") or steps[-1].opname == "BINARY_SUBSCR"


def attributes_by_name(code: CodeType) -> set[str | None]:
    """The literal names that it gives to `getattr` and its like. None stands for any other."""
    if _BY_NAME.isdisjoint(code.co_names):
        return set()
    steps = steps_of(code)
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


def steps_of(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname not in _PADDING]


def with_nested(code: CodeType) -> list[CodeType]:
    found = [code]
    for outer in found:
        found += [constant for constant in outer.co_consts if isinstance(constant, CodeType)]
    return found
