"""Reading format 1, which recorded the passes and left the DAG to be worked out from them.

{"cosmos_shaper_plan":1, ...}  CRC
LAYER  NAME  "UNIQUE_ID"  {dbt's record}  {links}  CRC      one line a node, sorted
end  SHA-256 of the lines above
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmos_shaper.model.group_order import last_groups
from cosmos_shaper.model.naming import node_name
from cosmos_shaper.model.specs import LATE, LATE_TOOLTIP, Deployment
from cosmos_shaper.plan.file import PlanFile, decoded, name_field
from cosmos_shaper.plan.header import Header
from cosmos_shaper.plan.read import Entry, Plan

if TYPE_CHECKING:
    from cosmos_shaper.model.graph import DbtGraph
    from cosmos_shaper.model.shape import Shape

_END = b"end\t"


class _Line(NamedTuple):
    entry: Entry
    links_json: bytes


class Format1(Plan):
    def __init__(self, file: PlanFile, fields: Mapping[str, Any], running: Deployment | None) -> None:
        super().__init__(file, _header_from(fields))
        if not file.last_line.startswith(_END) or len(file.last_line) != len(_END) + 64:
            raise file.damaged("it is cut short")
        self._digests = dict(fields["digests"])  # under "" for a single input, otherwise by layer
        self._deployment = running or self.header.deployment

    def around(self, layer: str, name: str) -> list[Entry]:
        lines = self._named(layer, name)
        near = {node_name(str(key)) for line in lines for key in decoded(line.links_json, dict).get("near") or ()}
        lines += [line for other in near - {name} for line in self._named(layer, other)]
        return sorted(line.entry for line in lines)

    def shape(self) -> "Shape":
        from cosmos_shaper.plan.format_1_shape import migrated_shape

        listed = {
            layer: decoded(b"[%s]" % b",".join(b"[%s,%s,%s]" % (*line.entry, line.links_json) for line in lines), list)
            for layer, lines in self._lines.items()
        }
        try:
            return migrated_shape(self.header, listed, self._deployment)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self.file.damaged("a node cannot be read") from None

    def has_record(self, entry: Entry, record_json: bytes) -> bool:
        from cosmos_shaper.plan.format_1_records import is_same_record

        return is_same_record(entry.record_json, record_json)

    def is_made_from(self, graph: "DbtGraph", layer: str = "") -> bool | None:
        from cosmos_shaper.plan.format_1_records import matches_digest

        layers = [layer] if layer else list(self.entries)
        planned = {entry.id: entry.record_json for name in layers for entry in self.entries[name]}
        return matches_digest(graph, planned, self._digests.get(layer))

    def _read_entries(self) -> dict[str, list[Entry]]:
        return {layer: [line.entry for line in lines] for layer, lines in self._lines.items()}

    @cached_property
    def _lines(self) -> dict[str, list[_Line]]:
        body = self.file.body()
        if self.file.last_line != _END + sha256(b"\n".join([self.file.first_line, *body])).hexdigest().encode():
            raise self.file.damaged("its checksum does not match")
        by_layer: dict[str, list[_Line]] = {layer.name: [] for layer in self.header.layers}
        for layer, line in self._split(body):
            by_layer[layer].append(line)
        return {layer: sorted(lines) for layer, lines in by_layer.items()}

    def _named(self, layer: str, name: str) -> list[_Line]:
        found = self.file.starting_with(b"%s\t%s\t" % (layer.encode(), name_field(name)))
        for line in found:
            self.file.unsealed(line)
        return [line for _, line in self._split(found)]

    def _split(self, lines: list[bytes]) -> Iterator[tuple[str, _Line]]:
        layers = {layer.name.encode(): layer.name for layer in self.header.layers}
        for line in lines:
            fields = line.split(b"\t")
            if len(fields) != 6 or fields[0] not in layers:
                raise self.file.damaged("a line is not a node of its layers")
            layer, _, id_json, record_json, links_json, _ = fields
            yield layers[layer], _Line(Entry(id_json, record_json), links_json)


def _header_from(fields: Mapping[str, Any]) -> Header:
    """Its barriers are left empty, because they depend on which groups have tasks."""
    added_groups = {}
    if fields["has_late_group"]:
        after = {layer["name"]: layer["after"] for layer in fields["layers"]}
        added_groups[LATE] = {"after": last_groups(after), "tooltip": LATE_TOOLTIP}
    passes = {key: value for key, value in fields["passes"].items() if value and value != "barrier"}
    newer = {"requires": (), "added_groups": added_groups, "barriers": (), "passes": passes, "selectors": ""}
    return Header.from_json({**fields, **newer})
