"""A plan as a shape and a project, which is what the counts and the estimates read."""

from typing import NamedTuple

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.project import Layer, Project
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.plan.file import decoded
from cosmos_shaper.plan.read import Entry, Plan
from cosmos_shaper.read.nodes import BadNode, to_node


class Planned(NamedTuple):
    plan: Plan
    shape: Shape
    project: Project  # its graph has only the nodes that are in a layer


def planned(plan: Plan) -> Planned:
    header, shape = plan.header, plan.shape()
    layers = {}
    for spec in header.layers:
        nodes = (_node(entry, plan) for entry in plan.entries[spec.name])
        layers[spec.name] = Layer(spec, {node.id: node for node in nodes if node})
    graph = DbtGraph((node for layer in layers.values() for node in layer.nodes.values()), source=plan.path)
    if any(node not in graph.nodes for _, node in shape.unit_of):
        raise plan.file.damaged("a unit names a node that it lacks")
    settings = Settings(header.layers, deployment=header.deployment)
    return Planned(plan, shape, Project(graph, layers, "from the plan", Lineage(graph, shape), settings))


def _node(entry: Entry, plan: Plan) -> Node | None:
    try:
        return to_node(entry.id, decoded(entry.record_json, dict))
    except BadNode:
        raise plan.file.damaged("a node cannot be read") from None
