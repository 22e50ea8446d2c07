"""Whether the user's templates, callbacks and macros, which run with a task, may ask about the tasks around it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cosmos_shaper.runtime.user_code import WordSearch

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

_ABOUT_OTHER_TASKS = (
    r"\b(tasks|tasks_map|task_dict|task_group\w*|task_count|has_task\w*|get_task\w*|roots|leaves|(up|down)stream_\w+"
    r"|\w+_relative\w+|priority_weight_total|topological_sort)\b|\.task_ids\b"
)


def part_that_asks_about_others(task: Task) -> str | None:
    """The name of the first such argument."""
    parts = {**vars(task), **{field: getattr(task, field, None) for field in task.template_fields}}
    parts |= {name: getattr(task.dag, name) for name in ("user_defined_macros", "user_defined_filters")}
    search = WordSearch(_ABOUT_OTHER_TASKS)
    for name, part in parts.items():
        is_bookkeeping = name == "task_group" or name.startswith("_BaseOperator__")
        if not is_bookkeeping and search.finds_in(part):
            return name.lstrip("_")
    return None
