"""A group or DAG whose nodes Cosmos renders one by one, and only when they are asked for."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, update_wrapper
from typing import Any

from cosmos import converter
from cosmos.airflow import graph as cosmos_graph

from cosmos_shaper.predict.naming import node_name, test_task
from cosmos_shaper.runtime.patches.swap import swapped
from cosmos_shaper.runtime.patches.tuning import tuned
from cosmos_shaper.runtime.render.conversion import Conversion

_BUILDERS = ("generate_task_or_group", "create_airflow_task", "calculate_leaves", "create_airflow_task_dependencies")
CAN_DEFER = hasattr(converter, "build_airflow_graph") and all(hasattr(cosmos_graph, name) for name in _BUILDERS)


class Deferred:
    """Cosmos's `build_airflow_graph` runs once for each request. What an earlier run made is handed back to it."""

    def __init__(self, conversion: Conversion) -> None:
        self.conversion = conversion
        conversion.owner._deferred = self
        self.prefix: str = conversion.group.child_id("")
        # A loop may change one config between groups.
        conversion.arguments["render_config"] = copy.deepcopy(conversion.arguments.get("render_config"))
        self._graph: Any = None
        self._is_whole = False
        self._arguments: dict[str, Any] = {}
        self._made: dict[str, Any] = {}  # by node id, or by task id for what stands outside a node
        self._producer: dict[str, Any] = {}

    def __deepcopy__(self, _: object) -> "Deferred":
        return self

    def whole_graph(self) -> Any:
        graph = self._loaded(None)
        self._is_whole = True
        return graph

    def build(self, name: str | None) -> dict[str, Any]:
        """The nodes of one name, or all. Returns their entries of `tasks_map`."""
        graph = self._loaded(name) if name else self.whole_graph()
        if name and not graph.filtered_nodes:
            return {}
        with self._only(name), tuned(self.conversion.mode), self.conversion.group:
            built = cosmos_graph.build_airflow_graph(**{**self._arguments, "nodes": graph.filtered_nodes})
        return {key: task for key, task in built.items() if task is not None}

    def _loaded(self, name: str | None) -> Any:
        if self._graph is None:
            self._prepare()
        if not self._is_whole and hasattr(self._graph, "focus"):
            self._graph.focus(name)
        return self._graph

    def _prepare(self) -> None:
        """Let the converter do all but the last step, and keep the arguments that it has made for that."""
        owner = self.conversion.owner
        tasks_map = owner.tasks_map

        def keep(**arguments: Any) -> Any:
            self._arguments = arguments
            return tasks_map

        with (
            swapped(converter, "build_airflow_graph", lambda _: keep),
            # It reads the whole project, for the DAG's description.
            swapped(converter.DbtToAirflowConverter, "_add_dbt_project_hash_to_dag_docs", lambda _: _nothing),
        ):
            self.conversion.run()
        self._graph = vars(owner).pop("dbt_graph")

    @contextmanager
    def _only(self, name: str | None) -> Iterator[None]:
        inside_node = False
        watches = self.conversion.mode.startswith("watcher")  # its consumers are set up from its producer

        def node_once(generate: Callable[..., Any], /, *, node: Any, **arguments: Any) -> Any:
            nonlocal inside_node
            if name and node_name(node.unique_id) != name:
                return None
            if node.unique_id not in self._made:
                inside_node = True
                self._made[node.unique_id] = generate(node=node, **arguments)
                inside_node = False
            return self._made[node.unique_id]

        def task_once(create: Callable[..., Any], /, task: Any, *positional: Any, **arguments: Any) -> Any:
            if inside_node:
                return create(task, *positional, **arguments)
            if task.id not in self._made and (not name or watches or task.id == test_task(name)):
                self._made[task.id] = create(task, *positional, **arguments)
            return self._made.get(task.id)

        def producer_once(add: Callable[..., Any], /, *, tasks_map: dict[str, Any], **arguments: Any) -> Any:
            if not self._producer:
                add(tasks_map=self._producer, **arguments)
            tasks_map.update(self._producer)
            return next(iter(self._producer.values()))

        stand_ins: dict[str, Callable[..., Any]] = {
            "generate_task_or_group": node_once,
            "create_airflow_task": task_once,
            "_add_watcher_producer_task": producer_once,
        }
        if name:
            stand_ins |= {"calculate_leaves": _nothing, "create_airflow_task_dependencies": _nothing}
        with ExitStack() as stack:
            for function, stand_in in stand_ins.items():
                stack.enter_context(swapped(cosmos_graph, function, partial(_standing_in, stand_in)))
            yield


def _standing_in(stand_in: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    return update_wrapper(partial(stand_in, original), original)


def _nothing(*_: object, **__: object) -> tuple[()]:
    return ()
