"""Fitting the DAG file's Cosmos config to a layer of the plan."""

import copy
import logging
from collections.abc import Mapping
from typing import Any

from cosmos import constants
from cosmos.config import ExecutionConfig, RenderConfig

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.specs import UNPREDICTABLE, LayerSpec, Rendering
from cosmos_shaper.plan.header import LINKED_DAGS, Header
from cosmos_shaper.runtime.render.conversion import execution_mode
from cosmos_shaper.runtime.worker import current_target

_ENUMS = {
    "test_behavior": "TestBehavior",
    "source_rendering_behavior": "SourceRenderingBehavior",
    "seed_rendering_behavior": "SeedRenderingBehavior",
}
_RENDER_OPTIONS = [name for name in Rendering._fields if name not in ("execution_mode", "test_indirect_selection")]


def with_override(arguments: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**arguments, **override}
    for key in ("operator_args", "default_args"):
        if arguments.get(key) and override.get(key):
            merged[key] = {**arguments[key], **override[key]}
    return merged


def layer_arguments(arguments: Mapping[str, Any], layer: LayerSpec, header: Header) -> dict[str, Any]:
    merged = dict(arguments)
    if not merged.get("execution_config"):
        merged["execution_config"] = ExecutionConfig(
            _member("ExecutionMode", "execution_mode", layer),
            test_indirect_selection=_member("TestIndirectSelection", "test_indirect_selection", layer),
        )
    given = merged.get("render_config")
    if problems := [
        *_mode_problems(execution_mode(merged), layer),
        *_indirect_selection_problems(merged["execution_config"].test_indirect_selection.value, layer),
        *(_render_problems(given, layer, header) if given else ()),
    ]:
        raise UsageError(f"DbtLayers, layer {layer.name!r}: {' '.join(problems)}")
    config = merged["render_config"] = copy.copy(given) if given else RenderConfig()
    for name in _RENDER_OPTIONS:
        value = getattr(layer.rendering, name)
        if value != Rendering._field_defaults[name]:
            if not hasattr(config, name):
                raise _too_old(name, layer)
            setattr(config, name, _member(_ENUMS[name], name, layer) if name in _ENUMS else value)
    if header.requires and layer.rendering.source_pruning:
        config.source_pruning = False  # the plan has done it; here a source's readers may be in a batch or another DAG
    if _owns_selection(layer, header):  # it reaches the commands of test tasks and of WATCHER's producer
        config.select, config.exclude, config.selector = list(layer.select), list(layer.exclude), layer.selector
    if LINKED_DAGS in header.requires and layer.rendering.test_behavior == "after_all":
        target = current_target()
        if target and target.task_id.endswith("_test"):  # it gets its own selection only once the whole DAG is there
            if merged.get("slice_workers"):
                logging.getLogger(__name__).info(
                    "Building all of %s, as the task may be an AFTER_ALL test.", layer.name
                )
            merged["slice_workers"] = False
    modes = constants.LoadMode
    config.load_method = modes.DBT_MANIFEST if header.input_kind == "manifest" else modes.DBT_LS_FILE
    return merged


def _owns_selection(layer: LayerSpec, header: Header) -> bool:
    """dbt itself selected the nodes of a layer file, so there the DAG file may say what that selection was."""
    return header.input_kind != "files" or bool(layer.select or layer.exclude or layer.selector)


def _mode_problems(mode: str, layer: LayerSpec) -> list[str]:
    if mode in UNPREDICTABLE:
        return [UNPREDICTABLE[mode]]
    if mode.startswith("watcher") != layer.rendering.watches:
        return [_differs("ExecutionConfig", "execution_mode", mode, layer.rendering.execution_mode)]
    return []


def _indirect_selection_problems(given: str, layer: LayerSpec) -> list[str]:
    """The gate's findings for eager are the most that any other value can have."""
    planned = layer.rendering.test_indirect_selection
    return (
        [] if planned in ("eager", given) else [_differs("ExecutionConfig", "test_indirect_selection", given, planned)]
    )


def _render_problems(config: Any, layer: LayerSpec, header: Header) -> list[str]:
    problems = [problem for name, problem in UNPREDICTABLE.items() if getattr(config, name, None)]
    for name in _RENDER_OPTIONS:
        value = getattr(config, name, Rendering._field_defaults[name])
        value = getattr(value, "name", "none").lower() if name in _ENUMS and not isinstance(value, str) else value
        if value != getattr(layer.rendering, name):
            problems.append(_differs("RenderConfig", name, value, getattr(layer.rendering, name)))
    for name in ("select", "exclude", "selector") if _owns_selection(layer, header) else ():
        value, planned = getattr(config, name), getattr(layer, name)
        if value and _terms(value) != _terms(planned):
            problems.append(_differs("RenderConfig", name, value, list(planned) if name != "selector" else planned))
    return problems


def _terms(selection: Any) -> set[str]:
    return set((selection if isinstance(selection, str) else " ".join(selection or ())).split())


def _differs(config: str, name: str, value: object, planned: object) -> str:
    return (
        f"{config}.{name} is {value!r}, but the plan was made with {planned!r}. "
        "Make them agree, or run `cosmos-shaper shape` again with that setting."
    )


def _member(enum: str, name: str, layer: LayerSpec) -> Any:
    member = getattr(getattr(constants, enum, None), getattr(layer.rendering, name).upper(), None)
    if member is None:
        raise _too_old(name, layer)
    return member


def _too_old(name: str, layer: LayerSpec) -> UsageError:
    return UsageError(
        f"DbtLayers, layer {layer.name!r}: the plan sets {name} to {getattr(layer.rendering, name)!r}, "
        "which this Cosmos lacks. Run `cosmos-shaper shape` again with this deployment's --cosmos."
    )
