"""When a worker may build less than the whole DAG, and what keeps that harmless on Airflow 2."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from cosmos_shaper.model.naming import SENSOR_PREFIX, name_in
from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, DAGNode, SetupTeardownContext
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.patch import setting
from cosmos_shaper.runtime.policies import ON_LOAD, active_policy
from cosmos_shaper.runtime.slicing.deferred import can_defer
from cosmos_shaper.runtime.slicing.inputs import Inputs
from cosmos_shaper.runtime.slicing.join_hooks import can_postpone_joins
from cosmos_shaper.runtime.slicing.own_code import hook_into_making, overridden_method
from cosmos_shaper.runtime.slicing.run_time_code import part_that_asks_about_others
from cosmos_shaper.runtime.slicing.run_time_questions import complete_slice_among
from cosmos_shaper.runtime.wiring.chaining import can_catch_every_join
from cosmos_shaper.runtime.wiring.groups import in_mapped_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.types import Dag, Task, TaskInstance

_NEED_ALL_NODES = ("node_converters", "normalize_task_id", "normalize_task_display_name", "group_nodes_by_folder")
_POLICIES = (*ON_LOAD, "task_instance_mutation_hook") if IS_AIRFLOW_2 else ON_LOAD  # those that a worker calls


def reason_to_build_all(conversion: Conversion, task_id: str) -> str | None:
    if not setting("slice_workers"):
        return "[cosmos_shaper] slice_workers is off"
    has_batches = conversion.owner._shaper_has_batches
    may_be_a_sensor = conversion.owner._shaper_has_sensors and SENSOR_PREFIX in task_id
    if name_in(task_id) is None and not (has_batches or may_be_a_sensor):
        return "the task is not one dbt node's"
    if not _has_every_patch(conversion):
        return "this Cosmos or Airflow lacks what a slice relies on"
    if reason := _reason_from_policies():
        return reason
    if getattr(SetupTeardownContext, "active", False):
        return "the group is in a `with setup >> teardown` block"
    if IS_AIRFLOW_2 and getattr(conversion.dag, "fail_stop", False):
        return "the DAG has fail_stop"
    if conversion.mode == "airflow_async":
        return "the execution mode is airflow_async"
    if hook := hook_into_making(conversion):
        return f"your own {hook} may run as the tasks are made"
    if in_mapped_group(conversion.group):
        return "the group is mapped"
    config, operator_args = conversion.arguments.get("render_config"), conversion.arguments.get("operator_args") or {}
    inputs = Inputs([operator_args], [])
    if inputs.hold_part_of_a_dag:  # for a model with an owner, Cosmos copies them deeply
        return "operator_args hold the DAG, a group or a task"
    inputs.add([conversion.dag.default_args, conversion.group.default_args], [])
    if inputs.hold_an_iterator:
        return "operator_args or default_args hold an iterator, which an earlier task may use up"
    # Cosmos 1.8 appends to this list as it goes, so a task's arguments depend on the tasks before it.
    if isinstance(operator_args.get("exclude"), list) and getattr(
        config, "should_detach_multiple_parents_tests", False
    ):
        return "operator_args has a list for exclude, and tests are detached"
    # There, each test operator may append its handler to the file's own list of callbacks.
    if conversion.mode not in ("local", "virtualenv", "watcher") and (
        conversion.arguments.get("on_warning_callback") or operator_args.get("on_warning_callback")
    ):
        return "a task in a container has an on_warning_callback"
    for option in _NEED_ALL_NODES:
        if getattr(config, option, None) and not (has_batches and option == "node_converters"):
            return f"RenderConfig has {option}"
    return None


def reason_to_give_up(task: Task) -> str | None:
    """What can be known only when the file has run."""
    if IS_AIRFLOW_2 and getattr(task.dag, "fail_stop", False):
        return "the DAG has fail_stop"
    if IS_AIRFLOW_2 and any(isinstance(inlet, (str, DAGNode)) for inlet in getattr(task, "inlets", ())):
        return "the task takes its inlets from the tasks before it"
    if method := overridden_method(task.dag):
        return f"your own {method} may look at the tasks"
    if _feeds_a_mapped_node(task):
        return "a task is mapped over this one's result"
    if part := part_that_asks_about_others(task):
        return f"a template or code in {part} may ask about other tasks"
    return _reason_from_policies()


def protect_the_run(dag: Dag, task_id: str) -> None:
    """An Airflow 2 worker writes to the database what it concludes from its DAG. These last until it exits."""
    if not IS_AIRFLOW_2:
        return
    from airflow.models import taskinstance

    dag.partial = True  # or tasks that are missing here are marked as removed
    os.environ["AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"] = "False"  # or children start early
    registry.REFRESH_FROM_TASK.replace_for_good(taskinstance.TaskInstance, _keeping_priority)
    registry.WRITE_DAG_ROW.replace_for_good(DAG, _completing_first)
    parents = dag.task_dict[task_id].upstream_task_ids  # it would check its trigger rule against too few
    while parents:
        dag.task_dict[parents.pop()].downstream_task_ids.discard(task_id)


def _feeds_a_mapped_node(task: Task) -> bool:
    """A worker stores the length of its result only if it finds such a node among the task's children."""
    nodes = [*task.dag.task_dict.values(), *task.dag.task_group.get_task_group_dict().values()]
    mapped = (node for node in nodes if hasattr(node, "iter_mapped_dependencies"))
    return any(source.node_id == task.task_id for node in mapped for source in node.iter_mapped_dependencies())


def _reason_from_policies() -> str | None:
    policy = active_policy(_POLICIES)
    return policy and f"the cluster has a {policy}"


def _has_every_patch(conversion: Conversion) -> bool:
    if not (can_defer(conversion.mode) and can_catch_every_join() and can_postpone_joins()):
        return False
    if not registry.TASK_DICTS.is_on():
        return False
    if not IS_AIRFLOW_2:
        return True
    from airflow.models import taskinstance

    can_be_partial = hasattr(conversion.dag, "partial") and registry.PARTIAL_DAG.is_on()
    can_keep_priority = registry.REFRESH_FROM_TASK.applies_to(taskinstance.TaskInstance)
    return can_be_partial and can_keep_priority and registry.WRITE_DAG_ROW.applies_to(DAG)


def _completing_first(method: Any) -> Any:
    """The DAG's row sums up all its tasks: their owners, limits and datasets."""
    write = method.__func__
    if hasattr(write, "completes_slices"):
        return method

    @wraps(write)
    def bulk_write_to_db(owner: type, dags: list[Dag], *positional: object, **arguments: object) -> object:
        complete_slice_among(dags, "the task writes the DAG's row")
        return write(owner, dags, *positional, **arguments)

    vars(bulk_write_to_db)["completes_slices"] = True
    return classmethod(bulk_write_to_db)  # type: ignore[arg-type]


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
