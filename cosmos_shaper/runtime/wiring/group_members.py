"""What the user has added to the DAG's groups. A task may call that on any group, by any route."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cosmos_shaper.runtime.user_code import WordSearch, own_members, search_in_dag

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag

_REACHES_A_GROUP = r"task_group(_dict)?\b(?!\.group_id)"  # code lists each word once, so only a template shows that
_NOT_FOR_A_TASK = ("__init__", "__annotations__", "__dict__", "__weakref__", "_abc_impl", "tasks_map", "dbt_graph")


def members_of_groups(dag: Dag) -> list[object]:
    groups = dag.task_group.get_task_group_dict().values()
    members = [member for kind in {group.__class__ for group in groups} for member in own_members(kind)]
    of_every_group = getattr(dag.task_group, "__dict__", {})
    for group in groups:
        members += (field for field in getattr(group, "__dict__", {}).items() if field[0] not in of_every_group)
    return [member for name, member in members if name not in _NOT_FOR_A_TASK]


def search_with_members(pattern: str, dag: Dag, members: list[object]) -> WordSearch:
    """If one of them has the pattern, so has whatever reaches a group."""
    search = search_in_dag(pattern, dag)
    return search_in_dag(f"{pattern}|{_REACHES_A_GROUP}", dag) if search.finds_in(members) else search
