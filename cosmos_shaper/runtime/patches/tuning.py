"""The tuned path: while Cosmos renders, what it would look up for every operator is looked up once."""

import gc
import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

from cosmos_shaper.runtime.compat import DAG
from cosmos_shaper.runtime.patches.operator_tuning import operator_short_cuts
from cosmos_shaper.runtime.patches.swap import swapped


class _InspectOnce:
    """Stands in for `inspect` in Cosmos's operator modules, which ask about the same few constructors."""

    def __init__(self, _: object) -> None:
        self.signature = cache(inspect.signature)
        self.getfullargspec = cache(inspect.getfullargspec)

    def __getattr__(self, name: str) -> Any:
        return getattr(inspect, name)


def _hash_by_id(dag: Any) -> int:
    # Airflow's own lists every task id, for each end of each `>>`. Equal DAGs have equal ids, so this will do.
    return hash(dag.dag_id)


@contextmanager
def tuned(execution_mode: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(collector_paused())
        with suppress(ImportError):  # Cosmos reports a missing provider itself
            import_module(f"cosmos.operators.{execution_mode}")
        for name in {"local", "_k8s_common", execution_mode}:
            module = sys.modules.get(f"cosmos.operators.{name}")
            stack.enter_context(swapped(module, "inspect", _InspectOnce))
            stack.enter_context(swapped(module, "has_non_empty_dependencies_file", cache))
        for short_cut in operator_short_cuts():
            stack.enter_context(short_cut)
        hashed = next(base for base in DAG.__mro__ if "__hash__" in vars(base))
        if hashed is not object:
            stack.enter_context(swapped(hashed, "__hash__", lambda _: _hash_by_id))
        yield


@contextmanager
def collector_paused() -> Iterator[None]:
    """Nearly all that a render makes stays alive, so collecting would only walk it again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
