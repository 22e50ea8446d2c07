"""DbtLayers: a plan, built into the enclosing DAG."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.layers.order import LATE, After, barriers, last_groups
from cosmos_shaper.model.settings import Passes
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.predict.buffers import buffer_id, side_name
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, DAGNode, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.patches.tuning import collector_paused
from cosmos_shaper.runtime.plan.layer_config import layer_arguments
from cosmos_shaper.runtime.plan.layer_group import LayerGroup
from cosmos_shaper.runtime.wiring.chaining import Chainable
from cosmos_shaper.runtime.wiring.groups import is_empty, leaves_of, roots_of
from cosmos_shaper.runtime.worker import current_target


class DbtLayers(Chainable, DependencyMixin):
    """The layers of a plan, as task groups of the enclosing DAG or group. `>>` accepts it on either side.

    :param plan: the file that `cosmos-shaper shape` wrote.
    :param overrides: by layer name, arguments that replace the shared ones. `operator_args` and
        `default_args` are merged key by key.
    :param arguments: what Cosmos's `DbtTaskGroup` takes, but for `group_id`.
    :param slice_workers: on a worker, build only the dbt node that is about to run.
    """

    task_group = None  # a Label asks each of its ends for this

    def __init__(
        self,
        plan: "str | os.PathLike[str]",
        *,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
        slice_workers: bool = False,
        **arguments: Any,
    ) -> None:
        arguments["slice_workers"] = slice_workers
        opened = Plan(plan)
        header, overrides = opened.header, overrides or {}
        after = {layer.name: layer.after or () for layer in header.layers}
        _check_names(after, arguments, overrides)
        by_layer = {
            layer.name: layer_arguments(arguments, overrides.get(layer.name, {}), layer, header)
            for layer in header.layers
        }
        with collector_paused():
            self._groups: dict[str, Any] = {name: LayerGroup(opened, name, **by_layer[name]) for name in after}
            groups = self._first_nodes = self._last_nodes = list(self._groups.values())
            self.tasks_map: Mapping[str, Any] = ChainMap(*(group.tasks_map for group in groups))
            if header.has_late_group:
                self._groups[LATE] = _LateGroup(groups[0], self._deferred)
                after[LATE] = last_groups(after)
            finish = partial(self._chain, opened, after)
            if not state_of(groups[0].dag).postpone_until_built(finish, groups):
                finish()
            elif header.has_late_group:
                state_of(groups[0].dag).build_all_before_listing(list(self))
            opened.forget_entries()
            if current_target() is None:
                from cosmos_shaper.runtime.plan.staleness import warn_if_stale

                warn_if_stale(opened, by_layer)

    def __getitem__(self, name: str) -> Any:
        if name not in self._groups:
            hint = did_you_mean(str(name), self._groups) or " For a node's task, use .tasks_map[unique_id]."
            raise KeyError(f"The plan has no layer {name!r}.{hint}")
        return self._groups[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._groups

    def __iter__(self) -> Iterator[Any]:
        return iter(self._groups.values())

    def _chain(self, plan: Plan, after: After) -> None:
        groups, passes = self._groups, plan.header.passes
        if passes != Passes():
            from cosmos_shaper.runtime.plan.regroup import regroup

            regroup(plan, groups)
        if passes.wiring == "lineage":
            tasks = [task for group in groups.values() for task in group]
            self._first_nodes = [task for task in tasks if not task.upstream_task_ids]
            self._last_nodes = [task for task in tasks if not task.downstream_task_ids]
            return
        filled = {name for name, group in groups.items() if not is_empty(group)}
        for name, upstream in barriers(after, filled, bridge=passes.reorders or not IS_AIRFLOW_2).items():
            if upstream:
                ups, buffer = [groups[other] for other in upstream], buffer_id(side_name(upstream), name)
                state_of(groups[name].dag).joins.add_barrier(ups, [groups[name]], buffer_name=buffer)
        bridged = barriers(after, filled, bridge=True)
        self._first_nodes = [groups[name] for name, upstream in bridged.items() if not upstream]
        self._last_nodes = [groups[name] for name in last_groups(bridged)]

    @property
    def _deferred(self) -> bool:
        return any(getattr(group, "_deferred", None) for group in self)

    def _root_tasks(self) -> list[Any]:
        self._complete_slice()
        return [task for node in self._first_nodes for task in roots_of(node)]

    def _leaf_tasks(self) -> list[Any]:
        self._complete_slice()
        return [task for node in self._last_nodes for task in leaves_of(node)]

    def _complete_slice(self) -> None:
        if self._deferred:
            for group in self:
                roots_of(group)  # in a slice, asking completes it, and only then are the first and last nodes known


DAGNode.register(DbtLayers)  # a Label accepts nothing else


class _LateGroup(Chainable, TaskGroup):
    def __init__(self, layer: Any, is_deferred: bool) -> None:
        super().__init__(
            group_id=LATE,
            prefix_group_id=False,
            tooltip="Models that need one from a later layer, and all that depends on them",
            parent_group=layer.parent_group,
            dag=layer.dag,
        )
        self._deferred = is_deferred


def _check_names(after: After, arguments: Mapping[str, Any], overrides: Mapping[str, Mapping[str, Any]]) -> None:
    for name in overrides:
        if name not in after:
            raise UsageError(
                f"DbtLayers: overrides names {name!r}, which is no layer of the plan.{did_you_mean(name, after)}"
            )
    if any("group_id" in each for each in (arguments, *overrides.values())):
        raise UsageError(
            "DbtLayers takes no group_id: the plan names the layers. To nest them, use `with TaskGroup(...)`."
        )
