"""Where Airflow 2 and 3 differ."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import sys
from importlib import import_module
from typing import Any

import airflow

KNOWN_PACKAGES = ("airflow", "cosmos", "cosmos_shaper")
IS_AIRFLOW_2 = airflow.__version__.startswith("2.")
IS_AIRFLOW_3_0 = airflow.__version__.startswith("3.0.")

if IS_AIRFLOW_2:
    from airflow.models.baseoperator import BaseOperator
    from airflow.models.dag import DAG
    from airflow.models.mappedoperator import MappedOperator
    from airflow.models.taskmixin import DAGNode, DependencyMixin
    from airflow.models.xcom_arg import XComArg
    from airflow.utils.edgemodifier import EdgeModifier
    from airflow.utils.task_group import MappedTaskGroup, TaskGroup
else:
    from airflow.sdk import DAG, BaseOperator, EdgeModifier, TaskGroup, XComArg
    from airflow.sdk.definitions._internal.mixins import DependencyMixin
    from airflow.sdk.definitions._internal.node import DAGNode
    from airflow.sdk.definitions.mappedoperator import MappedOperator
    from airflow.sdk.definitions.taskgroup import MappedTaskGroup

SetupTeardownContext = getattr(sys.modules[BaseOperator.__module__], "SetupTeardownContext", None)
# Airflow 3's works out whether it is active; Airflow 2's has a flag.
TaskGroupContext = getattr(sys.modules[TaskGroup.__module__], "TaskGroupContext", None) if IS_AIRFLOW_2 else None

__all__ = [
    "DAG",
    "IS_AIRFLOW_2",
    "IS_AIRFLOW_3_0",
    "KNOWN_PACKAGES",
    "BaseOperator",
    "DAGNode",
    "DependencyMixin",
    "EdgeModifier",
    "MappedOperator",
    "MappedTaskGroup",
    "SetupTeardownContext",
    "TaskGroup",
    "TaskGroupContext",
    "XComArg",
    "current_dag",
    "empty_operator",
    "task_exceptions",
]


def current_dag() -> Any:
    """That of the enclosing `with` block, if there is one."""
    if IS_AIRFLOW_2:
        from airflow.models.dag import DagContext

        return DagContext.get_current_dag()
    from airflow.sdk.definitions._internal.contextmanager import DagContext

    return DagContext.get_current()


def empty_operator(**arguments: Any) -> Any:
    if IS_AIRFLOW_2:
        from airflow.operators.empty import EmptyOperator

        return EmptyOperator(sla=None, **arguments)
    from airflow.providers.standard.operators.empty import EmptyOperator

    return EmptyOperator(**arguments)


def task_exceptions() -> Any:
    """The module of the exceptions that decide a task's state. Airflow 3.2 moved them."""
    moved = sys.modules.get("airflow.sdk.exceptions")
    return moved if hasattr(moved, "AirflowFailException") else import_module("airflow.exceptions")
