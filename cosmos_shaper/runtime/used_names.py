"""The variables, attributes and imports that a function's compiled code uses."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import dis
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType
from typing import NamedTuple

from cosmos_shaper.runtime.bytecode import steps_of, with_nested

_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_IN_AN_IMPORT = ("IMPORT_FROM", "STORE_", "SWAP", "ROT_TWO", "POP_TOP")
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


def names_in(function_code: CodeType) -> Names:
    """Also those of the functions, classes and comprehensions inside it."""
    names = Names(set(), set(), set(), [], set(), set())
    for code in with_nested(function_code):
        steps = steps_of(code)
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


def _variables_of(step: dis.Instruction) -> tuple[str, ...]:
    """From 3.13 one instruction may name two."""
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _attributes_after(steps: list[dis.Instruction], index: int) -> Iterator[str]:
    while steps[index + 1].opname in _ATTRIBUTE:
        index += 1
        yield steps[index].argval


def _set_by(steps: list[dis.Instruction], index: int) -> frozenset[str]:
    """The variables of the import statement that starts there."""
    rest = takewhile(lambda step: step.opname.startswith(_IN_AN_IMPORT), steps[index + 1 :])
    stored = [step.argval for step in rest if step.opname.startswith("STORE_")]
    return frozenset(name[0] if isinstance(name, tuple) else name for name in stored)
