"""Variables and classes that have one name and are not the same, as after a module was split."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.marks import IDENTITY
from cosmos_shaper.runtime.used_names import Names


def identity_of(name: str, value: Any, user: str = "-") -> str:
    return _mark("holds", name, id(value), user)


def _mark(*parts: object) -> str:
    return " ".join([IDENTITY, *("".join(str(part).split()) or "-" for part in parts)])


def identities_in(function: FunctionType, names: Names, values: Mapping[str, Any]) -> Iterator[str]:
    """An object is shared by all who import it. A plain value is shared only within its module."""
    module = id(function.__globals__)
    for name, value in values.items():
        kind: Any = type(value)
        if kind is ModuleType:  # as in `settings.DRY_RUN = True`
            for attribute in names.set_attributes.intersection(vars(value)):
                yield _mark("sets", attribute, id(vars(value)), function.__name__)
        if kind in (FunctionType, ModuleType):
            continue
        if kind.__hash__ in (None, object.__hash__) and " " not in (own_name := name.rpartition(".")[2]):
            yield identity_of(own_name, value, function.__name__)
        if name in function.__globals__:
            yield _mark("reads", name, module, function.__name__)
    yield from (_mark("sets", name, module, function.__name__) for name in names.set_globals)


def namesakes_among(marks: Iterable[str]) -> dict[str, list[list[str]]]:
    """For each name that stands for several, the functions that use each of them."""
    uses = [mark.split()[1:] for mark in marks]
    are_set = {name for use, name, *_ in uses if use == "sets"}
    users: dict[str, dict[str, set[str]]] = {}
    for use, name, identity, user in uses:
        if (use == "holds") != (name in are_set):
            users.setdefault(name, {}).setdefault(identity, set()).add(user)
    several = {name: found for name, found in users.items() if len(found) > 1}
    return {f"what is called {name}": sorted(map(sorted, found.values())) for name, found in several.items()}
