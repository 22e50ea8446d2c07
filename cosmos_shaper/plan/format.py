"""The plan's layout, which docs/how-it-works.md describes.

    {"cosmos_shaper_plan":1, ...}  CRC                      the header
    LAYER  NAME  "UNIQUE_ID"  {record}  {links}  CRC        one line a node, sorted
    end  SHA-256 of the lines above

Fields are split by tabs. Sorted lines let a worker bisect the file, and a CRC on each lets it trust the few
that it reads. There are no byte offsets, so a checkout that changes line endings does no harm.
"""

from binascii import crc32
from hashlib import sha256
from typing import Any, NamedTuple, get_args

from cosmos_shaper.model.settings import Deployment, LayerSpec, Passes, Rendering, Wiring

VERSION = 1
MAGIC = b'{"cosmos_shaper_plan":'
END = b"end\t"


class Header(NamedTuple):
    input_kind: str  # "manifest", "ls", or "files" for one ls file a layer
    project: str | None
    digests: dict[str, str]  # of what dbt wrote: under "" for a single input, otherwise by layer
    layers: tuple[LayerSpec, ...]  # each with its `after`, and after those layers
    flags: dict[str, Any]  # those that `shape` was given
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
        header = cls(
            fields["input_kind"],
            fields["project"],
            dict(fields["digests"]),
            layers,
            dict(fields["flags"]),
            Passes(**fields["passes"]),
            Deployment(tuple(fields["deployment"]["airflow"]), tuple(fields["deployment"]["cosmos"])),
            fields["has_late_group"],
        )
        if not header._is_sound():
            raise ValueError("a field has a value that no writer gives it")
        return header

    def _is_sound(self) -> bool:
        earlier: set[str] = set()
        for layer in self.layers:
            texts = (layer.name, *layer.select, *layer.exclude, layer.selector or "")
            if not (_all_are(str, texts) and earlier.issuperset(layer.after or ()) and _fits(layer.rendering)):
                return False
            earlier.add(layer.name)
        size = self.passes.max_group_size
        return (
            0 < len(earlier) == len(self.layers)
            and self.input_kind in ("manifest", "ls", "files")
            and _all_are(str, (self.project or "", *self.digests, *self.digests.values()))
            and _all_are(int, (*self.deployment.airflow, *self.deployment.cosmos))
            and all(value is True or _all_are(str, tuple(value)) for value in self.flags.values())
            and self.passes.wiring in get_args(Wiring)
            and (size is None or (type(size) is int and size >= 2))
        )


def _all_are(kind: type, values: tuple[object, ...]) -> bool:
    return all(type(value) is kind for value in values)


def _fits(rendering: Rendering) -> bool:
    kinds = Rendering.__annotations__.values()
    return all(value in (get_args(kind) or (True, False)) for value, kind in zip(rendering, kinds, strict=True))


def line_key(layer: str, name: str) -> bytes:
    return b"%s\t%s\t" % (layer.encode(), name.encode("unicode_escape"))


def sealed(content: bytes) -> bytes:
    return b"%s\t%08x" % (content, crc32(content))


def last_line(lines: list[bytes]) -> bytes:
    return END + sha256(b"\n".join(lines)).hexdigest().encode()
