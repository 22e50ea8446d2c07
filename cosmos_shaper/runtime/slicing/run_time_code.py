"""Whether the user's templates, callbacks and macros, which run with a task, may ask about the tasks around it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cosmos_shaper.runtime.user_code import GIVEN_TO_A_PLUGIN, rendering_parts, search_in_dag, work_of

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

_ABOUT_OTHER_TASKS = (
    r"\b((?<!params\.)tasks|render_template|tasks_map|task_dict|task_group\w*(?! ?\.group_id)|task_count|has_task\w*"
    r"|roots|leaves|get_\w+_relative\w+|(up|down)stream_(list|task_ids|group_ids)"
    r"|get_task(_instances?|_group\w*)?|get_upstreams_\w+|\w*teardowns|iter_mapped_dependants|(get_)?edge_info"
    r"|priority_weight_total|topological_sort|partial_subset|sub_dag|subdags|(get_)?tree_view|set_task_\w+_state"
    r"|set_dag_run_state\w*|mark_tasks|deepcopy|clear_task_instances)\b"
    r"|(\.|\[.)task_ids\b|\bdag(\[| *\| *attr\b)"
    r"|(dag| )\.owner\b"  # a DAG's owner lists those of all its tasks
    rf"|{GIVEN_TO_A_PLUGIN}"
)


def part_that_asks_about_others(task: Task) -> str | None:
    """The name of the first such argument."""
    search = search_in_dag(_ABOUT_OTHER_TASKS, task.dag)
    parts = {**vars(task), **rendering_parts(task), "callback": _dbt_callbacks(task), "the operator": work_of(task)}
    for name, part in parts.items():
        is_bookkeeping = name == "task_group" or name.startswith("_BaseOperator__")
        if not is_bookkeeping and search.finds_in(part):
            return name.lstrip("_")
    return None


def _dbt_callbacks(task: Task) -> list[object]:
    """Cosmos takes one or a list, and each as a function or as its import path."""
    given = getattr(task, "callback", None)
    callbacks = given if isinstance(given, list) else [given]
    return [_named_by(callback) if isinstance(callback, str) else callback for callback in callbacks]


def _named_by(import_path: str) -> list[object]:
    from cosmos_shaper.runtime.imported_modules import named_by

    return list(named_by(import_path))
