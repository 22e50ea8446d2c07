"""DbtLayers: a plan, built into the enclosing DAG."""

from __future__ import annotations

import os
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import airflow
import cosmos

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.model.specs import Deployment, version_in
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.plan.header import BATCHES
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.compat import DAGNode, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches.collector import collector_paused
from cosmos_shaper.runtime.plan.layer_config import layer_arguments, with_override
from cosmos_shaper.runtime.plan.layer_group import LayerGroup
from cosmos_shaper.runtime.wiring.chaining import Chainable
from cosmos_shaper.runtime.wiring.groups import enclosing_groups, is_group, leaves_of, roots_of
from cosmos_shaper.runtime.worker import current_target

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.dag_part import DagPart
    from cosmos_shaper.runtime.linked.sensors import Sensors
    from cosmos_shaper.runtime.types import Group, Node, Task


class DbtLayers(Chainable, DependencyMixin):
    """The layers of a plan, as task groups of the enclosing DAG or group. `>>` accepts it on either side.

    :param plan: the file that `cosmos-shaper shape` wrote.
    :param overrides: by layer name, arguments that replace the shared ones. `operator_args` and
        `default_args` are merged key by key.
    :param arguments: what Cosmos's `DbtTaskGroup` takes, but for `group_id`.
    :param slice_workers: on a worker, build only the dbt node that is about to run.
    :param dag_id_prefix: with linked DAGs, what stands before each id, unless `planned_dags` was told so.
    :param wait_args: with linked DAGs, arguments for the sensors, such as `timeout` or `pool`.
    """

    def __init__(
        self,
        plan: str | os.PathLike[str],
        *,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
        slice_workers: bool = False,
        dag_id_prefix: str | None = None,
        wait_args: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        arguments["slice_workers"] = slice_workers
        opened, overrides = open_plan(plan, _running()), overrides or {}
        _check_names([layer.name for layer in opened.header.layers], arguments, overrides)
        of_all = {layer.name: with_override(arguments, overrides.get(layer.name, {})) for layer in opened.header.layers}
        self._part: DagPart | None = None
        self._sensors: Sensors | None = None
        if opened.header.dags:
            from cosmos_shaper.runtime.linked.enclosing_dag import part_for_enclosing_dag

            opened = self._part = part_for_enclosing_dag(opened, arguments, dag_id_prefix)
        header = opened.header
        given = {layer.name: of_all[layer.name] for layer in header.layers}
        with collector_paused():
            self._layers = _rendered_layers(opened, given)
            self._groups: dict[str, Group] = dict(self._layers)
            layers = list(self._groups.values())
            self.task_group = layers[0].task_group  # a Label asks each of its ends for this
            self._first_planned: list[Node] = list(layers)
            self._last_planned: list[Node] = list(layers)
            self._planned_ids: set[str] | None = None  # once a pass has changed the plan's ends
            earlier = {name for layer in header.layers for name in layer.after or ()}
            later = {layer.name for layer in header.layers if self._layers.keys() & set(layer.after or ())}
            self._first_layers = [layer for name, layer in self._layers.items() if name not in later]
            self._last_layers = [layer for name, layer in self._layers.items() if name not in earlier]
            self.tasks_map: Mapping[str, Node] = ChainMap(*(layer.tasks_map for layer in self._layers.values()))
            for name, group in header.added_groups.items():
                self._groups[name] = _AddedGroup(name, group.tooltip, layers[0], self._shaper_deferred)
            state = state_of(layers[0].dag)
            if self._part:
                from cosmos_shaper.runtime.linked.sensors import Sensors

                self._sensors = Sensors(self._part, enclosing_groups(layers[0])[-1], wait_args or {}, of_all)
                state.offer_sensors(self._sensors)
                for layer in self._layers.values():
                    layer._no_wait = [self._part.dag_id_prefix + other for other in self._part.dag.no_wait]
            if not state.postpone_until_built(partial(self._carry_out, opened), layers):
                self._carry_out(opened)
            if current_target() is None:
                _warn_of_mismatches(opened, given)
            opened.release()

    def __getitem__(self, name: str) -> Group:
        if name not in self._groups:
            hint = did_you_mean(str(name), self._groups) or " For a node's task, use .tasks_map[unique_id]."
            if self._part:
                raise KeyError(f"The DAG {self._part.dag.id!r} has no task of a layer {name!r}.{hint}")
            raise KeyError(f"The plan has no layer {name!r}.{hint}")
        return self._groups[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._groups

    def __iter__(self) -> Iterator[Group]:
        return iter(self._groups.values())

    def _carry_out(self, plan: Plan) -> None:
        from cosmos_shaper.runtime.plan.carry_out import carry_out, first_and_last, unordered_nodes

        shape, tasks_maps = plan.shape(), {name: layer.tasks_map for name, layer in self._layers.items()}
        if BATCHES in plan.header.requires:
            from cosmos_shaper.runtime.batches.settling import map_nodes_to_batches

            map_nodes_to_batches(shape, tasks_maps)
        if plan.header.requires:
            from cosmos_shaper.runtime.plan.settling import give_criteria, remove_stray_tests

            remove_stray_tests(shape, self._part.whole.shape if self._part else shape, tasks_maps)
            give_criteria(shape, self._groups, tasks_maps)
        if unplanned := unordered_nodes(shape, tasks_maps):
            raise UsageError(
                f"The plan {plan.path} was made for {plan.header.deployment}. {_running()} gives {unplanned[0]} a task "
                "that the plan has no order for. Run `cosmos-shaper shape` with these versions."
            )
        sensors = self._sensors.tasks_for(shape.units.values()) if self._sensors else {}
        layer = self._first_layers[0]
        planned = [*(task for group in self for task in group), *sensors.values()]
        others = set(layer.dag.task_dict).difference(task.task_id for task in planned)
        carry_out(shape, self._groups, tasks_maps, sensors)
        first_nodes, self._last_planned = first_and_last(shape, self._groups, others)
        self._first_planned = [*first_nodes, *sensors.values()]
        if layer._shaper_has_passes:
            self._planned_ids = set(layer.dag.task_dict)

    @property
    def _shaper_first_nodes(self) -> list[Node]:
        return self._with_own_tasks(self._first_planned, self._first_layers, roots_of)

    @property
    def _shaper_last_nodes(self) -> list[Node]:
        return self._with_own_tasks(self._last_planned, self._last_layers, leaves_of)

    @property
    def _starts_in_later_layers(self) -> bool:
        """Without barriers, a model that has no parent is a first task, in whichever layer."""
        first = {layer.node_id for layer in self._first_layers}
        tasks = (node for node in self._first_planned if not is_group(node))
        return any(first.isdisjoint(group.node_id for group in enclosing_groups(task)) for task in tasks)

    def _with_own_tasks(
        self, ends: list[Node], layers: list[LayerGroup], outermost: Callable[[Node], list[Task]]
    ) -> list[Node]:
        """Without a pass, the tasks that the file has put into the first or last layers are joined too."""
        if self._planned_ids is None:
            return ends
        others = [layer for layer in layers if all(layer is not end for end in ends)]
        return [
            *ends,
            *(task for layer in others for task in outermost(layer) if task.task_id not in self._planned_ids),
        ]

    @property
    def _shaper_deferred(self) -> bool:
        return any(getattr(group, "_shaper_deferred", None) for group in self)

    def _shaper_roots(self) -> list[Task]:
        self._complete_slice()
        return [task for node in self._shaper_first_nodes for task in roots_of(node)]

    def _shaper_leaves(self) -> list[Task]:
        self._complete_slice()
        return [task for node in self._shaper_last_nodes for task in leaves_of(node)]

    def _complete_slice(self) -> None:
        if self._shaper_deferred:
            for group in self:
                roots_of(group)  # in a slice, asking completes it, and only then are the first and last nodes known


DAGNode.register(DbtLayers)  # a Label accepts nothing else


class _AddedGroup(Chainable, TaskGroup):
    """A top-level group that is no layer's. It stands beside them, and gets its tasks from them."""

    def __init__(self, name: str, tooltip: str, layer: Group, is_deferred: bool) -> None:
        super().__init__(
            group_id=name,
            prefix_group_id=False,
            tooltip=tooltip,
            parent_group=layer.parent_group,
            dag=layer.dag,
        )
        self._shaper_deferred = is_deferred


def _rendered_layers(plan: Plan, given: Mapping[str, Mapping[str, Any]]) -> dict[str, LayerGroup]:
    by_layer = {layer.name: layer_arguments(given[layer.name], layer, plan.header) for layer in plan.header.layers}
    if BATCHES in plan.header.requires:
        from cosmos_shaper.runtime.batches.layers import layers_with_batches

        return layers_with_batches(plan, by_layer)
    return {name: LayerGroup(plan, name, **fitted) for name, fitted in by_layer.items()}


def _warn_of_mismatches(plan: Plan, given: Mapping[str, Mapping[str, Any]]) -> None:
    from cosmos_shaper.runtime.plan.belonging import mismatches
    from cosmos_shaper.runtime.plan.staleness import changed_inputs

    for problem in (*mismatches(plan, _running(), given), *changed_inputs(plan, given)):
        warnings.warn(f"The plan {plan.path} {problem}", stacklevel=3)


def _running() -> Deployment:
    return Deployment(version_in(airflow.__version__), version_in(cosmos.__version__))


def _check_names(layers: list[str], arguments: Mapping[str, Any], overrides: Mapping[str, Mapping[str, Any]]) -> None:
    for name in overrides:
        if name not in layers:
            raise UsageError(
                f"DbtLayers: overrides names {name!r}, which is no layer of the plan.{did_you_mean(name, layers)}"
            )
    if any("group_id" in given for given in (arguments, *overrides.values())):
        raise UsageError(
            "DbtLayers takes no group_id: the plan names the layers. To nest them, use `with TaskGroup(...)`."
        )
