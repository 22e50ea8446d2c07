"""Turning a shape into a plan's bytes. The same input always gives the same bytes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from cosmos_shaper.errors import UsageError
from cosmos_shaper.files import replace_file
from cosmos_shaper.layers.assign import Layer, Layering
from cosmos_shaper.layers.order import LATE
from cosmos_shaper.model.graph import CAN_BE_TASKS, Node
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.plan.format import MAGIC, Header, last_line, line_key, sealed
from cosmos_shaper.plan.read import Entry
from cosmos_shaper.plan.records import digest, digest_nodes, encode_record
from cosmos_shaper.predict.naming import node_name
from cosmos_shaper.predict.tasks import is_detached

Links = dict[str, Any]


class Draft(NamedTuple):
    header: Header
    lines: list[bytes]  # one a node, not yet sealed

    @property
    def entries(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for layer, _, *fields in (line.split(b"\t") for line in self.lines):
            found.setdefault(layer.decode(), []).append(Entry(*fields))
        return found


def draft_plan(layering: Layering, shape: Shape, settings: Settings) -> Draft:
    graph = layering.graph
    if layering.from_files:
        records = {}
        digests = {name: digest_nodes(layer.nodes.values()) for name, layer in layering.layers.items()}
    else:
        records = {key: encode_record(node) for key, node in graph.nodes.items() if node.kind in CAN_BE_TASKS}
        digests = {"": digest(records.items(), graph.selectors)}
    header = Header(
        input_kind="manifest" if graph.is_manifest else "files" if layering.from_files else "ls",
        project=graph.project,
        digests=digests,
        layers=tuple(layer.spec._replace(after=tuple(layering.after[name])) for name, layer in layering.layers.items()),
        flags=dict(settings.flags),
        passes=settings.passes,
        deployment=settings.deployment,
        has_late_group=LATE in shape.after and LATE not in layering.layers,
    )
    links = _links(layering, shape)
    body = []
    for name, layer in layering.layers.items():
        for key, node in layer.nodes.items():
            tags = _inherited_tags(node, layer, layering) if layer.spec.rendering.detaches else None
            record = records[key] if records and tags is None else encode_record(node, tags)
            fields = (orjson.dumps(key), record, orjson.dumps(links.get((name, key), {})))
            body.append(line_key(name, node_name(key)) + b"\t".join(fields))
    return Draft(header, body)


def encode_plan(draft: Draft) -> bytes:
    lines = [sealed(orjson.dumps(draft.header.to_json())), *map(sealed, sorted(draft.lines))]
    return b"\n".join([*lines, last_line(lines), b""])


def write_plan(path: Path, plan: bytes) -> None:
    if _holds_something_else(path):
        raise UsageError(f"{path} exists and is not a plan, so it was left alone. Give --out another name.")
    replace_file(path, plan)


def _holds_something_else(path: Path) -> bool:
    try:
        if not path.is_file():
            return path.exists()
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Nothing was changed.") from None
    return bool(start) and MAGIC not in start


def _inherited_tags(node: Node, layer: Layer, layering: Layering) -> list[str] | None:
    """Cosmos's selector gives a test its first parent's tags, which a detached test's task then shows."""
    spec, graph = layer.spec, layering.graph
    if not (graph.is_manifest and (spec.select or spec.exclude or spec.selector) and is_detached(node, spec.rendering)):
        return None
    parent = graph.nodes.get(node.parents[0])
    return list(parent.raw.get("tags") or ()) if parent else []


def _links(layering: Layering, shape: Shape) -> dict[tuple[str, str], Links]:
    units, groups = shape.units, shape.groups
    waits: dict[int, list[tuple[str, str]]] = {}
    for upstream, downstream in sorted(shape.added_edges):
        waits.setdefault(downstream, []).append(units[upstream][:2])
    links = {}
    for at, unit in enumerate(units):
        if unit.node:
            fields = (
                ("near", list(_near(unit.node, layering.layers[unit.layer], layering))),
                ("late", groups[at] != unit.layer),
                ("part", shape.parts.get(at)),
                ("waits_for", waits.get(at)),
            )
            links[unit.layer, unit.node] = {key: value for key, value in fields if value}
    return links


def _near(key: str, layer: Layer, layering: Layering) -> Iterator[str]:
    """What Cosmos must see to give this node its usual arguments: its tests, any one parent and any one child."""
    nodes, tests = layer.nodes, layering.graph.tests
    for parent in nodes[key].parents:
        if parent in nodes:
            yield parent
            break
    needs_child = True
    for child in layering.graph.children.get(key, ()):
        if child in nodes and (child in tests or needs_child):
            needs_child = needs_child and child in tests
            yield child
