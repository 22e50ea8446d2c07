"""The tuned path: while Cosmos renders, what it would look up for every operator is looked up once."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.compat import DAG
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.collector import collector_paused
from cosmos_shaper.runtime.patches.operator_tuning import operator_short_cuts

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag


class _InspectOnce:
    """Stands in for `inspect` in Cosmos's operator modules, which ask about the same few constructors."""

    def __init__(self, _: object) -> None:
        self.signature = cache(inspect.signature)
        self.getfullargspec = cache(inspect.getfullargspec)

    def __getattr__(self, name: str) -> object:
        return getattr(inspect, name)


def _hash_by_id(dag: Dag) -> int:
    return hash(dag.dag_id)  # equal DAGs have equal ids


@contextmanager
def tuned(execution_mode: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(collector_paused())
        with suppress(ImportError):  # Cosmos reports a missing provider itself
            import_module(f"cosmos.operators.{execution_mode}")
        for name in {"local", "_k8s_common", execution_mode}:
            module = sys.modules.get(f"cosmos.operators.{name}")
            stack.enter_context(registry.INSPECT.swapped(module, _InspectOnce))
            stack.enter_context(registry.DEPENDENCIES_FILE.swapped(module, cache))
        for short_cut in operator_short_cuts():
            stack.enter_context(short_cut)
        defines_hash = next(base for base in DAG.__mro__ if "__hash__" in vars(base))
        if defines_hash is not object:
            stack.enter_context(registry.DAG_HASH.swapped(defines_hash, lambda _: _hash_by_id))
        yield
