"""What we remember about a DAG while its file is being parsed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.sensors import Sensors
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.slicing.slice import Slice
    from cosmos_shaper.runtime.types import BufferSides, Dag, Node, Task
    from cosmos_shaper.runtime.wiring.dag_joins import DagJoins

_VALIDATE = registry.VALIDATE.name
_ON_THE_PLAIN_PATH = "_parse_state"
_DAG_FILE_PREFIX = "unusual_prefix_"  # of the module that Airflow makes of one


class ParseState:
    """Stands in for the DAG's `validate`, which Airflow calls when the file has run. It stays while there are buffers.

    A worker needs only the slice and the scheduler only the joins, so each is imported on first use.
    """

    def __init__(self, dag: Dag, buffers: dict[str, BufferSides] | None = None) -> None:
        self._dag = dag
        self._buffers = buffers or {}  # those whose joins are no longer kept
        self._joins: DagJoins | None = None
        self._slice: Slice | None = None
        self._seen: set[str] = set()

    @property
    def joins(self) -> DagJoins:
        if self._joins is None:
            from cosmos_shaper.runtime.policies import after_policies
            from cosmos_shaper.runtime.wiring.dag_joins import DagJoins

            self._joins = DagJoins()
            after_policies(self._dag, self._recheck_buffers)  # a `dag_policy` may make the first join
        return self._joins

    def defer(self, conversion: Conversion) -> bool:
        """On a worker of this DAG, make the group part of its slice, if that is safe."""
        target = current_target()
        if not (target and target.task_id and target.dag_id == self._dag.dag_id):
            return False
        if vars(self._dag).get(_VALIDATE) is not self:  # we would not learn when the file ends
            return False
        if self._slice is None:
            from cosmos_shaper.runtime.slicing.slice import Slice

            self._slice = Slice(self._dag, target.task_id)
        return bool(self._slice.add(conversion))

    def offer_sensors(self, sensors: Sensors) -> None:
        if self._slice:
            self._slice.offer_sensors(sensors)

    def postpone_until_built(self, action: Callable[[], None], groups: Sequence[Node]) -> bool:
        return self._slice is not None and self._slice.postpone_until_built(action, groups)

    def postpone_join(self, join: Callable[[], None], nodes: Sequence[Node]) -> bool:
        return self._slice is not None and self._slice.postpone_join(join, nodes, may_add_buffer=True)

    def finish(self) -> None:
        if self._slice:
            self._slice.finish()
            if self._slice.is_partial:  # its replay must find the earlier joins as they were, and then finishes again
                return
        self._recheck_buffers()
        self._buffers, self._joins = self._all_buffers(), None
        if self._buffers:
            from cosmos_shaper.runtime.policies import after_policies

            after_policies(self._dag, self._recheck_buffers)

    def finish_once_a_load(self, buffer_id: str) -> None:
        """Airflow comes to each buffer in turn, so one that comes again starts another load."""
        if not self._seen or buffer_id in self._seen:
            self._seen.clear()
            self.finish()
        self._seen.add(buffer_id)

    def __call__(self) -> None:
        if _is_called_by_a_running_file(sys._getframe(1)):
            if self._slice:
                self._slice.complete("the DAG file calls validate()")
            self._recheck_buffers()
        else:
            self.finish()
            if not (self._buffers or self._joins) and vars(self._dag).get(_VALIDATE) is self:
                del vars(self._dag)[_VALIDATE]
        validate = type(self._dag).validate
        validate(self._dag)
        if not validate.__module__.startswith("airflow."):  # the user's own may have changed a rule
            self._recheck_buffers()

    def __reduce__(self) -> tuple[object, ...]:
        return ParseState, (self._dag, self._all_buffers())  # ids only: a copy has other tasks, or fewer

    def _all_buffers(self) -> dict[str, BufferSides]:
        return self._buffers | (self._joins.buffers() if self._joins else {})

    def _recheck_buffers(self) -> None:
        if self._joins:
            self._joins.recheck_buffers()
        if buffers := self._all_buffers():
            from cosmos_shaper.runtime.wiring.buffer_repair import repair_buffers

            repair_buffers(self._dag, buffers)


def _is_called_by_a_running_file(caller: FrameType) -> bool:
    """A DAG file may call `validate`, itself or through a DagBag, and go on. A program's `__main__` is no DAG file."""
    is_airflow = caller.f_globals.get("__name__", "").startswith("airflow.")
    frame: FrameType | None = caller
    while frame:
        module = frame.f_globals.get("__name__", "")
        is_dag_file = module.startswith(_DAG_FILE_PREFIX) if is_airflow else not module.startswith("__")
        if frame.f_code.co_name == "<module>" and is_dag_file:
            return True
        frame = frame.f_back
    return False


def state_of(dag: Dag) -> ParseState:
    attributes = vars(dag)
    for name in (_VALIDATE, _ON_THE_PLAIN_PATH):
        if isinstance(state := attributes.get(name), ParseState):
            return state
    may_replace = _VALIDATE not in attributes and registry.VALIDATE.is_on()  # someone else may hold the name
    state = ParseState(dag)
    attributes[_VALIDATE if may_replace else _ON_THE_PLAIN_PATH] = state
    return state


def recheck_when_loaded(buffer: Task) -> None:
    """On the plain path, our own task tells us that the file has run, through a hook that every operator has."""
    if _ON_THE_PLAIN_PATH in vars(buffer.dag):
        vars(buffer)["prepare_template"] = partial(_finish_on_the_plain_path, buffer.dag, buffer.task_id)


def _finish_on_the_plain_path(dag: Dag, buffer_id: str) -> None:
    state_of(dag).finish_once_a_load(buffer_id)
