"""Airflow's cluster policies, which see and change a DAG after its file has run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from airflow import settings
from airflow.policies import hookimpl

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Task

ON_LOAD = ("dag_policy", "task_policy")
_KNOWN = (__name__, "cosmos.plugin.cluster_policy")  # Cosmos's only picks a queue from the one task
_THIS_PLUGIN = sys.modules[__name__]
# For the DAG that Airflow is loading: what to do after its policies, and the last task that they will get.
_waiting: dict[int, list[Callable[[], object]]] = {}
_last_task: dict[int, list[Callable[[], object]]] = {}


def active_policy(names: tuple[str, ...] = ON_LOAD) -> str | None:
    """The first of these that airflow_local_settings or a plugin defines."""
    manager = _manager()
    for name in names:
        if manager is None or getattr(getattr(settings, name, None), "__module__", None) != settings.__name__:
            return name
        if any(hook.function.__module__ not in _KNOWN for hook in getattr(manager.hook, name).get_hookimpls()):
            return name
    return None


def after_policies(dag: Dag, action: Callable[[], object]) -> None:
    """Airflow has no hook for that moment, so this module becomes a plugin that wraps the others."""
    manager = _manager()
    if manager is None or not active_policy():
        return
    if not manager.is_registered(_THIS_PLUGIN):
        manager.register(_THIS_PLUGIN)
    others = [other for other in _waiting.get(id(dag), ()) if other != action]
    _waiting.clear()
    _last_task.clear()
    _waiting[id(dag)] = [*others, action]


@hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
def task_policy(task: Task) -> Iterator[None]:
    """Airflow calls it for each task in turn, after `dag_policy`."""
    if _waiting and (actions := _waiting.pop(id(task.get_dag()), None)):
        _last_task[id(next(reversed(task.dag.task_dict.values())))] = actions
    yield
    for action in _last_task.pop(id(task), ()):
        action()


def _manager() -> Any:
    if hasattr(settings, "get_policy_plugin_manager"):
        return settings.get_policy_plugin_manager()
    return getattr(settings, "POLICY_PLUGIN_MANAGER", None)
