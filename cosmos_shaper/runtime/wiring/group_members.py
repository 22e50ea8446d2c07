"""A task may call a method of the user's own group class, on any group and by any route. Its name gives it away."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.user_code import WordSearch, own_members, search_in_dag
from cosmos_shaper.runtime.wiring.groups import is_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag

_PLACE_OF_A_GROUP = ("children", "default_args", "tasks_map")


def members_of_groups(dag: Dag) -> list[tuple[str, object]]:
    """The methods and attributes that the user has added, with their names."""
    groups = [dag.task_group]
    for group in groups:
        groups += filter(is_group, group.children.values())
    of_classes = {kind: own_members(kind) for kind in {group.__class__ for group in groups}}
    fields = [
        (name, field)
        for group in groups
        for name, field in getattr(group, "__dict__", {}).items()
        if callable(field) or (of_classes[group.__class__] and name not in _PLACE_OF_A_GROUP)
    ]
    members = (member for members in of_classes.values() for member in members)
    return [(name, member) for name, member in (*members, *fields) if not name.startswith("__")]


def search_with_members(pattern: str, dag: Dag, members: list[tuple[str, object]]) -> WordSearch:
    """For the pattern, and for the names of the members that lead to it, also through each other."""
    while True:
        search = search_in_dag(pattern, dag)
        names = {name for name, member in members if search.finds_in(member)}
        if not names:
            return search
        pattern += "".join(rf"|\.{re.escape(name)}\b" for name in sorted(names))
        members = [(name, member) for name, member in members if name not in names]
