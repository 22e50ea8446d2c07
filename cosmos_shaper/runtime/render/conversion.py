"""One run of Cosmos's converter, for one group or DAG, on the tuned path."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from cosmos import converter

from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.collector import collector_paused

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Converter, Dag, ExecutionConfig, GraphFactory, Group


def execution_mode(arguments: Mapping[str, Any]) -> str:
    config: ExecutionConfig | None = arguments.get("execution_config")
    return str(getattr(config.execution_mode, "value", config.execution_mode)) if config else "local"


class Conversion:
    def __init__(
        self, convert: Callable[..., None], owner: Converter, arguments: dict[str, Any], make_graph: GraphFactory
    ) -> None:
        self.owner = owner
        self.arguments = arguments
        self.dag: Dag = arguments.get("dag") or owner.dag
        self.group: Group = arguments.get("task_group") or self.dag.task_group
        self.mode = execution_mode(arguments)
        self.convert = convert
        self._make_graph = make_graph

    @contextmanager
    def making_tasks(self, *, of_one_node: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            if not of_one_node:  # there, the short cuts cost more than they save
                from cosmos_shaper.runtime.patches.tuning import tuned

                stack.enter_context(tuned(self.mode))
            if self.owner._shaper_has_batches:
                from cosmos_shaper.runtime.batches.task_metadata import reaching_the_converter

                stack.enter_context(reaching_the_converter())
            yield

    def run(self, *, makes_tasks: bool = True) -> None:
        with (
            self.making_tasks() if makes_tasks else collector_paused(),
            registry.DBT_GRAPH.swapped(converter, lambda _: self._make_graph),
        ):
            self.convert(self.owner, **self.arguments)
        if rendered := getattr(self.owner.dbt_graph, "rendered", None):
            rendered()
