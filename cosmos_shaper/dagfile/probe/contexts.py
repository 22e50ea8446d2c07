"""The `with DAG` and `with TaskGroup` blocks that are open, on Airflow 2 and 3."""

from __future__ import annotations

from typing import Any

from cosmos_shaper.runtime.compat import IS_AIRFLOW_2

if IS_AIRFLOW_2:
    from airflow.models.dag import DagContext
    from airflow.utils.task_group import TaskGroupContext
else:
    from airflow.sdk.definitions._internal.contextmanager import DagContext, TaskGroupContext


def current_group(dag: Any) -> Any:
    return TaskGroupContext.get_current_task_group(dag) if IS_AIRFLOW_2 else TaskGroupContext.get_current(dag)


def start_registering(module_name: str) -> None:
    DagContext.current_autoregister_module_name = module_name


def registered_dags() -> list[Any]:
    return [dag for dag, _ in DagContext.autoregistered_dags]
