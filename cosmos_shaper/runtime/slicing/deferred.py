"""A group or DAG whose nodes Cosmos renders one by one, and only when they are asked for."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, update_wrapper
from typing import TYPE_CHECKING

from cosmos import converter
from cosmos.airflow import graph as cosmos_graph

from cosmos_shaper.predict.naming import node_name, test_task
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.tuning import tuned
from cosmos_shaper.runtime.render.conversion import Conversion

if TYPE_CHECKING:
    from cosmos_shaper.runtime.patches.patch import Patch
    from cosmos_shaper.runtime.types import DbtGraph, DbtNode, Node, Task, TaskMetadata


def can_defer(execution_mode: str) -> bool:
    needed = [registry.GENERATE_NODE, registry.CREATE_TASK, registry.CALCULATE_LEAVES, registry.NODE_EDGES]
    if execution_mode.startswith("watcher"):
        needed.append(registry.WATCHER_PRODUCER)
    return registry.BUILD_GRAPH.applies_to(converter) and all(patch.applies_to(cosmos_graph) for patch in needed)


class Deferred:
    """Cosmos's `build_airflow_graph` runs once for each request. What an earlier run made is handed back to it."""

    def __init__(self, conversion: Conversion) -> None:
        self.conversion = conversion
        conversion.owner._deferred = self
        self.prefix: str = conversion.group.child_id("")
        # A loop may change one config between groups.
        conversion.arguments["render_config"] = copy.deepcopy(conversion.arguments.get("render_config"))
        self._graph: DbtGraph | None = None
        self._is_whole = False
        self._arguments: dict[str, object] = {}
        self._made: dict[str, Node | None] = {}  # by node id, or by task id for what stands outside a node
        self._producer: dict[str, Node] = {}

    def __deepcopy__(self, _: object) -> Deferred:
        return self

    def whole_graph(self) -> DbtGraph:
        graph = self._loaded(None)
        self._is_whole = True
        return graph

    def build(self, name: str | None) -> dict[str, Node]:
        """The nodes of one name, or all. Returns their entries of `tasks_map`."""
        graph = self._loaded(name) if name else self.whole_graph()
        if name and not graph.filtered_nodes:
            return {}
        with self._only(name), tuned(self.conversion.mode), self.conversion.group:
            built = cosmos_graph.build_airflow_graph(**{**self._arguments, "nodes": graph.filtered_nodes})
        return {key: task for key, task in built.items() if task is not None}

    def _loaded(self, name: str | None) -> DbtGraph:
        if self._graph is None:
            self._graph = self._prepare()
        if not self._is_whole and hasattr(self._graph, "focus"):
            self._graph.focus(name)
        return self._graph

    def _prepare(self) -> DbtGraph:
        """Let the converter do all but the last step, and keep the arguments that it has made for that."""
        owner = self.conversion.owner
        tasks_map = owner.tasks_map

        def keep(**arguments: object) -> dict[str, Node]:
            self._arguments = arguments
            return tasks_map

        with (
            registry.BUILD_GRAPH.swapped(converter, lambda _: keep),
            registry.PROJECT_HASH.swapped(converter.DbtToAirflowConverter, lambda _: _nothing),
        ):
            self.conversion.run()
        graph: DbtGraph = vars(owner).pop("dbt_graph")
        return graph

    @contextmanager
    def _only(self, name: str | None) -> Iterator[None]:
        inside_node = False
        watches = self.conversion.mode.startswith("watcher")  # its consumers are set up from its producer

        def node_once(generate: Callable[..., Node | None], /, *, node: DbtNode, **arguments: object) -> Node | None:
            nonlocal inside_node
            if name and node_name(node.unique_id) != name:
                return None
            if node.unique_id not in self._made:
                inside_node = True
                self._made[node.unique_id] = generate(node=node, **arguments)
                inside_node = False
            return self._made[node.unique_id]

        def task_once(
            create: Callable[..., Task], /, task: TaskMetadata, *positional: object, **arguments: object
        ) -> Node | None:
            if inside_node:
                return create(task, *positional, **arguments)
            if task.id not in self._made and (not name or watches or task.id == test_task(name)):
                self._made[task.id] = create(task, *positional, **arguments)
            return self._made.get(task.id)

        def producer_once(
            add: Callable[..., object], /, *, tasks_map: dict[str, Node], **arguments: object
        ) -> Node | None:
            if not self._producer:
                add(tasks_map=self._producer, **arguments)
            tasks_map.update(self._producer)
            return next(iter(self._producer.values()))

        stand_ins: dict[Patch, Callable[..., object]] = {
            registry.GENERATE_NODE: node_once,
            registry.CREATE_TASK: task_once,
            registry.WATCHER_PRODUCER: producer_once,
        }
        if name:
            stand_ins |= {registry.CALCULATE_LEAVES: _nothing, registry.NODE_EDGES: _nothing}
        with ExitStack() as stack:
            for patch, stand_in in stand_ins.items():
                stack.enter_context(patch.swapped(cosmos_graph, partial(_standing_in, stand_in)))
            yield


def _standing_in(stand_in: Callable[..., object], original: Callable[..., object]) -> Callable[..., object]:
    return update_wrapper(partial(stand_in, original), original)


def _nothing(*_: object, **__: object) -> tuple[()]:
    return ()
