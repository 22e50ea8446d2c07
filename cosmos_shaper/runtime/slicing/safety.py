"""When a worker may build less than the whole DAG, and what keeps that harmless on Airflow 2."""

import os
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from airflow.configuration import conf

from cosmos_shaper.predict.naming import name_in
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2
from cosmos_shaper.runtime.render.conversion import Conversion
from cosmos_shaper.runtime.slicing.deferred import CAN_DEFER
from cosmos_shaper.runtime.wiring.groups import in_mapped_group

_NEED_ALL_NODES = ("node_converters", "normalize_task_id", "group_nodes_by_folder")


def reason_to_build_all(conversion: Conversion, task_id: str) -> str | None:
    config, operator_args = conversion.arguments.get("render_config"), conversion.arguments.get("operator_args") or {}
    # Cosmos 1.8 appends to this list as it goes, so a task's arguments depend on the tasks before it.
    grows_exclude = isinstance(operator_args.get("exclude"), list) and getattr(
        config, "should_detach_multiple_parents_tests", False
    )
    reasons: Mapping[str, object] = {
        "[cosmos_shaper] slice_workers is off": not conf.getboolean("cosmos_shaper", "slice_workers", fallback=True),
        "the task is not one dbt node's": name_in(task_id) is None,
        "this Cosmos or Airflow lacks what a slice relies on": not CAN_DEFER or not _can_protect(conversion.dag),
        "the DAG has fail_stop": IS_AIRFLOW_2 and getattr(conversion.dag, "fail_stop", False),
        "the execution mode is airflow_async": conversion.mode == "airflow_async",
        "the group is mapped": in_mapped_group(conversion.group),
        "operator_args has a list for exclude, and tests are detached": grows_exclude,
        **{f"RenderConfig has {name}": getattr(config, name, None) for name in _NEED_ALL_NODES},
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def protect_the_run(dag: Any) -> None:
    """An Airflow 2 worker writes to the database what it concludes from its DAG. These last until it exits."""
    if not IS_AIRFLOW_2:
        return
    from airflow.models.taskinstance import TaskInstance

    dag.partial = True  # or tasks that are missing here are marked as removed
    os.environ["AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"] = "False"  # or children start early
    if not hasattr(TaskInstance.refresh_from_task, "keeps_priority"):
        TaskInstance.refresh_from_task = _keeping_priority(TaskInstance.refresh_from_task)


def _can_protect(dag: Any) -> bool:
    if not IS_AIRFLOW_2:
        return True
    from airflow.models.taskinstance import TaskInstance

    return hasattr(dag, "partial") and hasattr(TaskInstance, "refresh_from_task")


def _keeping_priority(refresh: Callable[..., None]) -> Callable[..., None]:
    """A task's weight counts its descendants, which a slice lacks. The scheduler has stored the right one."""

    @wraps(refresh)
    def refresh_from_task(instance: Any, task: Any, *positional: Any, **arguments: Any) -> None:
        stored = instance.priority_weight
        refresh(instance, task, *positional, **arguments)
        if stored is not None and getattr(task.get_dag(), "partial", False):
            instance.priority_weight = stored

    vars(refresh_from_task)["keeps_priority"] = True
    return refresh_from_task
