"""Telling whether this parse is a worker's, and which task it is about to run."""

import os
import sys
from collections.abc import Iterator
from types import FrameType

# Airflow's functions that render a task's templates and call its callbacks.
_RUN_USER_CODE = frozenset(
    {"render_template", "render_template_fields", "_run_finished_callback", "_run_task_state_change_callbacks"}
)


class Target:
    def __init__(self, dag_id: str, task_id: str) -> None:
        self.dag_id, self.task_id = dag_id, task_id


def current_target() -> Target | None:
    # Airflow leaves the context set while the task runs, and a task that loads DAGs wants them whole.
    if "AIRFLOW_CTX_TASK_ID" in os.environ:
        return None
    dag_id, task_id = (os.environ.get(f"_AIRFLOW_PARSING_CONTEXT_{name}_ID") for name in ("DAG", "TASK"))
    if dag_id and task_id:  # `airflow dags test` names only the DAG, and may need the others
        target: Target | None = Target(dag_id, task_id)
    else:
        target = _from_command_line() or _from_call_stack()
    return None if target and _is_in_a_task() else target


def _is_in_a_task() -> bool:
    """A macro, or a callback after one has failed, may load DAGs before Airflow has set the task's variables."""
    named = (frame for frame in running_frames() if frame.f_code.co_name in _RUN_USER_CODE)
    return any(frame.f_globals.get("__name__", "").startswith("airflow.") for frame in named)


def running_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def _from_command_line() -> Target | None:
    """Airflow 2's KubernetesExecutor and SequentialExecutor set no context."""
    program, *words = sys.argv or [""]
    is_airflow = program.removesuffix(f"{os.sep}__main__.py").rpartition(os.sep)[2] == "airflow"
    if is_airflow and words[:2] == ["tasks", "run"] and len(words) > 3 and "-" not in (words[2][:1], words[3][:1]):
        return Target(words[2], words[3])
    return None


def _from_call_stack() -> Target | None:
    """On Airflow 2.6, LocalExecutor forks the scheduler and calls the command, which leaves no other sign."""
    for frame in running_frames():
        if frame.f_code.co_name == "task_run":
            from cosmos_shaper.runtime.patches.registry import TASK_RUN

            if frame.f_globals.get("__name__") == TASK_RUN.owner and "args" in frame.f_locals and TASK_RUN.is_on():
                arguments = frame.f_locals["args"]
                return Target(arguments.dag_id, arguments.task_id)
    return None
