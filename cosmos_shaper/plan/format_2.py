"""Reading format 2, which docs/plan-format.md describes. Each line of a bucket has these fields, split by tabs:

LAYER  NAME  unit   "ID"  {the unit, and its edges}
LAYER  NAME  item   "ID"  {one item of a unit's long lists}
LAYER  NAME  node   "ID"  {dbt's record}              a node of that name, or one that Cosmos must see beside it
       NAME  input  "ID"  DIGEST                      a node of dbt's output that no layer holds as it is
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cosmos_shaper.plan import buckets
from cosmos_shaper.plan.file import PlanFile, decoded, name_field
from cosmos_shaper.plan.header import Header
from cosmos_shaper.plan.read import Entry, Plan

if TYPE_CHECKING:
    from cosmos_shaper.model.graph import DbtGraph
    from cosmos_shaper.model.shape import Shape, Unit
    from cosmos_shaper.plan.units import Stated


class _Lines:
    def __init__(self, header: Header) -> None:
        self.units: list[tuple[bytes, bytes, bytes]] = []  # layer, id and JSON
        self.items: list[tuple[bytes, bytes, bytes]] = []
        self.nodes: dict[bytes, dict[bytes, bytes]] = {layer.name.encode(): {} for layer in header.layers}  # then by id
        self.inputs: dict[bytes, bytes] = {}


class Format2(Plan):
    def __init__(self, file: PlanFile, fields: Mapping[str, Any]) -> None:
        super().__init__(file, Header.from_json(fields))
        if file.last_line != buckets.LAST_LINE:
            raise file.damaged("it is cut short")

    def around(self, layer: str, name: str) -> list[Entry]:
        return _entries(self._named(layer, name).nodes[layer.encode()])

    def units_named(self, layer: str, name: str) -> "list[Unit]":
        from cosmos_shaper.plan.units import unit_from

        with self._reading_units():
            return [unit_from(*stated) for stated in _stated(self._named(layer, name))]

    def shape(self) -> "Shape":
        from cosmos_shaper.plan.units import shape_from

        with self._reading_units():
            return shape_from(self.header, _stated(self._lines))

    def is_made_from(self, graph: "DbtGraph", layer: str = "") -> bool:
        from cosmos_shaper.plan import records

        planned: dict[str, bytes] = {}
        for name in [layer] if layer else self.entries:
            planned |= {entry.id: records.digest(entry.record_json) for entry in self.entries[name]}
        found = {node: records.digest(record) for node, record in records.of(graph.nodes).items()}
        planned |= {decoded(id_json, str): digest for id_json, digest in self._lines.inputs.items()}
        return found == planned and self.header.selectors == records.selectors_digest(graph)

    def _read_entries(self) -> dict[str, list[Entry]]:
        return {layer.decode(): _entries(nodes) for layer, nodes in self._lines.nodes.items()}

    @cached_property
    def _lines(self) -> _Lines:
        return self._sorted_out(buckets.read_all(self.file))

    def _named(self, layer: str, name: str) -> _Lines:
        bucket = buckets.bucket_of(name_field(name))
        key = b"%s\t%s\t%s\t" % (bucket, layer.encode(), name_field(name))
        return self._sorted_out(line for line in buckets.read_bucket(self.file, bucket) if line.startswith(key))

    @contextmanager
    def _reading_units(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self.file.damaged("a unit cannot be read") from None

    def _sorted_out(self, lines: Iterable[bytes]) -> _Lines:
        found = _Lines(self.header)
        try:
            for line in lines:
                _, layer, _, kind, id_json, value = line.split(b"\t")
                if kind == b"node":
                    found.nodes[layer][id_json] = value
                elif kind == b"unit":
                    found.units.append((layer, id_json, value))
                elif kind == b"item":
                    found.items.append((layer, id_json, value))
                elif kind == b"input":
                    found.inputs[id_json] = value
                else:
                    raise ValueError(kind)
        except (KeyError, ValueError):
            raise self.file.damaged("a line is not one of a plan's") from None
        return found


def _stated(lines: _Lines) -> "list[Stated]":
    from cosmos_shaper.plan.units import with_items

    units, items = (
        decoded(b"[%s]" % b",".join([b'["%s",%s,%s]' % line for line in listed]), list)  # in one call of the decoder
        for listed in (lines.units, lines.items)
    )
    return with_items(units, items)


def _entries(records: Mapping[bytes, bytes]) -> list[Entry]:
    return [Entry(id_json, records[id_json]) for id_json in sorted(records)]
