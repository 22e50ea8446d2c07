"""Findings about which nodes the layers hold."""

from collections.abc import Iterator

from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.layers.complete import read_from_outside
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.graph import BUILDABLE
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.settings import Severity
from cosmos_shaper.model.shape import LayerNode
from cosmos_shaper.predict.operator_kwargs import is_no_op
from cosmos_shaper.read.nodes import KEYS_FLAG
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_selection


def nodes_in_no_layer(dag: CheckedDag) -> Iterator[Finding]:
    layers = dag.project.layers.values()
    held = set[str]().union(*(layer.nodes for layer in layers))
    renders_sources = any(layer.spec.rendering.source_rendering_behavior != "none" for layer in layers)
    kinds = BUILDABLE | {"source"} if renders_sources else BUILDABLE
    nodes = dag.project.graph.nodes.values()
    # With no path, another project builds it.
    outside = [node for node in nodes if node.kind in kinds and node.path and node.id not in held]
    needed = _read_by_detected_layers(dag.project) if outside else set()
    for node in outside:
        problem = f"The {node.kind} {short(node.id)} is in no layer, so it gets no task."
        fix = "Add it to a layer's selector, unless something else runs it."
        if node.id in needed:
            fix = "A detected layer reads it. Name the layers with --layer or in the config, or exclude it."
        severity: Severity = "error" if node.id in needed else "warning"
        yield Finding("node-in-no-layer", severity, problem, fix, (node.id,), file=dag.file_of(node.id))


def _read_by_detected_layers(project: Project) -> set[str]:
    """Detection adds what its layers read. This is what no selector could single out."""
    if not project.layers_from.startswith("detected") or len(project.layers) == 1:  # one is the user's own selector
        return set()
    graph, held = project.graph, [set(layer.nodes) for layer in project.layers.values()]
    exclude = project.settings.exclude
    excluded = Selector(graph).select(parse_selection(exclude)) if exclude else set()
    return {node.id for nodes in read_from_outside(graph, held, excluded) for node in nodes}


def nodes_in_two_layers(dag: CheckedDag) -> Iterator[Finding]:
    project = dag.project
    for node, all_copies in project.lineage.copies.items():
        if len(all_copies) < 2 or node in project.graph.tests:
            continue
        copies = [copy for copy in all_copies if _runs_dbt(copy, dag)]
        if len(copies) > 1:
            layers = tuple(copy.layer for copy in copies)
            yield Finding(
                "node-in-two-layers",
                "error",
                f"{short(node)} is in {' and '.join(layers)}, so it runs {len(layers)} times.",
                "Exclude it from all but one.",
                (node,),
                layers,
                dag.file_of(node),
            )


def _runs_dbt(copy: LayerNode, dag: CheckedDag) -> bool:
    project = dag.project
    rendering, node = project.layers[copy.layer].spec.rendering, project.graph.nodes[copy.node]
    return len(dag.shape.unit_of[copy].tasks) > 1 or not is_no_op(node, rendering, project.settings.deployment)


def functions_without_a_task(dag: CheckedDag) -> Iterator[Finding]:
    graph, lineage = dag.project.graph, dag.project.lineage
    for function in sorted(key for key in graph.children if key.startswith("function.")):
        if reader := next((child for child in graph.children[function] if child in lineage.copies), None):
            yield Finding(
                "function-without-task",
                "warning",
                f"{short(reader)} calls the function {short(function)}, for which Cosmos makes no task.",
                "Create it with `dbt build --select resource_type:function` before the DAG's models run.",
                (function, reader),
                file=dag.file_of(function) if function in graph.nodes else None,
            )


def unlisted_parents(dag: CheckedDag) -> Iterator[Finding]:
    """With barriers alone, the order is the one that the layers always had."""
    project = dag.project
    if project.graph.is_manifest or project.settings.passes.keys().isdisjoint(("fix_order", "wiring", "dags")):
        return
    readers: dict[str, str] = {}
    for reader, parent in project.graph.unlisted_ancestors(project.lineage.copies).items():
        if reader not in project.graph.tests:
            readers.setdefault(parent, reader)
    for parent, reader in sorted(readers.items()):
        yield Finding(
            "unlisted-parent",
            "warning",
            f"{short(reader)} reads {short(parent)}, which the input does not list, and so may start before the models "
            "behind that.",
            "Plan from manifest.json, or from one `dbt ls` of the whole project.",
            (parent,),
            file=dag.file_of(reader),
        )


def unselected_layers(dag: CheckedDag) -> Iterator[Finding]:
    if not dag.project.graph.files:
        return
    for name, layer in dag.project.layers.items():
        spec, task = layer.spec, layer.spec.rendering.selects_whole_layer
        if task and not (spec.select or spec.selector or spec.exclude):
            yield Finding(
                "unselected-layer",
                "error",
                f"The layer {name} has no selection, so its {task} runs the whole project.",
                "In the config, give the layer the `select` with which its file was listed.",
                groups=(name,),
            )


def empty_layers(dag: CheckedDag) -> Iterator[Finding]:
    shape, on_airflow_2 = dag.shape, dag.project.settings.deployment.airflow < (3,)
    filled = {unit.layer for unit in shape.units.values() if unit.nodes}
    # What no linked DAG takes has a finding of its own.
    filled |= {name for name, layer in dag.project.layers.items() if not dag.project.in_no_dag.isdisjoint(layer.nodes)}
    for name in dag.project.layers:
        if name in filled:
            continue
        following = [other for other, before in shape.barriers.items() if name in before]
        around = [(first, second) for first in shape.barriers.get(name, ()) for second in following]
        problem = f"The layer {name} has no node that gets a task"
        if on_airflow_2 and name not in shape.filled_groups and any(edge not in shape.edges for edge in around):
            problem += ", and Airflow 2 does not connect the layers around it"
        yield Finding("empty-layer", "error", f"{problem}.", "Correct its selection, or remove it.", groups=(name,))


def missing_output_keys(project: Project) -> Iterator[Finding]:
    """What a plan from plain `dbt ls` cannot hand to Cosmos."""
    if project.graph.is_manifest:
        return
    effects = {}
    for layer in project.layers.values():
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
        yield Finding("missing-output-key", "warning", problem, f"Run `dbt ls` with: {KEYS_FLAG}")
