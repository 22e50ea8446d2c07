"""Findings about which nodes the layers hold."""

from collections.abc import Iterator

from cosmos_shaper.layers.assign import Layering
from cosmos_shaper.model.finding import Finding, Subject, short
from cosmos_shaper.model.graph import BUILDABLE
from cosmos_shaper.read.nodes import OUTPUT_KEYS


def nodes_in_no_layer(subject: Subject) -> Iterator[Finding]:
    layers = subject.layering.layers.values()
    held = set[str]().union(*(layer.nodes for layer in layers))
    renders_sources = any(layer.spec.rendering.source_rendering_behavior != "none" for layer in layers)
    kinds = BUILDABLE | {"source"} if renders_sources else BUILDABLE
    for node in subject.layering.graph.nodes.values():
        if node.kind in kinds and node.path and node.id not in held:  # with no path, another project builds it
            yield Finding(
                "node-in-no-layer",
                "warning",
                f"The {node.kind} {short(node.id)} is in no layer, so it gets no task.",
                "Add it to a layer's selector, unless something else runs it.",
                (node.id,),
                file=node.path,
            )


def nodes_in_two_layers(subject: Subject) -> Iterator[Finding]:
    for node, copies in subject.lineage.copies.items():
        if len(copies) > 1 and node not in subject.layering.graph.tests:
            layers = tuple(subject.shape.units[at].layer for at in copies)
            yield Finding(
                "node-in-two-layers",
                "error",
                f"{short(node)} is in {' and '.join(layers)}, so it runs {len(layers)} times.",
                "Exclude it from all but one.",
                (node,),
                layers,
                subject.file_of(node),
            )


def empty_layers(subject: Subject) -> Iterator[Finding]:
    filled = {unit.layer for unit in subject.shape.units if unit.node}
    effect = "" if subject.shape.bridges_empty_groups else ", and Airflow 2 does not connect the layers around it"
    for name in subject.layering.layers:
        if name not in filled:
            problem = f"The layer {name} has no node that gets a task{effect}."
            yield Finding("empty-layer", "error", problem, "Correct its selection, or remove it.", groups=(name,))


def missing_output_keys(layering: Layering) -> Iterator[Finding]:
    """What a plan from plain `dbt ls` cannot hand to Cosmos."""
    if layering.graph.is_manifest:
        return
    effects = {}
    for layer in layering.layers.values():
        renders_sources = layer.spec.rendering.source_rendering_behavior != "none"
        for node in layer.nodes.values():
            if node.kind in BUILDABLE and "fqn" not in node.raw:
                effects["fqn"] = "Cosmos 1.15 runs `--select NAME`, not `--select fqn:...`, which can match more nodes"
            if node.kind in BUILDABLE and "config" not in node.raw:
                effects["config"] = "owners, meta.cosmos and ephemeral models go unnoticed"
            if node.kind == "source" and renders_sources and "freshness" not in node.raw:
                effects["freshness"] = "no source gets a freshness check"
    for key, effect in sorted(effects.items()):
        problem = f"The input has no '{key}'. Unlike with a manifest, {effect}."
        yield Finding("missing-output-key", "warning", problem, f"Run `dbt ls` with: --output-keys {OUTPUT_KEYS}")
