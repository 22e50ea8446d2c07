"""A group or DAG whose nodes Cosmos renders one by one, and only when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, update_wrapper
from typing import TYPE_CHECKING

from cosmos import converter, settings
from cosmos.airflow import graph as cosmos_graph

from cosmos_shaper.model.naming import PRODUCER, node_name, test_task
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, TaskGroupContext
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.patches.collector import collector_paused
from cosmos_shaper.runtime.render.conversion import Conversion
from cosmos_shaper.runtime.slicing.inputs import Inputs
from cosmos_shaper.runtime.wiring.groups import ancestry, is_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.patches.patch import Patch
    from cosmos_shaper.runtime.slicing.journal import Journal, Steps
    from cosmos_shaper.runtime.types import Dag, DbtGraph, DbtNode, Group, Node, Task, TaskMetadata

_READ_FROM_THE_DAG = ("dag_id", "default_args", "params", "start_date", "end_date")
_READ_FROM_THE_GRAPH = ("filtered_nodes", "tests_per_model")
_COSMOS_S_OWN = ("nodes", "tests_per_model")  # among the arguments that it builds from


def can_defer(execution_mode: str) -> bool:
    needed = [registry.GENERATE_NODE, registry.CREATE_TASK, registry.CALCULATE_LEAVES, registry.NODE_EDGES]
    if execution_mode.startswith("watcher"):
        needed.append(registry.WATCHER_PRODUCER)
    return registry.BUILD_GRAPH.applies_to(converter) and all(patch.applies_to(cosmos_graph) for patch in needed)


class Deferred:
    """Cosmos's `build_airflow_graph` runs once for each request. What an earlier run made is handed back to it."""

    def __init__(self, conversion: Conversion, journal: Journal) -> None:
        """All but the making of tasks happens now: Cosmos may raise, read files, or change a shared profile."""
        self.conversion, self._journal = conversion, journal
        conversion.owner._shaper_deferred = self
        self.prefix: str = conversion.group.child_id("")
        self._tasks_map = conversion.owner.tasks_map
        self._arguments: dict[str, object] = {}
        self._graph = self._prepare()
        self._is_whole = False
        configs = self._graph.project, self._graph.execution_config, self._graph.render_config
        self._inputs = Inputs(
            [*configs, *(value for name, value in self._arguments.items() if name not in _COSMOS_S_OWN)],
            [
                (conversion.group, "default_args"),
                *((group, "prefix_group_id") for group in ancestry(conversion.group)),
                *((conversion.dag, name) for name in _READ_FROM_THE_DAG),
            ],
        )
        # By node id, or by task id for what stands outside a node: what was made, and the steps that added it.
        self._made: dict[str, tuple[Node | None, Steps]] = {}
        self._made_from: dict[str, DbtNode] = {}
        self._producer: dict[str, Node] = {}

    def __deepcopy__(self, _: object) -> Deferred:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return type(None), ()

    def whole_graph(self) -> DbtGraph:
        with self._inputs.as_they_were():
            self._focus(None)
        for key, made in self._made_from.items():  # a plan loads them anew, and their tasks hold parts of the old ones
            node = self._graph.filtered_nodes[key]
            node.config, node.tags, node.depends_on = made.config, made.tags, made.depends_on
        self._inputs.add([], [(self._graph, name) for name in _READ_FROM_THE_GRAPH if name in vars(self._graph)])
        return self._graph

    def reason_to_build_all(self, name: str) -> str | None:
        if hasattr(self._graph, "gets_criteria") and self._graph.gets_criteria(name):
            return f"the plan moves a test of {name} to another task"
        if self._producer and self._may_hold(name):  # Cosmos would set the new task up from it as it is now
            return f"the DAG file asks for {name}, and may have changed WATCHER's producer"
        return None

    def _may_hold(self, name: str) -> bool:
        with self._inputs.as_they_were():
            self._focus(name)
            return name in map(node_name, self._graph.filtered_nodes)

    def may_number(self, test_id: str) -> bool:
        """Cosmos gives a detached test with a long name the next number, which only a full build knows."""
        config = self.conversion.arguments.get("render_config")
        return getattr(config, "should_detach_multiple_parents_tests", False) and test_id not in self._tasks_map

    def build_all(self) -> None:
        self._tasks_map.clear()
        self.build(None)

    def build(self, name: str | None) -> None:
        """The nodes of one name, or all."""
        if name and self._producer:  # it has no such node, and Cosmos would set the others up again
            return
        with self._inputs.as_they_were():
            self._focus(name)
            nodes = self._graph.filtered_nodes
            if name and not nodes:
                return
            arguments = {**self._arguments, "nodes": nodes}
            if "tests_per_model" in arguments:  # the graph may have had no nodes then
                arguments["tests_per_model"] = self._graph.tests_per_model
            making_tasks = self.conversion.making_tasks(of_one_node=name is not None)
            with self._only(name), making_tasks, _inside(self.conversion.group):
                built = cosmos_graph.build_airflow_graph(**arguments)
        self._tasks_map.update((key, node) for key, node in built.items() if node is not None)
        if not self._is_whole:
            self._made_from = {key: nodes[key] for key in nodes if built.get(key) is not None} | self._made_from

    def _focus(self, name: str | None) -> None:
        if not self._is_whole and hasattr(self._graph, "focus"):
            with collector_paused():
                self._graph.focus(name)
            self._is_whole = name is None

    def _prepare(self) -> DbtGraph:
        """Let the converter do all but the last step, and keep the arguments that it has made for that."""

        def keep(**arguments: object) -> dict[str, Node]:
            self._arguments = arguments
            return self._tasks_map

        with (
            registry.BUILD_GRAPH.swapped(converter, lambda _: keep),
            registry.PROJECT_HASH.swapped(converter.DbtToAirflowConverter, lambda _: _describe_without_hash),
        ):
            self.conversion.run(makes_tasks=False)
        graph: DbtGraph = vars(self.conversion.owner).pop("dbt_graph")
        return graph

    @contextmanager
    def _only(self, name: str | None) -> Iterator[None]:
        is_making = False
        watches = self.conversion.mode.startswith("watcher")  # its consumers are set up from its producer

        def once(key: str, make: Callable[[], Node | None]) -> Node | None:
            nonlocal is_making
            if key in self._made:
                node, steps = self._made[key]
                if name is None:  # the replay has taken it out of the DAG, and this is its turn
                    for step in steps:
                        step()
                return node
            is_making = True
            with self._journal.set_aside() as steps:
                node = make()
                if name and node is not None:
                    self._journal.note_attributes(list(node) if is_group(node) else [node])
            is_making = False
            self._made[key] = node, steps
            return node

        def node_once(generate: Callable[..., Node | None], /, *, node: DbtNode, **arguments: object) -> Node | None:
            if name and node_name(node.unique_id) != name:
                return None
            return once(node.unique_id, partial(generate, node=node, **arguments))

        def task_once(
            create: Callable[..., Task], /, task: TaskMetadata, *positional: object, **arguments: object
        ) -> Node | None:
            if is_making:
                return create(task, *positional, **arguments)
            if name and not watches and task.id not in (name, test_task(name)):  # a batch, or a detached test
                return None
            return once(task.id, partial(create, task, *positional, **arguments))

        def producer_once(
            add: Callable[..., object], /, *, tasks_map: dict[str, Node], **arguments: object
        ) -> Node | None:
            def make() -> Node:
                add(tasks_map=self._producer, **arguments)
                return next(iter(self._producer.values()))

            producer = once(PRODUCER, make)
            tasks_map.update(self._producer)
            return producer

        stand_ins: dict[Patch, Callable[..., object]] = {
            registry.GENERATE_NODE: node_once,
            registry.CREATE_TASK: task_once,
            registry.WATCHER_PRODUCER: producer_once,
        }
        with ExitStack() as stack:
            if name:
                stand_ins |= {registry.CALCULATE_LEAVES: _nothing, registry.NODE_EDGES: _nothing}
                stack.enter_context(registry.DETACHED_COUNTER.swapped(cosmos_graph, lambda count: count))
            for patch, stand_in in stand_ins.items():
                stack.enter_context(patch.swapped(cosmos_graph, partial(_standing_in, stand_in)))
            yield


@contextmanager
def _inside(group: Group) -> Iterator[None]:
    with registry.GROUP_BLOCK.swapped(TaskGroupContext, lambda is_active: is_active), group:
        yield


def _standing_in(stand_in: Callable[..., object], original: Callable[..., object]) -> Callable[..., object]:
    return update_wrapper(partial(stand_in, original), original)


def _describe_without_hash(_: object, dag: Dag | None) -> None:
    if dag is not None and not IS_AIRFLOW_2 and getattr(settings, "enable_dag_versioning", True):
        dag.doc_md = dag.doc_md or "**dbt project hash:** `unknown`"  # the file may go on to add to it


def _nothing(*_: object, **__: object) -> tuple[()]:
    return ()
