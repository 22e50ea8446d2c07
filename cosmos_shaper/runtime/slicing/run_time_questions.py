"""While a slice's task runs, code that may read the DAG's tasks or edges gets the whole DAG first.

This covers what no search of words can: a library's callback, a listener, a name that is put together.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from types import FunctionType, MemberDescriptorType
from typing import TYPE_CHECKING, Any

from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, BaseOperator, MappedOperator, TaskGroup
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.render.rendered import Rendered
from cosmos_shaper.runtime.user_modules import is_standard
from cosmos_shaper.runtime.wiring.groups import GROUP_EDGES, TASK_EDGES
from cosmos_shaper.runtime.worker import running_frames

if TYPE_CHECKING:
    from cosmos_shaper.runtime.slicing.watched import Watched
    from cosmos_shaper.runtime.types import Dag

_GUARDED_NAMES: dict[type, tuple[str, ...]] = {
    DAG: ("task_dict", "edge_info", "__deepcopy__", *([registry.TASK_COUNT.name] if IS_AIRFLOW_2 else [])),
    TaskGroup: ("children", "used_group_ids", *GROUP_EDGES),
    BaseOperator: TASK_EDGES,
    MappedOperator: TASK_EDGES,
    Rendered: ("tasks_map",),
}
_running: _RunningSlice | None = None


def guard_the_run(dag: Dag, stand_ins: list[Watched], complete: Callable[[str], None]) -> None:
    """This lasts until the worker exits."""
    global _running
    _running = _RunningSlice([dag, *(stand_in.real for stand_in in stand_ins)], complete)
    for stand_in in stand_ins:  # the file may have handed one on, as to a callback
        stand_in.report_to(_running.before_using_a_stand_in)
    for owner, names in _GUARDED_NAMES.items():
        for name in names:
            if not isinstance(original := vars(owner).get(name), _GuardedAttribute):
                setattr(owner, name, _GuardedAttribute(name, original))


def complete_slice_among(dags: Iterable[Dag], reason: str) -> None:
    """For a question that Airflow's own code asks."""
    if _running and any(id(dag) in _running.parts for dag in dags):
        _running.complete(reason)


class _RunningSlice:
    def __init__(self, parts: list[object], complete: Callable[[str], None]) -> None:
        self.parts = {id(part): part for part in parts}  # Airflow runs a copy of the task, which shares its sets
        self._complete = complete
        self._loaders = {frame.f_code for frame in running_frames()}  # such as Celery, which will also run the task
        self._lock = threading.RLock()
        self._is_completing = False

    def before_using_a_stand_in(self, _method: str) -> None:
        self.before_reading("tasks or edges that the DAG file has kept")

    def before_reading(self, name: str) -> None:
        with self._lock:
            if self.parts and not self._is_completing and (asker := self._asker()):
                self.complete(f"{asker} reads {name} as the task runs")

    def complete(self, reason: str) -> None:
        with self._lock:
            self._is_completing = True
            try:
                self._complete(reason)
            finally:
                self._is_completing = False
            self.parts.clear()

    def _asker(self) -> str | None:
        """The file of the nearest code that is not Airflow's or Cosmos's, if one of those has called it."""
        asker = None
        for frame in running_frames():
            module = str(frame.f_globals.get("__name__") or "")  # a template has none
            if is_standard(module) and not module.startswith("airflow.providers."):
                if asker and module.startswith(("airflow.", "cosmos.")):
                    return asker
                if module == "threading" and frame.f_code not in self._loaders:
                    return asker or "another thread"
            elif frame.f_code not in self._loaders:
                asker = asker or frame.f_code.co_filename
        return None


class _GuardedAttribute:
    """The value stays where it was, in the instance's dictionary or slot, or it is a method."""

    def __init__(self, name: str, original: object) -> None:
        self._name = name
        self._slot = original if isinstance(original, MemberDescriptorType) else None
        self._method = original if isinstance(original, FunctionType) else None

    def __get__(self, owner: object, _: object = None) -> Any:
        if owner is None:
            return self._method or self
        value = self._read(owner)
        if _running and (id(value) in _running.parts or id(owner) in _running.parts):
            _running.before_reading(self._name)
            return self._read(owner)
        return value

    def __set__(self, owner: object, value: object) -> None:
        if self._slot:
            self._slot.__set__(owner, value)
        else:
            vars(owner)[self._name] = value

    def _read(self, owner: object) -> object:
        if original := self._slot or self._method:
            return original.__get__(owner)
        try:
            return vars(owner)[self._name]
        except KeyError:
            raise AttributeError(self._name) from None
