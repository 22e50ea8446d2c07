"""Turning a shape into a plan's bytes. The same project always gives the same bytes."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import orjson

from cosmos_shaper.errors import UsageError
from cosmos_shaper.files import replace_file
from cosmos_shaper.model.naming import node_name
from cosmos_shaper.model.project import Layer, Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.plan import buckets, records
from cosmos_shaper.plan.file import CONFLICT_MARK, name_field, sealed
from cosmos_shaper.plan.header import BATCHES, LINKED_DAGS, MAGIC, Header
from cosmos_shaper.plan.units import fields_of, one_item_a_line, sensors_name
from cosmos_shaper.predict.tasks import is_detached


def header_for(shape: Shape, project: Project) -> Header:
    graph, settings = project.graph, project.settings
    features = {BATCHES: any(unit.kind == "batch" for unit in shape.units.values()), LINKED_DAGS: project.dags}
    filled = {(unit.dag, unit.layer) for unit in shape.units.values()} if project.dags else set()
    return Header(
        requires=tuple(feature for feature, is_used in features.items() if is_used),
        deployment=settings.deployment,
        input_kind="manifest" if graph.is_manifest else "files" if graph.files else "ls",
        project=graph.project,
        layers=tuple(layer.spec for layer in project.layers.values()),
        added_groups={name: group for name, group in shape.groups.items() if name not in project.layers},
        barriers=tuple((first, second) for second, before in shape.barriers.items() for first in before),
        flags=settings.flags,
        passes={**settings.passes, "alone": list(settings.alone)} if settings.alone else settings.passes,
        selectors=records.selectors_digest(graph),
        dags=settings.dags,
        dag_layers={dag: tuple(name for name in project.layers if (dag, name) in filled) for dag in project.dags},
    )


def records_by_layer(project: Project) -> dict[str, dict[str, bytes]]:
    return {name: records.of(layer.nodes) | dict(_retagged(layer, project)) for name, layer in project.layers.items()}


def encode_plan(shape: Shape, project: Project) -> bytes:
    lines = []
    start = cache(_line_start)
    names = {node: node_name(node) for node in project.graph.nodes}
    for key, fields in fields_of(shape).items():
        unit = shape.units[key]
        name = names[unit.nodes[0]] if unit.nodes else unit.tasks[0]
        if unit.kind == "batch":
            name = unit.tasks[0].removeprefix(f"{unit.layer}.")
        elif unit.kind == "sensor":
            name = sensors_name(unit.dag)
        if unit.select or unit.external_tasks:
            for item in one_item_a_line(fields):
                lines.append(b"%sitem\t%s\t%s" % (start(unit.layer, name), orjson.dumps(key), orjson.dumps(item)))
        stated = orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
        lines.append(b"%sunit\t%s\t%s" % (start(unit.layer, name), orjson.dumps(key), stated))
    outside = dict(project.graph.nodes)
    for layer, by_node in records_by_layer(project).items():
        for name, node in _filing(project.layers[layer], project, names):
            lines.append(b"%snode\t%s\t%s" % (start(layer, name), orjson.dumps(node), by_node[node]))
            outside.pop(node, None)
    for listed in project.layers.values():
        outside |= {node: listed.nodes[node] for node, _ in _retagged(listed, project)}
    for node, record in records.of(outside).items():
        lines.append(b"%sinput\t%s\t%s" % (start("", names[node]), orjson.dumps(node), records.digest(record)))
    header = sealed(orjson.dumps(header_for(shape, project).to_json()))
    return b"\n".join([header, *buckets.body_of(lines), buckets.LAST_LINE, b""])


def write_plan(path: Path, plan: bytes) -> None:
    if _holds_something_else(path):
        raise UsageError(f"{path} exists and is not a plan, so it was left alone. Give --out another name.")
    replace_file(path, plan)


def _line_start(layer: str, name: str) -> bytes:
    field = name_field(name)
    return b"%s\t%s\t%s\t" % (buckets.bucket_of(field), layer.encode(), field)


def _filing(layer: Layer, project: Project, names: Mapping[str, str]) -> set[tuple[str, str]]:
    """Each node under its name, and under the names of those whose arguments depend on Cosmos's seeing it."""
    nodes, rendering = layer.nodes, layer.spec.rendering
    filed: set[tuple[str, str]] = set()
    for key, node in nodes.items():
        if node.kind == "test":
            tested = [(names[parent], key) for parent in node.parents if parent in nodes]
            filed.update(tested)
            if tested and not is_detached(node, rendering):
                continue
        filed.add((names[key], key))
        if rendering.watches:  # in a DbtDag, a node without a parent follows the producer
            filed.update((names[key], parent) for parent in _first_in(layer, node.parents))
        if rendering.source_pruning and node.kind == "source":
            filed.update((names[key], child) for child in _first_in(layer, project.graph.children.get(key, [])))
    return filed


def _first_in(layer: Layer, nodes: Iterable[str]) -> list[str]:
    return sorted(node for node in nodes if node in layer.nodes)[:1]


def _retagged(layer: Layer, project: Project) -> Iterator[tuple[str, bytes]]:
    """A detached test's task shows the tags that Cosmos's selector would have given the test."""
    spec = layer.spec
    if project.graph.is_manifest and spec.rendering.detaches and (spec.select or spec.exclude or spec.selector):
        for key, node in layer.nodes.items():
            if is_detached(node, spec.rendering):
                tags = records.inherited_tags(node, project.graph)
                yield key, records.encode(key, {**records.record_of(node), "tags": tags})


def _holds_something_else(path: Path) -> bool:
    try:
        if not path.is_file():
            return path.exists()
        with path.open("rb") as file:
            start = file.read(512)  # a merge conflict's mark may come first
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Nothing was changed.") from None
    first, _, rest = start.partition(b"\n")
    return bool(start) and MAGIC not in first[:64] and not (first.startswith(CONFLICT_MARK) and rest.startswith(MAGIC))
