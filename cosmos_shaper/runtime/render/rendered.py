"""The one way in which our groups and DAGs are rendered: at once, or as part of a worker's slice."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, cast

from cosmos import converter

from cosmos_shaper.runtime.foreign_code import is_foreign
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.render.conversion import Conversion

if TYPE_CHECKING:
    from cosmos_shaper.runtime.slicing.deferred import Deferred
    from cosmos_shaper.runtime.types import Converter, DbtGraph, GraphFactory

_signature_of = lru_cache(maxsize=1)(inspect.signature)


def can_supply_graph() -> bool:
    may_replace = registry.DBT_GRAPH.applies_to(converter) and not is_foreign(converter.DbtGraph)
    return may_replace and registry.CONVERTER.applies_to(converter.DbtToAirflowConverter)


class Rendered:
    """For a subclass of Cosmos's DbtTaskGroup or DbtDag. The prefix keeps our names apart from a user's subclass's."""

    _shaper_deferred: Deferred | None = None  # in a slice, what renders it
    _shaper_has_passes = _shaper_has_batches = _shaper_has_sensors = False  # it is part of a plan that has some

    @contextmanager
    def _shaper_rendering(self, make_graph: GraphFactory, *, slice_workers: bool) -> Iterator[None]:
        """Wraps the call of Cosmos's constructor."""
        self._shaper_slice_workers = slice_workers

        def take_over(convert: Callable[..., None]) -> Callable[..., None]:
            def construct(owner: Converter, *positional: object, **arguments: object) -> None:
                if owner is not cast("Converter", self) or positional:
                    convert(owner, *positional, **arguments)
                    return
                conversion = Conversion(convert, owner, arguments, make_graph)
                if not (slice_workers and state_of(conversion.dag).defer(conversion)):
                    conversion.run()

            vars(construct)["__signature__"] = _signature_of(convert)  # Cosmos sorts its arguments by this
            return construct

        with registry.CONVERTER.swapped(converter.DbtToAirflowConverter, take_over):
            yield

    @cached_property
    def dbt_graph(self) -> DbtGraph:
        """Cosmos sets this itself, except in a slice, where it is loaded only if someone asks."""
        if self._shaper_deferred:
            return self._shaper_deferred.whole_graph()
        raise AttributeError("dbt_graph")
