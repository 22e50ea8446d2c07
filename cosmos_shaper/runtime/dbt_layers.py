"""DbtLayers: a plan, built into the enclosing DAG."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.layers.order import After, barriers, last_groups
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.predict.buffers import buffer_id, side_name
from cosmos_shaper.runtime.chaining import Chainable
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, DAGNode, DependencyMixin
from cosmos_shaper.runtime.ends import is_empty, leaves_of, roots_of
from cosmos_shaper.runtime.layer_config import layer_arguments
from cosmos_shaper.runtime.layer_group import LayerGroup
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.tuning import collector_paused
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
            groups = self.entry_groups = self.exit_groups = list(self._groups.values())
            self.tasks_map: Mapping[str, Any] = ChainMap(*(group.tasks_map for group in groups))
            if not state_of(groups[0].dag).put_off(partial(self._chain, after), groups):
                self._chain(after)
            opened.forget_entries()
            if current_target() is None:
                from cosmos_shaper.runtime.staleness import warn_if_stale

                warn_if_stale(opened, by_layer)

    def __getitem__(self, name: str) -> Any:
        if name not in self._groups:
            hint = did_you_mean(str(name), self._groups) or " For a node's task, use .tasks_map[unique_id]."
            raise KeyError(f"The plan has no layer {name!r}.{hint}")
        return self._groups[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._groups.values())

    def _chain(self, after: After) -> None:
        groups = self._groups
        filled = {name for name, group in groups.items() if not is_empty(group)}
        for name, upstream in barriers(after, filled, bridge=not IS_AIRFLOW_2).items():
            if upstream:
                ups, buffer = [groups[other] for other in upstream], buffer_id(side_name(upstream), name)
                state_of(groups[name].dag).ledger.join(ups, [groups[name]], name=buffer)
        bridged = barriers(after, filled, bridge=True)
        self.entry_groups = [groups[name] for name, upstream in bridged.items() if not upstream]
        self.exit_groups = [groups[name] for name in last_groups(bridged)]

    @property
    def _deferred(self) -> bool:
        return any(getattr(group, "_deferred", None) for group in self)

    def _ends(self, *, upstream: bool) -> list[Any]:
        if upstream:
            return [task for group in self.entry_groups for task in roots_of(group)]
        return [task for group in self.exit_groups for task in leaves_of(group)]


DAGNode.register(DbtLayers)  # a Label accepts nothing else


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
