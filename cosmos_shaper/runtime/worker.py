"""Telling whether this parse is a worker's, and which task it is about to run."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType
from typing import NamedTuple, TypeVar

from cosmos_shaper.predict.naming import is_counted

_Item = TypeVar("_Item")


class Target(NamedTuple):
    dag_id: str
    task_id: str | None  # unknown under `airflow dags test`


def needed_dags(items: Iterable[_Item], key: Callable[[_Item], str] | None = None) -> Iterator[_Item]:
    """Yield every item, but on a worker only the one whose DAG is being run. When in doubt, yield every item.

    :param items: one for each DAG that the file makes.
    :param key: gives an item's DAG id. Without it, an item is its id, or has a `dag_id` key or attribute.
    """
    listed = list(items)
    ids = list(map(key or _dag_id_of, listed))  # also on the scheduler, so that a wrong key shows before a run
    target = current_target()
    if target is None or target.dag_id not in ids or is_counted(target.task_id or ""):
        return iter(listed)
    return (item for item, dag_id in zip(listed, ids, strict=True) if dag_id == target.dag_id)


def current_target() -> Target | None:
    # Airflow leaves the context set while the task runs, and a task that loads DAGs wants them whole.
    if "AIRFLOW_CTX_TASK_ID" in os.environ:
        return None
    if dag_id := os.environ.get("_AIRFLOW_PARSING_CONTEXT_DAG_ID"):
        return Target(dag_id, os.environ.get("_AIRFLOW_PARSING_CONTEXT_TASK_ID") or None)
    return _from_command_line() or _from_call_stack()


def _dag_id_of(item: object) -> str:
    found = item.get("dag_id") if isinstance(item, Mapping) else getattr(item, "dag_id", item)
    if not isinstance(found, str):
        raise TypeError(f"needed_dags cannot tell the DAG id of a {type(item).__name__}. Pass key=, which returns it.")
    return found


def _from_command_line() -> Target | None:
    """Airflow 2's KubernetesExecutor and SequentialExecutor set no context."""
    program, *words = sys.argv or [""]
    is_airflow = program.removesuffix(f"{os.sep}__main__.py").rpartition(os.sep)[2] == "airflow"
    if is_airflow and words[:2] == ["tasks", "run"] and len(words) > 3 and "-" not in (words[2][:1], words[3][:1]):
        return Target(words[2], words[3])
    return None


def _from_call_stack() -> Target | None:
    """On Airflow 2.6, LocalExecutor forks the scheduler and calls the command, which leaves no other sign."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "task_run":
            from cosmos_shaper.runtime.patches.registry import TASK_RUN

            if frame.f_globals.get("__name__") == TASK_RUN.owner and "args" in frame.f_locals and TASK_RUN.is_on():
                arguments = frame.f_locals["args"]
                return Target(arguments.dag_id, arguments.task_id)
        frame = frame.f_back
    return None
