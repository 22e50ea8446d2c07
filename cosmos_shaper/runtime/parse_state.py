"""What we remember about a DAG while its file is being parsed."""

from typing import Any

from cosmos_shaper.runtime.ledger import Ledger


class ParseState:
    """Stands in for the DAG's `validate`, which Airflow calls when the file has run; then it takes itself away."""

    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self.ledger = Ledger()

    def __call__(self) -> Any:
        self.ledger.recheck()
        vars(self._dag).pop("validate", None)
        return self._dag.validate()

    def __reduce__(self) -> tuple[Any, ...]:
        return ParseState, (self._dag,)  # a copy of the DAG starts afresh


def state_of(dag: Any) -> ParseState:
    if "validate" not in vars(dag):
        vars(dag)["validate"] = ParseState(dag)
    state = vars(dag)["validate"]
    return state if isinstance(state, ParseState) else ParseState(dag)  # someone else holds the name
