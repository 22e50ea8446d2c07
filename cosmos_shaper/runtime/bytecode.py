"""Small questions about a function's compiled code, such as whose attribute it reads."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import dis
from types import CodeType

_BY_NAME = frozenset({"getattr", "hasattr", "attrgetter", "methodcaller"})
_OF_THE_CONTEXT = ("context", "ctx", "kwargs", "dag", "dag_run", "task", "ti", "task_instance", "self")
_FORMATS = ("format", "format_map")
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
    """As `text.format(**values)` may and `text.format(dag=dag)` does, so that the text decides what is read."""
    if set(_FORMATS).isdisjoint(code.co_names):
        return False
    steps = steps_of(code)
    for index, step in enumerate(steps):
        is_a_format = step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _FORMATS
        if is_a_format and steps[index - 1].opname != "LOAD_CONST":  # a literal's own words show what it reads
            call = _up_to_the_call(steps[index + 1 :])
            loaded = [_last_name(part) for part in call if part.opname.startswith("LOAD_")]
            takes_a_mapping = step.argval == "format_map" or any(part.opname == "CALL_FUNCTION_EX" for part in call)
            if (takes_a_mapping and loaded[-1:] != ["params"]) or _gives_the_context(
                call, _names_of_the_context(steps)
            ):
                return True
    return False


def _up_to_the_call(steps: list[dis.Instruction]) -> list[dis.Instruction]:
    """Of the function that was just loaded. With a condition among its arguments, it gives more."""
    depth = 0
    for index, step in enumerate(steps):
        depth += dis.stack_effect(step.opcode, step.arg)
        if depth <= 0 and "CALL" in step.opname:
            return steps[: index + 1]
    return steps


def _names_of_the_context(steps: list[dis.Instruction]) -> set[object]:
    """With each variable that takes a part of it, as in `pipeline = context["dag"]`."""
    names: set[object] = set(_OF_THE_CONTEXT)
    loaded = None
    for step in steps:
        if step.opname.startswith("STORE_FAST") and loaded in _OF_THE_CONTEXT:
            names.add(step.argval[0] if type(step.argval) is tuple else step.argval)
        if step.opname.startswith("LOAD_"):
            loaded = _last_name(step)
    return names


def _gives_the_context(call: list[dis.Instruction], names: set[object]) -> bool:
    """Or its DAG or task, but not a mere attribute or another item."""
    for index, step in enumerate(call):
        if not step.opname.startswith("LOAD_") or _last_name(step) not in names:
            continue
        following = [
            part.opname for part in call[index + 1 : index + 5] if part.opname not in ("LOAD_CONST", "PRECALL")
        ]
        if step.opname == "LOAD_CONST":  # only as a key
            is_key = following[:1] == ["BINARY_SUBSCR"] or (index > 0 and call[index - 1].argval == "get")
            following = following[1:] if is_key else ["LOAD_ATTR"]
        if following[:1] not in (["LOAD_ATTR"], ["LOAD_METHOD"], ["BINARY_SUBSCR"]):
            return True
    return False


def _last_name(step: dis.Instruction) -> object:
    """From 3.13 one instruction may load two variables."""
    return step.argval[-1] if "LOAD_FAST" in step.opname and type(step.argval) is tuple else step.argval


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
