"""A loaded DAG in the planner's terms, so that the same checks judge its real groups and its real order."""

from collections.abc import Mapping
from typing import Any

from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.layers.assign import Layer, Layering
from cosmos_shaper.layers.order import After
from cosmos_shaper.model.finding import Subject
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.settings import LayerSpec, Passes, Rendering, Settings
from cosmos_shaper.model.shape import Shape, Unit
from cosmos_shaper.predict.lineage import trace_lineage
from cosmos_shaper.predict.measure import Size, measure
from cosmos_shaper.predict.reach import in_order


def graph_of(parse: Parse, source: str) -> DbtGraph:
    nodes = (
        Node(key, kind, tuple(parents), path, "", {})
        for key, (kind, parents, path) in parse.nodes.items()
        if key.count(".") >= 2
    )
    return DbtGraph(nodes, source=source)


def subject_of(dag: Dag, graph: DbtGraph, settings: Settings) -> Subject:
    """Its units hold whole task ids."""
    topology = Topology(dag)
    units = tuple(
        Unit(group.name, key if key in graph.nodes else "", tuple(ids), has_full_ids=True)
        for group in dag.groups
        for key, ids in sorted(group.tasks.items())
        if ids and all(each in dag.tasks for each in ids)
    )
    children = _children(units, topology)
    edges = frozenset(
        (at, child)
        for at, unit in enumerate(units)
        for child in children[at]
        if child < len(units) and units[child].layer == unit.layer
    )
    after = _after(units, [group.name for group in dag.groups], topology)
    homes = tuple(unit.layer for unit in units)
    shape = Shape(units, edges, after, homes, settings.deployment.airflow >= (3,), real_steps=in_order(children))
    layers = {}
    for group in dag.groups:
        options: Mapping[str, Any] = group.options
        nodes = {key: graph.nodes[key] for key in sorted(group.nodes) if key in graph.nodes}
        layers[group.name] = Layer(LayerSpec(group.name, rendering=Rendering(**options)), nodes)
    size = Size(len(dag.tasks), topology.edges)
    measures = measure(shape)._replace(direct=size, buffered=size)
    layering = Layering(graph, layers, after, "the DAG file's own groups")
    return Subject(layering, trace_lineage(graph, shape), shape, measures, settings._replace(passes=Passes()), True)


def _children(units: tuple[Unit, ...], topology: Topology) -> list[list[int]]:
    """The topology with each unit as one step. What only a node's test waits for, the node does not."""
    step = {topology.place[key]: at for at, unit in enumerate(units) for key in unit.tasks}
    later_tasks = {topology.place[key] for unit in units for key in unit.tasks[1:]}
    others = [at for at in range(len(topology.steps.children)) if at not in step]
    step |= {at: len(units) + number for number, at in enumerate(others)}
    children: list[list[int]] = [[] for _ in range(len(units) + len(others))]
    for at, below in enumerate(topology.steps.children):
        children[step[at]] += (step[child] for child in below if child not in later_tasks)
    return children


def _after(units: tuple[Unit, ...], names: list[str], topology: Topology) -> After:
    """A group comes after another if each of its tasks waits for each of the other's, by whatever route."""
    ids: dict[str, list[str]] = {name: [] for name in names}
    for unit in units:
        ids[unit.layer] += unit.tasks
    masks = {name: topology.mask(keys) for name, keys in ids.items() if keys}
    earlier = {}
    for name, keys in ids.items():
        waited_for = topology.waited_for_by_all(keys)
        earlier[name] = [other for other, mask in masks.items() if mask & waited_for == mask]
    after = {}
    for name in sorted(earlier, key=lambda name: len(earlier[name])):
        implied = {first for other in earlier[name] for first in earlier[other]}
        after[name] = tuple(other for other in earlier[name] if other not in implied)
    return after
