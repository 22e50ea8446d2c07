"""A loaded DAG as plain data, and whether the scheduler and the UI can take it."""

from __future__ import annotations

import json
import signal
import time
from typing import Any

from airflow.serialization import serialized_objects

from cosmos_shaper.dagfile.probe.imports import imports_held_back
from cosmos_shaper.dagfile.probe.marks import IMPORT_HELD_BACK
from cosmos_shaper.dagfile.probe.values import dag_arguments, groups_to_compare, task_arguments
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.runtime.compat import BaseOperator
from cosmos_shaper.runtime.wiring.buffer_safety import buffer_rule, may_precede_buffer, skips_children
from cosmos_shaper.runtime.wiring.groups import ancestry, is_branch, is_teardown


def describe_dags(
    dags: list[tuple[Any, list[Any]]], walk: Walk | None, side_effects: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each DAG with those of its tasks that are to be described.

    What one task imports as it runs may change the file's values, so all that import nothing come first.
    """
    with imports_held_back():
        found = [_describe_dag(dag, tasks, walk, side_effects) for dag, tasks in dags]
    if not walk:
        return found
    if any(_must_import(owner) for described in found for owner in (described, *described["tasks"].values())):
        walk.forget_values()
    for (dag, tasks), described in zip(dags, found):  # noqa: B905, as Python 3.8 has no `strict`
        if _must_import(described):
            described.update(dag_arguments(dag, walk, side_effects))
        importers = [task for task in tasks if _must_import(described["tasks"][task.task_id])]
        described["tasks"].update(describe_tasks(importers, walk))
        described["group_values"] = groups_to_compare(dag, described, walk)
    return found


def _must_import(described: dict[str, Any]) -> bool:
    return IMPORT_HELD_BACK in described["imported_code"]


def _describe_dag(dag: Any, tasks: list[Any], walk: Walk | None, side_effects: dict[str, Any]) -> dict[str, Any]:
    return {
        "dag_id": dag.dag_id,
        "is_scheduled": type(dag.timetable).__name__ != "NullTimetable",
        **(dag_arguments(dag, walk, side_effects) if walk else {}),
        "tasks": describe_tasks(tasks, walk),
    }


def describe_tasks(tasks: list[Any], walk: Walk | None) -> dict[str, Any]:
    """With a walk, also all that is needed to compare them."""
    return {task.task_id: {**_describe(task), **(_to_compare(task, walk) if walk else {})} for task in tasks}


def _to_compare(task: Any, walk: Walk) -> dict[str, Any]:
    if task.template_ext and isinstance(task, BaseOperator):
        task.resolve_template_files()  # as Airflow does when it loads the file
    return {
        **task_arguments(task, walk),
        "is_branch": is_branch(task),
        "skips_children": skips_children(getattr(task, "operator_class", None) or type(task)),
        "is_teardown": is_teardown(task),
        "groups": [group.node_id for group in ancestry(task)[1:-1]],
        "starts": task.start_date.timestamp() if task.start_date else None,
        "ends": task.end_date.timestamp() if task.end_date else None,
    }


def _describe(task: Any) -> dict[str, Any]:
    operator = getattr(task, "operator_class", None) or type(task)
    is_empty = bool(getattr(task, "inherits_from_empty_operator", False))
    hooks = (task.on_execute_callback, task.on_success_callback, task.outlets, task.inlets)
    outlets = (
        task.outlets if isinstance(task.outlets, (list, tuple)) else ()
    )  # a mapped task keeps a single one as it is
    return {
        "operator": f"{operator.__module__}.{operator.__name__}" if isinstance(operator, type) else task.task_type,
        "downstream": list(task.downstream_task_ids),
        "trigger_rule": str(getattr(task.trigger_rule, "value", task.trigger_rule)),
        "may_follow_buffer": buffer_rule(task) is not None,
        "may_precede_buffer": may_precede_buffer(task),
        "is_empty": is_empty,
        "takes_worker": not is_empty or any(hooks),
        "depends_on_past": bool(task.depends_on_past),
        "priority_weight": task.priority_weight,
        "waits_for": (task.external_dag_id, task.external_task_ids) if task.task_type == "LinkedDagSensor" else None,
        "aliases": sum(type(outlet).__name__ == "DatasetAlias" for outlet in outlets),
    }


def serialize(dag: Any, *, and_draw: bool) -> dict[str, Any]:
    serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    found: dict[str, Any] = {}
    step = "does not serialize"
    try:
        start = time.perf_counter()
        text = json.dumps(serializer.to_dict(dag), sort_keys=True)
        found.update(serialize_seconds=time.perf_counter() - start, serialized_bytes=len(text))
        if and_draw:
            restored = serializer.from_dict(json.loads(text))
            step = "fails the UI's sort"
            signal.signal(signal.SIGALRM, _give_up)  # on a cycle, Airflow 3.1's sort never ends
            signal.alarm(10 + int(20 * found["serialize_seconds"]))
            _draw(restored)
    except Exception as error:
        found["serialize_error"] = f"{step}: {type(error).__name__}: {error}"
    signal.alarm(0)
    return found


def _give_up(*_: object) -> None:
    raise TimeoutError("it does not end")


def _draw(dag: Any) -> None:
    from airflow.utils.dag_edges import dag_edges

    groups = dag.task_group.get_task_group_dict()
    for group in groups.values():
        takes_groups = "group_dict" in group.topological_sort.__code__.co_varnames  # or it lists them at each call
        group.topological_sort(**({"group_dict": groups} if takes_groups else {}))
    dag_edges(dag)
