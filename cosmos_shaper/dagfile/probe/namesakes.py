"""Variables and classes that have one name and are not the same, as after a module was split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any

from cosmos_shaper.runtime.bytecode import Names

# Not a doubt in itself: it is followed by a kind of use, a name, and what tells one of that name from another.
IDENTITY = "identity"


def identity_of(name: str, value: Any) -> str:
    return f"{IDENTITY} holds {name} {id(value)}"


def identities_in(function: FunctionType, names: Names, values: Mapping[str, Any]) -> Iterator[str]:
    """A container is shared by all who import it. Any other global is shared only within its module."""
    for name, value in values.items():
        if type(value) in (list, dict, set) and " " not in (own_name := name.rpartition(".")[2]):
            yield identity_of(own_name, value)
        elif name in function.__globals__ and not callable(value):
            yield f"{IDENTITY} reads {name} {id(function.__globals__)}"
    yield from (f"{IDENTITY} sets {name} {id(function.__globals__)}" for name in names.set_globals)


def namesakes_among(marks: Iterable[str]) -> list[tuple[str, int]]:
    """Each name that stands for several, and for how many."""
    uses = [mark.split()[1:] for mark in marks]
    are_set = {name for use, name, _ in uses if use == "sets"}
    distinct = {(name, identity) for use, name, identity in uses if use != "reads" or name in are_set}
    return sorted(pair for pair in Counter(name for name, _ in distinct).items() if pair[1] > 1)
