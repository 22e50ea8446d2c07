"""The one way in which our groups and DAGs are rendered: at once, or as part of a worker's slice."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from cosmos import converter

from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches.swap import swapped
from cosmos_shaper.runtime.render.conversion import Conversion

CAN_SUPPLY_GRAPH = hasattr(converter, "DbtGraph")


class Rendered:
    """For a subclass of Cosmos's DbtTaskGroup or DbtDag."""

    _deferred: Any = None  # in a slice, what renders it

    @contextmanager
    def _rendering(self, make_graph: Callable[..., Any], *, slice_workers: bool) -> Iterator[None]:
        """Wraps the call of Cosmos's constructor."""
        self._slice_workers = slice_workers

        def take_over(convert: Callable[..., None]) -> Callable[..., None]:
            def construct(owner: Any, *positional: Any, **arguments: Any) -> None:
                if owner is not self or positional:
                    convert(owner, *positional, **arguments)
                    return
                conversion = Conversion(convert, owner, arguments, make_graph)
                if not (slice_workers and state_of(conversion.dag).defer(conversion)):
                    conversion.run()

            vars(construct)["__signature__"] = inspect.signature(convert)  # Cosmos sorts its arguments by this
            return construct

        with swapped(converter.DbtToAirflowConverter, "__init__", take_over):
            yield

    @cached_property
    def dbt_graph(self) -> Any:
        """Cosmos sets this itself, except in a slice, where it is loaded only if someone asks."""
        if self._deferred:
            return self._deferred.whole_graph()
        raise AttributeError("dbt_graph")
