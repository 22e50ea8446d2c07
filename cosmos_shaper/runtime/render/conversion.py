"""One run of Cosmos's converter, for one group or DAG, on the tuned path."""

from collections.abc import Callable, Mapping
from typing import Any

from cosmos import converter

from cosmos_shaper.runtime.patches.swap import swapped
from cosmos_shaper.runtime.patches.tuning import tuned


def execution_mode(arguments: Mapping[str, Any]) -> str:
    config = arguments.get("execution_config")
    return str(getattr(config.execution_mode, "value", config.execution_mode)) if config else "local"


class Conversion:
    def __init__(
        self, convert: Callable[..., None], owner: Any, arguments: dict[str, Any], make_graph: Callable[..., Any]
    ) -> None:
        self.owner = owner
        self.arguments = arguments
        self.dag = arguments.get("dag") or owner.dag
        self.group = arguments.get("task_group") or self.dag.task_group
        self.mode = execution_mode(arguments)
        self._convert = convert
        self._make_graph = make_graph

    def run(self) -> None:
        with (
            tuned(self.mode),
            swapped(converter, "DbtGraph", lambda _: self._make_graph),
            swapped(converter, "_calculate_manifest_version_hash", self._hashing_once),
        ):
            self._convert(self.owner, **self.arguments)
        if rendered := getattr(self.owner.dbt_graph, "rendered", None):
            rendered()

    def _hashing_once(self, hash_file: Callable[[Any], str]) -> Callable[[Any], str]:
        def hash_manifest(path: Any) -> str:
            shared = getattr(self.owner.dbt_graph, "shared", None)
            if shared is None:
                return hash_file(path)
            shared.checksum = shared.checksum or hash_file(path)
            return str(shared.checksum)

        return hash_manifest
