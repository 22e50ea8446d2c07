"""When a worker may build less than the whole DAG, and what keeps that harmless on Airflow 2."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING

from cosmos_shaper.predict.naming import name_in
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.patch import setting
from cosmos_shaper.runtime.slicing.deferred import can_defer
from cosmos_shaper.runtime.wiring.chaining import can_catch_every_join
from cosmos_shaper.runtime.wiring.groups import in_mapped_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.types import Dag, Task, TaskInstance

_NEED_ALL_NODES = ("node_converters", "normalize_task_id", "group_nodes_by_folder")


def reason_to_build_all(conversion: Conversion, task_id: str) -> str | None:
    if not setting("slice_workers"):
        return "[cosmos_shaper] slice_workers is off"
    if name_in(task_id) is None:
        return "the task is not one dbt node's"
    if not _has_every_patch(conversion):
        return "this Cosmos or Airflow lacks what a slice relies on"
    if IS_AIRFLOW_2 and getattr(conversion.dag, "fail_stop", False):
        return "the DAG has fail_stop"
    if conversion.mode == "airflow_async":
        return "the execution mode is airflow_async"
    if in_mapped_group(conversion.group):
        return "the group is mapped"
    config, operator_args = conversion.arguments.get("render_config"), conversion.arguments.get("operator_args") or {}
    # Cosmos 1.8 appends to this list as it goes, so a task's arguments depend on the tasks before it.
    if isinstance(operator_args.get("exclude"), list) and getattr(
        config, "should_detach_multiple_parents_tests", False
    ):
        return "operator_args has a list for exclude, and tests are detached"
    for option in _NEED_ALL_NODES:
        if getattr(config, option, None):
            return f"RenderConfig has {option}"
    return None


def protect_the_run(dag: Dag) -> None:
    """An Airflow 2 worker writes to the database what it concludes from its DAG. These last until it exits."""
    if not IS_AIRFLOW_2:
        return
    from airflow.models import taskinstance

    dag.partial = True  # or tasks that are missing here are marked as removed
    os.environ["AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"] = "False"  # or children start early
    registry.REFRESH_FROM_TASK.replace_for_good(taskinstance.TaskInstance, _keeping_priority)


def _has_every_patch(conversion: Conversion) -> bool:
    if not (can_defer(conversion.mode) and can_catch_every_join() and registry.TASK_DICTS.is_on()):
        return False
    if not IS_AIRFLOW_2:
        return True
    from airflow.models import taskinstance

    can_be_partial = hasattr(conversion.dag, "partial") and registry.PARTIAL_DAG.is_on()
    return can_be_partial and registry.REFRESH_FROM_TASK.applies_to(taskinstance.TaskInstance)


def _keeping_priority(refresh: Callable[..., None]) -> Callable[..., None]:
    """A task's weight counts its descendants, which a slice lacks. The scheduler has stored the right one."""
    if hasattr(refresh, "keeps_priority"):
        return refresh

    @wraps(refresh)
    def refresh_from_task(instance: TaskInstance, task: Task, *positional: object, **arguments: object) -> None:
        stored = instance.priority_weight
        refresh(instance, task, *positional, **arguments)
        if stored is not None and getattr(task.get_dag(), "partial", False):
            instance.priority_weight = stored

    vars(refresh_from_task)["keeps_priority"] = True
    return refresh_from_task
