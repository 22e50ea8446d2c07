"""The plan's layout, which docs/how-it-works.md describes.

    {"cosmos_shaper_plan":1, ...}  CRC                      the header
    LAYER  NAME  "UNIQUE_ID"  {record}  {links}  CRC        one line a node, sorted
    end  SHA-256 of the lines above

Fields are split by tabs. Sorted lines let a worker bisect the file, and a CRC on each lets it trust the few
that it reads. There are no byte offsets, so a checkout that changes line endings does no harm.
"""

from binascii import crc32
from hashlib import sha256
from typing import Any, NamedTuple

from cosmos_shaper.settings import Deployment, LayerSpec, Passes, Rendering

VERSION = 1
MAGIC = b'{"cosmos_shaper_plan":'
END = b"end\t"


class Header(NamedTuple):
    input_kind: str  # "manifest", "ls", or "files" for one ls file a layer
    project: str | None
    digests: dict[str, str]  # of what dbt wrote: under "" for a single input, otherwise by layer
    layers: tuple[LayerSpec, ...]  # each with its `after`, and after those layers
    detected: bool
    passes: Passes
    deployment: Deployment
    has_late_group: bool

    def to_json(self) -> dict[str, Any]:
        layers = [{**layer._asdict(), "rendering": layer.rendering._asdict()} for layer in self.layers]
        nested = {"layers": layers, "passes": self.passes._asdict(), "deployment": self.deployment._asdict()}
        return {"cosmos_shaper_plan": VERSION, **self._asdict(), **nested}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Header":
        layers = tuple(
            LayerSpec(
                layer["name"],
                tuple(layer["select"]),
                tuple(layer["exclude"]),
                layer["selector"],
                tuple(layer["after"]),
                Rendering(**layer["rendering"]),
            )
            for layer in fields["layers"]
        )
        return cls(
            fields["input_kind"],
            fields["project"],
            dict(fields["digests"]),
            layers,
            fields["detected"],
            Passes(**fields["passes"]),
            Deployment(tuple(fields["deployment"]["airflow"]), tuple(fields["deployment"]["cosmos"])),
            fields["has_late_group"],
        )


def line_key(layer: str, name: str) -> bytes:
    return b"%s\t%s\t" % (layer.encode(), name.encode("unicode_escape"))


def sealed(content: bytes) -> bytes:
    return b"%s\t%08x" % (content, crc32(content))


def last_line(lines: list[bytes]) -> bytes:
    return END + sha256(b"\n".join(lines)).hexdigest().encode()
