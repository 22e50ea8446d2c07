"""What a DAG file has done since its slice began, so that the full DAG can be built in the file's own order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

    Steps = list[Callable[[], None]]

# All that a join reads of a task, or that Cosmos sets once the task is made.
_READ_BY_JOINS = (
    *("trigger_rule", "wait_for_downstream", "is_setup", "is_teardown", "owner", "start_date", "end_date"),
    *("depends_on_past", "producer_task_id"),  # under WATCHER
)


class Journal:
    def __init__(self) -> None:
        self._steps: Steps = []
        self._originals: dict[int, tuple[Any, Any]] = {}
        self._tasks: dict[int, Task] = {}
        self.used_ids: set[str] = set()  # the DAG's real set, once the slice is open
        self._new_ids: set[str] = set()

    def add(self, step: Callable[[], None]) -> None:
        self._steps.append(step)

    def keep_original(self, container: dict[str, Any] | set[str]) -> None:
        """The container may be about to change. The replay starts from what it holds now."""
        if id(container) not in self._originals:
            self._originals[id(container)] = container, container.copy()

    def note_attributes(self, tasks: Iterable[Task]) -> None:
        """The steps that follow are to find these tasks as they are now."""
        for task in tasks:
            self._tasks[id(task)] = task
            self.add(partial(_set_attributes, task, _attributes(task)))

    def note_id(self, node_id: str) -> None:
        """Airflow 2 refuses a group whose name, without its prefix, is taken. So an earlier step must not see this."""
        self._new_ids.add(node_id)
        self.add(partial(self._put_back, node_id))

    def _put_back(self, node_id: str) -> None:
        if node_id in self._new_ids:
            self.used_ids.add(node_id)

    @contextmanager
    def without_new_ids(self) -> Iterator[None]:
        hidden = self.used_ids & self._new_ids
        self.used_ids -= hidden
        try:
            yield
        finally:
            self.used_ids |= hidden

    @contextmanager
    def set_aside(self) -> Iterator[Steps]:
        """Steps within the block are out of turn. They go to the caller, not to the replay."""
        in_turn, self._steps = self._steps, []
        try:
            yield self._steps
        finally:
            self._steps = in_turn

    def replay(self) -> None:
        latest = [(task, _attributes(task)) for task in self._tasks.values()]
        for container, original in self._originals.values():
            container.clear()
            container.update(original)
        self._new_ids &= self.used_ids  # on Airflow 3, a group that is given only its DAG has a set of its own
        self.used_ids -= self._new_ids
        steps, self._steps = self._steps, []
        for step in steps:
            step()
        for task, values in latest:
            _set_attributes(task, values)


def _attributes(task: Task) -> list[object]:
    return [getattr(task, name, None) for name in _READ_BY_JOINS]


def _set_attributes(task: Task, values: list[object]) -> None:
    for name, value in zip(_READ_BY_JOINS, values, strict=True):
        if getattr(task, name, None) != value:
            setattr(task, name, value)
