"""What we remember about a DAG while its file is being parsed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.slicing.slice import Slice
    from cosmos_shaper.runtime.wiring.dag_joins import DagJoins


class ParseState:
    """Stands in for the DAG's `validate`, which Airflow calls when the file has run; then it takes itself away.

    A worker needs only the slice and the scheduler only the joins, so each is imported on first use.
    """

    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self._joins: DagJoins | None = None
        self._slice: Slice | None = None

    @property
    def joins(self) -> "DagJoins":
        if self._joins is None:
            from cosmos_shaper.runtime.wiring.dag_joins import DagJoins

            self._joins = DagJoins()
        return self._joins

    def defer(self, conversion: "Conversion") -> bool:
        """On a worker of this DAG, make the group part of its slice, if that is safe."""
        target = current_target()
        if not (target and target.task_id and target.dag_id == self._dag.dag_id):
            return False
        if vars(self._dag).get("validate") is not self:  # we would not learn when the file ends
            return False
        from cosmos_shaper.runtime.slicing.slice import Slice

        own: Slice = self._slice or Slice(self._dag, target.task_id)
        self._slice = own
        return own.add(conversion)

    def postpone_until_built(self, action: Callable[[], None], groups: list[Any]) -> bool:
        return self._slice is not None and self._slice.postpone_until_built(action, groups)

    def build_all_before_listing(self, groups: list[Any]) -> None:
        if self._slice:
            self._slice.build_all_before_listing(groups)

    def __call__(self) -> Any:
        if self._slice:
            self._slice.finish()
        if self._joins:
            self._joins.recheck_buffers()
        vars(self._dag).pop("validate", None)
        return self._dag.validate()

    def __reduce__(self) -> tuple[Any, ...]:
        return ParseState, (self._dag,)  # a copy of the DAG starts afresh


def state_of(dag: Any) -> ParseState:
    if "validate" not in vars(dag):
        vars(dag)["validate"] = ParseState(dag)
    state = vars(dag)["validate"]
    return state if isinstance(state, ParseState) else ParseState(dag)  # someone else holds the name
