"""The tasks and edges that Cosmos renders for each layer."""

from collections.abc import Iterator, Mapping
from itertools import count

from cosmos_shaper.model import naming
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.project import Layer
from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, UnitKind, unit_id
from cosmos_shaper.model.specs import Deployment, Group, Rendering
from cosmos_shaper.predict.barriers import with_barriers
from cosmos_shaper.predict.operator_kwargs import has_freshness, with_operator_kwargs


def predict(graph: DbtGraph, layers: Mapping[str, Layer], deployment: Deployment) -> Shape:
    """The layers as plain Cosmos groups, chained with `>>`."""
    units: list[Unit] = []
    edges: dict[Edge, EdgeKind] = {}
    counter = count()
    for name, layer in layers.items():
        nodes, rendering = _loaded(layer, graph.is_manifest, deployment), layer.spec.rendering
        ids, with_meta = {}, _with_cosmos_meta(nodes, rendering)
        for node, tasks in _node_tasks(nodes, rendering, deployment, counter):
            ids[node] = unit_id(name, node)
            unit = Unit(ids[node], "node", name, (node,), tuple([f"{name}.{task}" for task in tasks]), (name,))
            if node in with_meta:
                unit = with_operator_kwargs(unit, nodes[node], with_meta[node], rendering, deployment)
            units.append(unit)
        inside = [(ids[parent], ids[node]) for node in ids for parent in nodes[node].parents if parent in ids]
        if rendering.test_behavior == "after_all" and (nodes or deployment.cosmos < (1, 15)):
            test = _for_whole_layer(name, "after_all_test", naming.test_task(graph.project or "project"))
            waited_for = {upstream for upstream, _ in inside}
            inside += [(unit, test.id) for unit in ids.values() if unit not in waited_for]
            units.append(test)
        if rendering.watches:
            units.append(_for_whole_layer(name, "producer", naming.PRODUCER, naming.PRODUCER_DONE))
        edges.update(dict.fromkeys(inside, "cosmos"))
    groups = {name: Group(layer.spec.after or ()) for name, layer in layers.items()}
    shape = Shape({unit.id: unit for unit in units}, edges, groups)
    return with_barriers(shape, across_empty_groups=deployment.airflow >= (3,))


def _with_cosmos_meta(nodes: Mapping[str, Node], rendering: Rendering) -> dict[str, list[Node]]:
    """The few nodes that have `meta.cosmos` or whose tests have, each with those tests."""
    found: dict[str, list[Node]] = {}
    for key, node in nodes.items():
        meta = node.config.get("meta")
        if isinstance(meta, dict) and "cosmos" in meta:
            found.setdefault(key, [])
            if node.kind == "test" and not is_detached(node, rendering):
                for parent in node.parents:
                    found.setdefault(parent, []).append(node)
    return found


def _for_whole_layer(layer: str, kind: UnitKind, *tasks: str) -> Unit:
    return Unit(unit_id(layer, kind), kind, layer, (), tuple(f"{layer}.{task}" for task in tasks), (layer,))


def is_detached(node: Node, rendering: Rendering) -> bool:
    return node.kind == "test" and len(node.parents) > 1 and rendering.detaches


def _loaded(layer: Layer, from_manifest: bool, deployment: Deployment) -> Mapping[str, Node]:
    if deployment.cosmos < (1, 13):
        return layer.nodes
    # Newer versions skip another project's nodes, which have no file.
    return {key: node for key, node in layer.nodes.items() if node.path or not (from_manifest or node.kind == "model")}


def _node_tasks(
    nodes: Mapping[str, Node], rendering: Rendering, deployment: Deployment, counter: Iterator[int]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    tests = [node for node in nodes.values() if node.kind == "test"]
    tested = {parent for test in tests for parent in test.parents}
    with_test_task = tested if rendering.test_behavior == "after_each" else set()
    if with_test_task and rendering.detaches and deployment.cosmos >= (1, 12):
        with_test_task = {test.parents[0] for test in tests if len(test.parents) == 1}
    used = {parent for node in nodes.values() for parent in node.parents} if rendering.source_pruning else nodes
    builds = rendering.test_behavior == "build"
    seeds = rendering.seed_rendering_behavior
    for key, node in nodes.items():
        kind = node.kind
        if kind == "test" or (kind == "seed" and seeds == "none"):
            continue
        if kind == "source" and not (key in used and _source_renders(node, key in tested, rendering)):
            continue
        name = naming.node_name(key)
        if key in with_test_task:
            yield key, naming.tested_tasks(name, kind)
        else:
            never_built = kind == "source" or (kind == "seed" and seeds == "render_only")
            yield key, (naming.single_task(name, kind, builds=builds and not never_built),)
    for test in tests:
        if is_detached(test, rendering):
            task = naming.test_task(naming.node_name(test.id))
            yield test.id, (task if len(task) < naming.MAX_TASK_ID else naming.counted_task(next(counter)),)


def _source_renders(node: Node, tested: bool, rendering: Rendering) -> bool:
    if rendering.source_rendering_behavior != "with_tests_or_freshness":
        return rendering.source_rendering_behavior == "all"
    return tested or has_freshness(node)
