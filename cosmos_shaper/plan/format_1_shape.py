"""The shape that a format 1 plan stood for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.project import Layer
from cosmos_shaper.model.shape import Edge, Shape, unit_id
from cosmos_shaper.model.specs import LATE, Deployment
from cosmos_shaper.plan.header import Header
from cosmos_shaper.predict.barriers import with_barriers, with_buffers
from cosmos_shaper.predict.tasks import predict

Line = tuple[str, dict[str, Any], dict[str, Any]]  # a node's id, record and links


def migrated_shape(header: Header, lines: Mapping[str, Sequence[Line]], deployment: Deployment) -> Shape:
    layers = {
        spec.name: Layer(spec, {key: _node(key, record) for key, record, _ in lines[spec.name]})
        for spec in header.layers
    }
    graph = DbtGraph((), source="", is_manifest=header.input_kind == "manifest", project=header.project)
    shape = _linked(replace(predict(graph, layers, deployment), groups=header.groups), lines)
    if header.passes.get("wiring") == "lineage":
        return shape.without_edges("barrier")
    is_reordered = bool(header.passes.get("fix_order"))
    return with_buffers(with_barriers(shape, across_empty_groups=is_reordered or deployment.airflow >= (3,)))


def _node(unique_id: str, record: dict[str, Any]) -> Node:
    parents = tuple(record["depends_on"]["nodes"])
    return Node(unique_id, record["resource_type"], parents, record["original_file_path"], "", record)


def _linked(shape: Shape, lines: Mapping[str, Sequence[Line]]) -> Shape:
    moved = {}
    edges: list[Edge] = []
    for layer, listed in lines.items():
        for node, _, links in listed:
            if unit := shape.units.get(unit_id(layer, node)):
                group = LATE if links.get("late") else layer
                moved[unit.id] = unit._replace(groups=(group, links["part"]) if links.get("part") else (group,))
                edges += [(unit_id(*parent), unit.id) for parent in links.get("waits_for", ())]
    for upstream, downstream in shape.unit_edges:
        if moved[upstream].group == LATE and shape.units[downstream].kind == "after_all_test":
            moved[downstream] = shape.units[downstream]._replace(groups=(LATE,))
    return shape.with_units(moved.values()).with_edges((edge for edge in edges if edge[0] in moved), "lineage")
