"""Warning when a plan is loaded somewhere other than where it was made for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from cosmos_shaper.model.specs import Deployment, dotted
from cosmos_shaper.plan.read import Plan

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import ProjectConfig, RenderConfig

_QUICK_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # a big project file is read at every parse
_PACKAGE_FILES = ("packages.yml", "dependencies.yml", "dbt_packages")


def mismatches(plan: Plan, running: Deployment, given: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Sentences that go on from "The plan". `given` are the DAG file's own arguments, by layer."""
    found = list(_other_versions(plan.header.deployment, running))
    for name, arguments in given.items():
        project, render_config = arguments.get("project_config"), arguments.get("render_config")
        found += _not_followed(project, render_config)
        found += _unselected(plan, name, render_config)
    folders = {_project_folder(arguments) for arguments in given.values()}
    found += (problem for folder in filter(None, folders) for problem in _other_project(plan, folder))
    return list(dict.fromkeys(found))


def _other_versions(planned: Deployment, running: Deployment) -> Iterator[str]:
    if planned.releases != running.releases:
        yield (
            f"was made for {planned}, but this is {running}, where its counts and checks may not hold. "
            f"Run `cosmos-shaper shape` with --airflow {dotted(running.airflow)} --cosmos {dotted(running.cosmos)}."
        )


def _not_followed(project: ProjectConfig | None, render_config: RenderConfig | None) -> Iterator[str]:
    """Cosmos would ask dbt for the nodes at each parse, with the project's vars."""
    method = render_config.load_method.name if render_config else "AUTOMATIC"
    has_manifest = bool(project and project.manifest_path)
    if method in ("DBT_LS", "DBT_LS_CACHE", "CUSTOM"):
        yield (
            f"holds the nodes that dbt listed when it was made, so it cannot follow the load_method {method}. "
            "Leave load_method out, or use the drop-in DbtTaskGroup."
        )
    elif method != "AUTOMATIC" or has_manifest:
        return
    if names := ", ".join(map(str, getattr(project, "dbt_vars", None) or ())):
        yield (
            f"cannot follow the dbt_vars ({names}): they reach each task, but a model that they enable, disable or "
            "rewire stays as planned. Give dbt the same vars before `cosmos-shaper shape`. If they change no node, "
            'pass them as operator_args={"vars": ...}.'
        )


def _unselected(plan: Plan, name: str, render_config: RenderConfig | None) -> Iterator[str]:
    layer = next(layer for layer in plan.header.layers if layer.name == name)
    if plan.header.input_kind != "files" or not layer.rendering.selects_whole_layer:
        return
    if not any(source and (source.select or source.selector or source.exclude) for source in (layer, render_config)):
        yield (
            f"has no selection for the layer {name}, so its {layer.rendering.selects_whole_layer} runs the whole "
            "project. Give the layer a `select` in the config, and run `cosmos-shaper shape` again."
        )


def _project_folder(arguments: Mapping[str, Any]) -> Path | None:
    """Where dbt runs, if that is known."""
    in_execution = getattr(arguments.get("execution_config"), "project_path", None)
    folder = getattr(arguments.get("project_config"), "dbt_project_path", None) or in_execution
    return Path(folder) if folder else None


def _other_project(plan: Plan, folder: Path) -> Iterator[str]:
    name = None
    with suppress(OSError, AttributeError, yaml.YAMLError):  # the project may exist only in the tasks' image
        name = yaml.load((folder / "dbt_project.yml").read_bytes(), _QUICK_LOADER).get("name")
    if not isinstance(name, str) or "{{" in name:
        return
    if plan.header.project:
        planned = {plan.header.project}
    elif any((folder / file).exists() for file in _PACKAGE_FILES):
        return  # ls output does not say which package is the root, and all the plan's nodes may be of others
    else:
        planned = {entry.id_json.split(b".")[1].decode() for entries in plan.entries.values() for entry in entries}
    if planned and name not in planned:
        yield (
            f"was made from the dbt project {' or '.join(sorted(planned))}, but {folder} holds the project {name}, "
            "in which its tasks may select nothing. Load that project's plan."
        )
