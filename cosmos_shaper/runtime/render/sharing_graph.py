"""A DbtGraph that shares its manifest with every other one that reads the same file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.render.in_memory import reading
from cosmos_shaper.runtime.render.shared_manifest import SharedManifest

if TYPE_CHECKING:
    from pathlib import Path

    from cosmos_shaper.runtime.types import DbtNodes

# An entry lasts as long as a DAG that uses it.
_MANIFESTS: WeakValueDictionary[Hashable, SharedManifest] = WeakValueDictionary()


class SharingGraph(cosmos_graph.DbtGraph):
    """Each group owns its selected nodes. It gets its copy of the others only if someone asks for `nodes`."""

    shared: SharedManifest | None = None
    _selectors: object = None
    _selection: dict[str, object] | None = None

    def load_from_dbt_manifest(self) -> None:
        shared = self._shared_manifest()
        if shared is None or (self.render_config.selector and not shared.selectors):
            super().load_from_dbt_manifest()
            return
        self._selection = None
        # Cosmos's loader still turns the settings into a selection, but it is shown no nodes to build.
        with (
            reading(self, json.dumps({"selectors": shared.selectors}).encode(), unselected=False),
            registry.SELECT_NODES.swapped(cosmos_graph, lambda select: partial(self._select, shared, select)),
        ):
            super().load_from_dbt_manifest()
        if self._selection is None:  # this Cosmos selects in some other way
            super().load_from_dbt_manifest()
            return
        self.shared, self.nodes = shared, self._own

    def update_node_dependency(self) -> None:
        super().update_node_dependency()
        if self.shared and self.nodes is not self.filtered_nodes:
            self.nodes = {**self.shared.nodes, **self.filtered_nodes}  # Cosmos counts them before it renders

    def rendered(self) -> None:
        if self.shared and self.nodes is not self.filtered_nodes:
            del self.nodes, self._own

    @cached_property
    def nodes(self) -> DbtNodes:
        if self.shared is None or self._selection is None:
            return {}
        with self.shared.selecting():
            cosmos_graph.select_nodes(nodes=self.shared.nodes, **self._selection)
            whole = cosmos_graph.DbtGraph.__new__(cosmos_graph.DbtGraph)
            vars(whole).update(vars(self), nodes=self.shared.copies(self.shared.nodes), filtered_nodes={})
        whole.update_node_dependency()
        return {key: self.filtered_nodes.get(key, node) for key, node in whole.nodes.items()}

    def _select(
        self, shared: SharedManifest, select: Callable[..., DbtNodes], /, nodes: DbtNodes, **selection: object
    ) -> DbtNodes:
        self._selection = selection
        with shared.selecting():
            chosen = select(nodes=shared.nodes, **selection)
            self._own = shared.copies(shared.with_children(chosen))  # Cosmos adds their tests next
        return self._own if chosen is shared.nodes else {key: self._own[key] for key in chosen}

    def _shared_manifest(self) -> SharedManifest | None:
        path = self.project.manifest_path
        if not (registry.SELECT_NODES.applies_to(cosmos_graph) and self.project.is_manifest_available()):
            return None
        key = (str(path), _version_of(path), self.execution_config.project_path)
        if (shared := _MANIFESTS.get(key)) is None:
            with reading(self, None, unselected=True):
                super().load_from_dbt_manifest()
            shared = _MANIFESTS[key] = SharedManifest(self.nodes, self._selectors)
        return shared

    def _load_manifest_from_file(self, manifest_path: Path) -> dict[str, object]:
        manifest: dict[str, object] = super()._load_manifest_from_file(manifest_path)
        self._selectors = manifest.get("selectors")
        return manifest


def _version_of(path: Path) -> Hashable:
    stat: object = path.stat()
    if isinstance(stat, os.stat_result):
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return repr(stat)  # an ObjectStoragePath's size, times and ETag
