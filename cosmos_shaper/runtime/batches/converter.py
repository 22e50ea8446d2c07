"""The node converter with which Cosmos makes a batch's task, from the arguments that it gives every other task."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosmos.airflow import graph as cosmos_graph
from cosmos.core.graph.entities import Task as TaskMetadata

from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.compat import task_exceptions
from cosmos_shaper.runtime.plan.settling import with_criteria

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Group, Task

_OUR_OPERATORS = {
    "local": "cosmos_shaper.runtime.batches.local.DbtBatchLocalOperator",
    "virtualenv": "cosmos_shaper.runtime.batches.virtualenv.DbtBatchVirtualenvOperator",
}
_OTHER_SELECTIONS = ("models", "selector")


def batch_task(
    *,
    dag: Dag,
    task_group: Group,
    node: Any,
    execution_mode: Any,
    task_args: Mapping[str, Any],
    on_warning_callback: object = None,
    enable_owner_inheritance: bool | None = True,
    **_: object,
) -> Task | None:
    mode, settings = execution_mode.value, node.config["meta"].get("cosmos") or {}
    arguments = {name: value for name, value in task_args.items() if name not in _OTHER_SELECTIONS}
    if override_profile := getattr(cosmos_graph, "_override_profile_if_needed", None):
        override_profile(arguments, settings.get("profile_config") or {})
    arguments |= settings.get("operator_kwargs") or {}
    arguments |= {
        "select": " ".join(node.config["select"]),
        "exclude": with_criteria(arguments.get("exclude"), node.config["exclude"]),
        "indirect_selection": "cautious",
    }
    on_warning = arguments.pop("on_warning_callback", None)
    on_warning = on_warning_callback or on_warning
    operator_class = _OUR_OPERATORS.get(mode) or cosmos_graph.calculate_operator_class(execution_mode, "DbtBuild")
    if mode not in _OUR_OPERATORS:
        arguments |= _for_a_container(operator_class, mode, on_warning, node.config["select"])
    metadata = TaskMetadata(
        id=node.name,
        owner=str(node.config["meta"].get("owner") or "") if enable_owner_inheritance else "",
        operator_class=operator_class,
        arguments=arguments,
        extra_context={
            "dbt_node_config": {**node.context_dict, "config": {"meta": node.config["meta"]}},
            "dbt_dag_task_group_identifier": f"{dag.dag_id}__{task_group.group_id}",
            "dbt_batch": node.config["batch"],
        },
    )
    try:
        task: Task | None = cosmos_graph.create_airflow_task(metadata, dag, task_group=task_group)
    except task_exceptions().DuplicateTaskIdFound as error:
        if task_group.prefix_group_id:
            raise
        raise UsageError(
            f"DbtLayers: the batch {node.name!r} is named after its folder, and a layer or another task has that id. "
            "Give the layer a name that no folder has, or leave out as_dbt_dag and prefix_group_id=False."
        ) from error
    if task is not None and mode in _OUR_OPERATORS:
        vars(task)["on_warning_callback"] = on_warning  # older build operators take none
    return task


def _for_a_container(operator_class: str, mode: str, on_warning: object, select: list[str]) -> dict[str, object]:
    if any(criterion.endswith("*") for criterion in select):
        warnings.warn(
            f"The plan's batches select whole folders, and in {mode} mode nothing checks that these hold no new model. "
            f"Run `cosmos-shaper shape` with --execution-mode {mode}.",
            stacklevel=1,
        )
    if not on_warning:
        return {}
    module, _, name = operator_class.rpartition(".")
    operator = getattr(import_module(module), name)
    if any("on_warning_callback" in inspect.signature(base.__init__).parameters for base in operator.__mro__):
        return {"on_warning_callback": on_warning}
    warnings.warn(f"A batch cannot call on_warning_callback, as Cosmos's {name} takes none.", stacklevel=1)
    return {}
