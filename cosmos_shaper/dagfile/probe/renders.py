"""Watching Cosmos render: what each group costs, and which nodes became which tasks."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from cosmos_shaper.dagfile.probe.stopwatch import Stopwatch
from cosmos_shaper.runtime.compat import TaskGroup

_HASHERS = ("_create_folder_version_hash", "_calculate_manifest_version_hash")
_CACHE_WRITERS = ("save_dbt_ls_cache", "save_yaml_selectors_cache")
_OPTIONS = ("test_behavior", "should_detach_multiple_parents_tests", "source_rendering_behavior")


class Renders:
    def __init__(self, watch: Stopwatch, show_progress: Callable[[str], None]) -> None:
        self.in_progress = 0
        self.owners: list[Any] = []  # each DbtTaskGroup and DbtDag
        self.cache_writes = 0
        self._loading: dict[int, float] = {}
        self._targets: dict[int, str] = {}
        self._members: dict[int, tuple[Any, list[Any]]] = {}  # each node's group as Cosmos left it
        self._watch, self._show_progress = watch, show_progress

    def install(self) -> None:
        converter: Any = sys.modules.get("cosmos.converter")
        if converter is None:
            return
        timed = self._watch.timed
        converter.DbtToAirflowConverter.__init__ = self._noting(converter.DbtToAirflowConverter.__init__)
        converter.DbtGraph.load = timed("dbt_loading", converter.DbtGraph.load)
        for name in set(_CACHE_WRITERS) & set(vars(converter.DbtGraph)):
            setattr(converter.DbtGraph, name, self._counting(getattr(converter.DbtGraph, name)))
        for module in (converter, sys.modules["cosmos.cache"]):
            for name in set(_HASHERS) & set(vars(module)):
                setattr(module, name, timed("project_hashing", getattr(module, name)))

    def groups_of(self, dag: Any) -> list[dict[str, Any]]:
        return [self._describe(owner) for owner in self.owners if owner is dag or getattr(owner, "dag", None) is dag]

    def nodes(self) -> dict[str, Any]:
        """Every dbt node that Cosmos saw, rendered or not."""
        found: dict[str, Any] = {}
        ephemeral = []
        manifests = set()
        for owner in self.owners:
            graph = owner.dbt_graph
            manifest = str(graph.project.manifest_path) if graph.load_method.name == "DBT_MANIFEST" else None
            nodes = graph.filtered_nodes if manifest in manifests else graph.nodes
            if manifest and manifest != "None":
                manifests.add(manifest)
            for key in nodes.keys() - found.keys():
                node = nodes[key]
                found[key] = [node.resource_type.value, node.depends_on, _path_of(node, graph)]
                if (node.config or {}).get("materialized") == "ephemeral":
                    ephemeral.append(key)
        return {"nodes": found, "ephemeral": ephemeral}

    def _counting(self, save: Callable[..., None]) -> Callable[..., None]:
        def counted(*positional: Any, **arguments: Any) -> None:
            self.cache_writes += 1
            save(*positional, **arguments)

        return counted

    def _noting(self, convert: Callable[..., None]) -> Callable[..., None]:
        def construct(owner: Any, *positional: Any, **arguments: Any) -> None:
            self._show_progress(f"Rendering {_name_of(owner)}")
            self.in_progress += 1
            before = self._watch.seconds["dbt_loading"]
            try:
                with self._watch.timing("operators"):
                    convert(owner, *positional, **arguments)
            finally:
                self.in_progress -= 1
            self._loading[id(owner)] = self._watch.seconds["dbt_loading"] - before
            self._targets[id(owner)] = _target_of(arguments)
            self.owners.append(owner)
            made = owner.tasks_map.values() if type(getattr(owner, "tasks_map", None)) is dict else ()
            self._members.update((id(group), (group, list(group))) for group in made if isinstance(group, TaskGroup))

        vars(construct)["__signature__"] = inspect.signature(convert)  # Cosmos sorts its arguments by this
        return construct

    def _tasks_of(self, rendered: Any) -> list[Any]:
        """A task that the file has put into a node's group is the file's own."""
        if not isinstance(rendered, TaskGroup):
            return [rendered]
        _, members = self._members.get(id(rendered), (None, rendered))
        made = set(map(id, members))
        return [task for task in rendered if id(task) in made]

    def _describe(self, owner: Any) -> dict[str, Any]:
        graph = owner.dbt_graph
        options: dict[str, Any] = {name: getattr(graph.render_config, name, False) for name in _OPTIONS}
        options["execution_mode"] = graph.execution_config.execution_mode
        made = {
            key: [task.task_id for task in self._tasks_of(rendered)]
            for key, rendered in owner.tasks_map.items()
            if rendered is not None
        }
        if options["test_behavior"].name == "AFTER_ALL":  # Cosmos 1.8 leaves this task out of the map
            group = owner if isinstance(owner, TaskGroup) else owner.task_group
            last = group.child_id(f"{graph.render_config.project_name}_test")
            if last in group.children and [last] not in made.values():
                made[last] = [last]
        return {
            "name": _name_of(owner),
            "options": {
                name: value.name.lower() if hasattr(value, "name") else bool(value) for name, value in options.items()
            },
            "nodes": list(graph.filtered_nodes),
            "tasks": made,
            "batches": [node.config["batch"] for key, node in graph.filtered_nodes.items() if key.startswith("batch.")],
            "load_mode": graph.load_method.name,
            "load_seconds": self._loading[id(owner)],
            "is_ours": is_ours(owner),
            "is_planned": is_planned(owner),
            "no_wait": getattr(owner, "_no_wait", None),
            "project": str(graph.render_config.project_path or graph.execution_config.project_path),
            "sees_whole_project": _sees_whole_project(owner),
            "target": self._targets[id(owner)],
        }


def _name_of(owner: Any) -> str:
    return str(owner.group_id if isinstance(owner, TaskGroup) else owner.dag_id)


def is_ours(owner: Any) -> bool:
    return hasattr(owner, "_shaper_rendering")


def is_planned(owner: Any) -> bool:
    return hasattr(owner, "_layer_file")


def _sees_whole_project(owner: Any) -> bool:
    graph = owner.dbt_graph
    if graph.load_method.name in ("DBT_LS", "DBT_LS_CACHE"):
        return not (graph.render_config.select or graph.render_config.exclude or graph.render_config.selector)
    if graph.load_method.name == "DBT_MANIFEST":
        return bool(graph.project.is_manifest_available())  # a plan needs none
    return bool(graph.load_method.name == "CUSTOM")


def _target_of(arguments: dict[str, Any]) -> str:
    """A digest of what tells dbt where to build."""
    profile, project = arguments.get("profile_config"), arguments.get("project_config")
    mapping, operator_args = getattr(profile, "profile_mapping", None), arguments.get("operator_args") or {}
    parts = [
        *(getattr(profile, name, None) for name in ("profile_name", "target_name")),
        *(getattr(mapping, name, None) for name in ("conn_id", "profile_args")),
        operator_args.get("vars") or getattr(project, "dbt_vars", None) or None,
        operator_args.get("env") or getattr(project, "env_vars", None) or None,
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _path_of(node: Any, graph: Any) -> str:
    if hasattr(node, "original_file_path"):
        return str(node.original_file_path)
    path, project = str(node.file_path), f"{graph.execution_config.project_path}/"
    return path[len(project) :] if path.startswith(project) else path
