"""The graph of a group in a worker's slice, which most workers never need."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from cosmos.constants import LoadMode
from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper.runtime.render.sharing_graph import SharingGraph

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.shared_manifest import SharedManifest
    from cosmos_shaper.runtime.types import DbtNodes


class WaitingGraph(SharingGraph):
    """It reads its file and checks its selection at once, as a full parse does, but has no nodes until `focus`."""

    _is_needed = _is_waiting = False
    _ls_text = ""

    def focus(self, _name: str | None) -> None:
        """Any one node needs them all."""
        self._is_needed = True
        if self._is_waiting:
            self._is_waiting = False
            self.load(method=self.load_method, execution_mode=self.execution_config.execution_mode)
            self.rendered()

    def load_via_dbt_ls_file(self) -> None:
        config = self.render_config
        if self._is_needed:
            self.nodes = self.filtered_nodes = cosmos_graph.parse_dbt_ls_output(config.project_path, self._ls_text)
            self._ls_text = ""
        elif config.is_dbt_ls_file_available() and config.project_path:
            self.load_method = LoadMode.DBT_LS_FILE
            self._ls_text, self._is_waiting = Path(config.dbt_ls_path).read_text(), True
        else:
            super().load_via_dbt_ls_file()  # it raises

    def _select(
        self, shared: SharedManifest, select: Callable[..., DbtNodes], /, nodes: DbtNodes, **selection: object
    ) -> DbtNodes:
        if self._is_needed:
            return super()._select(shared, select, nodes, **selection)
        self._selection, self._own, self._is_waiting = selection, {}, True
        return select(nodes=self._own, **selection)

    def _shared_manifest(self) -> SharedManifest | None:
        return self.shared or super()._shared_manifest()  # the file may have changed or gone since
