"""Whether the user's templates, callbacks and macros, which run with a task, may ask about the tasks around it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cosmos_shaper.runtime.user_code import WordSearch, rendering_parts
from cosmos_shaper.runtime.user_modules import is_installed, named_by

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Task

_ABOUT_OTHER_TASKS = (
    r"\b(tasks|tasks_map|task_dict|task_group\w*|task_count|has_task\w*|roots|leaves|(up|down)stream_\w+|\w+_relative\w+"
    r"|get_task(_instances?|_group\w*)?|get_upstreams_\w+|\w*teardowns|iter_mapped_dependants|(get_)?edge_info"
    r"|priority_weight_total|topological_sort|partial_subset|sub_dag|subdags|(get_)?tree_view|set_task_\w+_state)\b"
    r"|(\.|\[.)(task_ids|clear)\b"
    r"|(?<!task)\.owner\b"  # a DAG's owner lists those of all its tasks
    r"|macros\.\w+\.\w+\([^}]*\b(dag|dag_run|task|ti|task_instance)\b(?!\.)"  # a plugin's macro is given one
)


def part_that_asks_about_others(task: Task) -> str | None:
    """The name of the first such argument."""
    methods = (rf"\.{name}\b" for name in _asking_methods(task.dag))
    search = WordSearch("|".join([_ABOUT_OTHER_TASKS, *methods]), task.dag)
    for name, part in {**vars(task), **rendering_parts(task), "callback": _dbt_callbacks(task)}.items():
        is_bookkeeping = name == "task_group" or name.startswith("_BaseOperator__")
        if not is_bookkeeping and search.finds_in(part):
            return name.lstrip("_")
    return None


def _dbt_callbacks(task: Task) -> list[object]:
    """Cosmos takes one or a list, and each as a function or as its import path."""
    given = getattr(task, "callback", None)
    callbacks = given if isinstance(given, list) else [given]
    return [list(named_by(callback)) if isinstance(callback, str) else callback for callback in callbacks]


def _asking_methods(dag: Dag) -> list[str]:
    """All that the user's DAG class adds, if any of it asks, since they may call each other."""
    if not WordSearch(_ABOUT_OTHER_TASKS, dag).finds_in(type(dag)):
        return []
    own_classes = [base for base in type(dag).__mro__ if not is_installed(base.__module__)]
    return [name for base in own_classes for name in vars(base) if not name.startswith("__")]
