"""Cosmos's two classes, under their own names, so that a DAG file changes one import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cosmos import converter
from cosmos.airflow import dag, task_group

from cosmos_shaper.runtime.foreign_code import is_loading_changed
from cosmos_shaper.runtime.render.rendered import Rendered
from cosmos_shaper.runtime.render.sharing_graph import SharingGraph
from cosmos_shaper.runtime.render.waiting_graph import WaitingGraph
from cosmos_shaper.runtime.wiring.chaining import Chainable

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import GraphFactory


class DbtTaskGroup(Chainable, Rendered, task_group.DbtTaskGroup):
    """Cosmos's DbtTaskGroup, rendered faster. `>>` to or from it gets a buffer where one pays and is exact.

    :param slice_workers: on a worker, build only the dbt node that is about to run.
    """

    def __init__(self, *positional: Any, slice_workers: bool = False, **arguments: Any) -> None:
        def make_graph(**given: object) -> SharingGraph:
            # Given the DAG, Cosmos counts the nodes into its params.
            return (WaitingGraph if self._shaper_deferred and "dag" not in arguments else SharingGraph)(**given)

        with self._shaper_rendering(_unless_changed(make_graph), slice_workers=slice_workers):
            super().__init__(*positional, **arguments)


class DbtDag(Rendered, dag.DbtDag):
    """Cosmos's DbtDag, rendered faster.

    :param slice_workers: on a worker, build only the dbt node that is about to run.
    """

    def __init__(self, *positional: Any, slice_workers: bool = False, **arguments: Any) -> None:
        with self._shaper_rendering(_unless_changed(SharingGraph), slice_workers=slice_workers):
            super().__init__(*positional, **arguments)


def _unless_changed(make_graph: GraphFactory) -> GraphFactory:
    """Code that was put into Cosmos's loader must see what it sees in plain Cosmos."""
    plain: GraphFactory = converter.DbtGraph
    return plain if is_loading_changed() else make_graph
