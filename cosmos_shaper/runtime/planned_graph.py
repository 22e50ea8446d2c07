"""A DbtGraph whose nodes come from a plan."""

import json
from collections.abc import Sequence
from typing import Any

from cosmos.constants import LoadMode
from cosmos.dbt import graph as cosmos_graph

from cosmos_shaper.plan.format import Header
from cosmos_shaper.plan.read import Entry
from cosmos_shaper.runtime.in_memory import reading


def ls_text(entries: Sequence[Entry]) -> str:
    return b"\n".join(b'{"unique_id":%s,%s' % (entry.id_json, entry.record_json[1:]) for entry in entries).decode()


class PlannedGraph(cosmos_graph.DbtGraph):
    """The plan's records go through the loader that the same input would have gone through in plain Cosmos."""

    def __init__(self, header: Header, entries: Sequence[Entry], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._header = header
        self._entries = entries

    def reload(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self.load(method=self.render_config.load_method, execution_mode=self.execution_config.execution_mode)

    def load_from_dbt_manifest(self) -> None:
        entries, self._entries = self._entries, ()
        nodes = b",".join(b"%s:%s" % entry[:2] for entry in entries)
        manifest = b'{"metadata":{"project_name":%s},"nodes":{%s}}' % (json.dumps(self._header.project).encode(), nodes)
        with reading(self, manifest, unselected=True):
            super().load_from_dbt_manifest()

    def load_via_dbt_ls_file(self) -> None:
        entries, self._entries = self._entries, ()
        self.load_method = LoadMode.DBT_LS_FILE
        project_path = self.render_config.project_path or self.execution_config.project_path
        self.nodes = self.filtered_nodes = cosmos_graph.parse_dbt_ls_output(project_path, ls_text(entries))

    def see_whole_project(self) -> None:
        """WATCHER's producer follows a stale source through all of the manifest, not just its layer."""
        layer = self.filtered_nodes
        with reading(self, None, unselected=True):
            super().load_from_dbt_manifest()
        self.update_node_dependency()
        self.filtered_nodes = layer
