"""Rendering the layers of a plan that has batches."""

from __future__ import annotations

import copy
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from cosmos import constants
from cosmos.airflow import graph as cosmos_graph

from cosmos_shaper.errors import UsageError
from cosmos_shaper.runtime.batches.batched_plan import RESOURCE_TYPE, BatchedPlan
from cosmos_shaper.runtime.batches.converter import batch_task
from cosmos_shaper.runtime.plan.layer_group import LayerGroup

if TYPE_CHECKING:
    from cosmos_shaper.model.specs import LayerSpec
    from cosmos_shaper.plan.format_2 import Format2
    from cosmos_shaper.plan.read import Plan


def layers_with_batches(plan: Plan, arguments: Mapping[str, Mapping[str, Any]]) -> dict[str, LayerGroup]:
    shown = BatchedPlan(cast("Format2", plan))
    fitted = {layer.name: _with_converter(arguments[layer.name], layer) for layer in plan.header.layers}
    cosmos_graph.logger.addFilter(_is_not_about_our_converter)
    try:
        return {name: LayerGroup(shown, name, **given) for name, given in fitted.items()}
    finally:
        cosmos_graph.logger.removeFilter(_is_not_about_our_converter)
        shown.release()


def _with_converter(arguments: Mapping[str, Any], layer: LayerSpec) -> dict[str, Any]:
    given = arguments["execution_config"].test_indirect_selection.value
    if given != layer.rendering.test_indirect_selection:
        raise UsageError(
            f"DbtLayers, layer {layer.name!r}: ExecutionConfig.test_indirect_selection is {given!r}, but the batches "
            f"hold the tests of {layer.rendering.test_indirect_selection!r}. "
            f"Run `cosmos-shaper shape` with --test-indirect-selection {given}."
        )
    config = copy.copy(arguments["render_config"])
    config.node_converters = {constants.DbtResourceType(RESOURCE_TYPE): batch_task}
    return {**arguments, "render_config": config}


def _is_not_about_our_converter(record: logging.LogRecord) -> bool:
    """Cosmos would warn the user, once for each batch, of something that they did not do."""
    text = record.getMessage()
    return not ("node_converters" in text and ("experimental" in text or f"<{RESOURCE_TYPE}." in text))
