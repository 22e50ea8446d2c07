"""What we remember about a DAG while its file is being parsed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.slicing.slice import Slice
    from cosmos_shaper.runtime.types import Dag, Group, Node, Task
    from cosmos_shaper.runtime.wiring.dag_joins import DagJoins

_VALIDATE = registry.VALIDATE.name
_ON_THE_PLAIN_PATH = "_parse_state"


class ParseState:
    """Stands in for the DAG's `validate`, which Airflow calls when the file has run; then it takes itself away.

    A worker needs only the slice and the scheduler only the joins, so each is imported on first use.
    """

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._joins: DagJoins | None = None
        self._slice: Slice | None = None

    @property
    def joins(self) -> DagJoins:
        if self._joins is None:
            from cosmos_shaper.runtime.wiring.dag_joins import DagJoins

            self._joins = DagJoins()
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

    def postpone_until_built(self, action: Callable[[], None], groups: Sequence[Node]) -> bool:
        return self._slice is not None and self._slice.postpone_until_built(action, groups)

    def build_all_before_listing(self, groups: Sequence[Group]) -> None:
        if self._slice:
            self._slice.build_all_before_listing(groups)

    def finish(self) -> None:
        if self._slice:
            self._slice.finish()
        if self._joins:
            self._joins.recheck_buffers()

    def __call__(self) -> None:
        self.finish()
        vars(self._dag).pop(_VALIDATE, None)
        self._dag.validate()

    def __reduce__(self) -> tuple[object, ...]:
        return ParseState, (self._dag,)  # a copy of the DAG starts afresh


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
        vars(buffer)["prepare_template"] = partial(_finish_on_the_plain_path, buffer.dag)


def _finish_on_the_plain_path(dag: Dag) -> None:
    if state := vars(dag).pop(_ON_THE_PLAIN_PATH, None):
        state.finish()
