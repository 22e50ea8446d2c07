"""Cosmos's two classes, under their own names, so that a DAG file changes one import."""

from typing import Any

from cosmos.airflow import dag, task_group

from cosmos_shaper.runtime.render.rendered import Rendered
from cosmos_shaper.runtime.render.sharing_graph import SharingGraph
from cosmos_shaper.runtime.render.waiting_graph import WaitingGraph
from cosmos_shaper.runtime.wiring.chaining import Chainable


class DbtTaskGroup(Chainable, Rendered, task_group.DbtTaskGroup):
    """Cosmos's DbtTaskGroup, rendered faster. `>>` to or from it gets a buffer where one pays and is exact.

    :param slice_workers: on a worker, build only the dbt node that is about to run.
    """

    def __init__(self, *positional: Any, slice_workers: bool = False, **arguments: Any) -> None:
        def make_graph(**given: object) -> SharingGraph:
            # Given the DAG, Cosmos counts the nodes into its params.
            return (WaitingGraph if self._deferred and "dag" not in arguments else SharingGraph)(**given)

        with self._rendering(make_graph, slice_workers=slice_workers):
            super().__init__(*positional, **arguments)


class DbtDag(Rendered, dag.DbtDag):
    """Cosmos's DbtDag, rendered faster.

    :param slice_workers: on a worker, build only the dbt node that is about to run.
    """

    def __init__(self, *positional: Any, slice_workers: bool = False, **arguments: Any) -> None:
        with self._rendering(SharingGraph, slice_workers=slice_workers):
            super().__init__(*positional, **arguments)
