"""The tasks and edges that Cosmos renders for each layer."""

from collections.abc import Iterator, Mapping
from itertools import count

from cosmos_shaper.layers.assign import Layer, Layering
from cosmos_shaper.model.graph import Node
from cosmos_shaper.model.settings import Deployment, Rendering
from cosmos_shaper.model.shape import Edge, Shape, Unit
from cosmos_shaper.predict import naming


def predict(layering: Layering, deployment: Deployment) -> Shape:
    units: list[Unit] = []
    edges: set[Edge] = set()
    counter = count()
    for layer in layering.layers.values():
        nodes = _loaded(layer, layering.graph.is_manifest, deployment)
        name, rendering = layer.spec.name, layer.spec.rendering
        place = {}
        for key, tasks in _node_tasks(nodes, rendering, deployment, counter):
            place[key] = len(units)
            units.append(Unit(name, key, tasks))
        inside = {(place[parent], at) for key, at in place.items() for parent in nodes[key].parents if parent in place}
        edges |= inside
        if rendering.test_behavior == "after_all" and (nodes or deployment.cosmos < (1, 15)):
            waited_for = {upstream for upstream, _ in inside}
            edges.update((at, len(units)) for at in place.values() if at not in waited_for)
            units.append(Unit(name, "", (naming.test_task(layering.graph.project or "project"),)))
        if rendering.watches:
            units.append(Unit(name, "", (naming.PRODUCER, naming.PRODUCER_DONE)))
    groups = tuple(unit.layer for unit in units)
    return Shape(tuple(units), frozenset(edges), layering.after, groups, deployment.airflow >= (3,))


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
    for test in tests if rendering.detaches else ():
        if is_detached(test, rendering):
            task = naming.test_task(naming.node_name(test.id))
            yield test.id, (task if len(task) < naming.MAX_TASK_ID else naming.counted_task(next(counter)),)


def _source_renders(node: Node, tested: bool, rendering: Rendering) -> bool:
    if rendering.source_rendering_behavior != "with_tests_or_freshness":
        return rendering.source_rendering_behavior == "all"
    limits = [limit for limit in (node.raw.get("freshness") or {}).values() if isinstance(limit, dict)]
    return tested or any(value is not None for limit in limits for value in limit.values())
