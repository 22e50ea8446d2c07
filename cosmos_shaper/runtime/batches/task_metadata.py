"""Getting a batch's made-up node as far as its converter, in each version of Cosmos."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from cosmos.airflow import graph as cosmos_graph
from cosmos.core.graph.entities import Task as TaskMetadata

from cosmos_shaper.runtime.batches.batched_plan import RESOURCE_TYPE
from cosmos_shaper.runtime.patches import registry


def reaching_the_converter() -> AbstractContextManager[None]:
    return registry.TASK_METADATA.swapped(cosmos_graph, _knowing_batches)


def _knowing_batches(describe: Callable[..., object]) -> Callable[..., object]:
    def create_task_metadata(node: Any, *positional: object, **arguments: object) -> object:
        if node.resource_type.value == RESOURCE_TYPE:
            return TaskMetadata(id=node.name)
        return describe(node, *positional, **arguments)

    return create_task_metadata
