"""Telling whether this parse is a worker's, and which task it is about to run."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from functools import partial
from itertools import groupby
from types import FrameType
from typing import Any, TypeVar

from cosmos_shaper.model.naming import is_counted

_Item = TypeVar("_Item")
_READY_MADE = (list, tuple, set, frozenset, dict, range, str, MappingView)  # reading these twice changes nothing
_UNKNOWN = object()
_GROUP_OF_ROWS = type(next(groupby([0]))[1])
# Airflow's functions that render a task's templates and call its callbacks.
_RUN_USER_CODE = frozenset(
    {"render_template", "render_template_fields", "_run_finished_callback", "_run_task_state_change_callbacks"}
)


class Target:
    def __init__(self, dag_id: str, task_id: str) -> None:
        self.dag_id, self.task_id = dag_id, task_id


def needed_dags(items: Iterable[_Item], key: Callable[[_Item], str | None] | None = None) -> Iterator[_Item]:
    """Yield every item, but on a worker only the one whose DAG is being run. When in doubt, yield every item.

    :param items: one for each DAG that the file makes.
    :param key: gives an item's DAG id, or None if it makes no DAG. Without it, an item is its id, or has a `dag_id`
        key or attribute. An item for which it raises is yielded.
    """
    target = current_target()
    wanted = None if target is None or is_counted(target.task_id) else target.dag_id
    if wanted and _is_in_an_imported_module():
        logging.getLogger(__name__).info("needed_dags yields every item, because another file imports this one.")
        wanted = None
    if key and wanted is None:
        return iter(items)
    dag_id_of = partial(_dag_id_by, key) if key else _dag_id_of
    if isinstance(items, _READY_MADE) and wanted not in list(map(dag_id_of, items)):
        if wanted:
            logging.getLogger(__name__).info("No item has the id %s, so needed_dags yields all.", wanted)
        return iter(items)
    return _one_by_one(items, dag_id_of, wanted)


def _is_in_an_imported_module() -> bool:
    """The importer may read what any round has left behind."""
    running = (frame for frame in running_frames() if frame.f_code.co_name == "<module>")
    return sum(frame.f_globals.get("__name__") != "__main__" for frame in running) > 1


def _dag_id_by(key: Callable[[_Item], str | None], item: _Item) -> object:
    """The loop may skip or mend an item that its key cannot read, or take settings from it."""
    try:
        return key(item)
    except Exception:
        logging.getLogger(__name__).debug("The key of needed_dags has raised.", exc_info=True)
        return _UNKNOWN


def _one_by_one(items: Iterable[_Item], dag_id_of: Callable[[_Item], object], wanted: str | None) -> Iterator[_Item]:
    """An item may last only until the next is taken, as one of `groupby` does, so none is taken early."""
    is_found = isinstance(items, _READY_MADE)
    skipped: list[Callable[[], Any]] = []
    for item in items:
        dag_id = dag_id_of(item)  # also on the scheduler, so that a missing key shows before a run
        if wanted is None or dag_id == wanted:
            is_found, skipped = True, []
            yield item
        elif dag_id is _UNKNOWN:  # no item may have the id, and then all must have come in their order
            earlier, skipped = [*skipped, _kept(item)], []
            yield from (restore() for restore in earlier)
        elif not is_found:
            skipped.append(_kept(item))
    if skipped:
        logging.getLogger(__name__).info("No item has the id %s, so needed_dags yields all that it skipped.", wanted)
        for restore in skipped:
            yield restore()


def _kept(item: Any) -> Callable[[], Any]:
    """Gives the item later as it is now, though its generator goes on to use up its rows or refill its dict."""
    if type(item) is tuple:
        members = list(map(_kept, item))
        return lambda: tuple(restore() for restore in members)
    if type(item) is _GROUP_OF_ROWS:
        return list(item).__iter__
    if type(item) in (dict, list, set):
        copy = item.copy()
        return lambda: item if item == copy else copy
    return lambda: item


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
    for frame in running_frames():
        if frame.f_code.co_name == "task_run":
            from cosmos_shaper.runtime.patches.registry import TASK_RUN

            if frame.f_globals.get("__name__") == TASK_RUN.owner and "args" in frame.f_locals and TASK_RUN.is_on():
                arguments = frame.f_locals["args"]
                return Target(arguments.dag_id, arguments.task_id)
    return None
