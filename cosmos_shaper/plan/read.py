"""Opening a plan: all of it for a full parse, or a few lines for a worker."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple, TypeVar

from cosmos_shaper.errors import InputError
from cosmos_shaper.limits import MAX_INPUT_BYTES
from cosmos_shaper.plan.format import END, MAGIC, VERSION, Header, last_line, line_key, sealed
from cosmos_shaper.predict.naming import node_name

_Value = TypeVar("_Value")
_LONGEST_HEADER = 2**26
_RENEW = "Run `cosmos-shaper shape` again, and deploy the whole file."


class Entry(NamedTuple):
    """One node of one layer. Its fields stay JSON text, because Cosmos is the one to decode most of them."""

    id_json: bytes
    record_json: bytes
    links_json: bytes

    @property
    def id(self) -> str:
        return _decoded(self.id_json, str)

    @property
    def links(self) -> dict[str, Any]:
        return _decoded(self.links_json, dict)


def _decoded(text: bytes, kind: type[_Value]) -> _Value:
    with suppress(RecursionError, ValueError):
        if isinstance(value := json.loads(text), kind):
            return value
    raise InputError(f"The plan is damaged: a line is not a node. {_RENEW}")


class Plan:
    def __init__(self, path: "str | os.PathLike[str]") -> None:
        self.path = os.path.abspath(path)
        with self._open() as file:
            self.header = self._read_header(file.readline(_LONGEST_HEADER).rstrip().removeprefix(b"\xef\xbb\xbf"))
            self._body_start = file.tell()
            self._body_end, self.last_line = self._find_end(file)

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """Each layer's nodes in order of id, once the whole file has passed its check."""
        with self._open() as file:
            *lines, last = file.read().removeprefix(b"\xef\xbb\xbf").rstrip().splitlines() or [b""]
        if last != last_line(lines):
            raise self._damaged("its checksum does not match")
        if last != self.last_line:
            raise self._replaced()
        by_layer: dict[bytes, list[Entry]] = {layer.name.encode(): [] for layer in self.header.layers}
        try:
            for line in lines[1:]:
                layer, _, unique_id, record, links, _ = line.split(b"\t")
                by_layer[layer].append(Entry(unique_id, record, links))
        except (KeyError, ValueError):
            raise self._damaged("a line is not a node of its layers") from None
        return {layer.decode(): sorted(entries) for layer, entries in by_layer.items()}

    def around(self, layer: str, name: str) -> list[Entry]:
        """The nodes of one name, with those that Cosmos must see to give them their usual arguments."""
        found = self.named(layer, name)
        near = {node_name(str(key)) for entry in found for key in entry.links.get("near") or ()} - {name}
        return sorted([*found, *(entry for other in near for entry in self.named(layer, other))])

    @staticmethod
    def decoded_links(entries: list[Entry]) -> list[tuple[str, dict[str, Any]]]:
        """Ids with their links, in one call of the decoder."""
        return _decoded(b"[%s]" % b",".join(b"[%s,%s]" % (each.id_json, each.links_json) for each in entries), list)

    def forget_entries(self) -> None:
        vars(self).pop("entries", None)

    def named(self, layer: str, name: str) -> list[Entry]:
        """The nodes of one name, by bisection."""
        key = line_key(layer, name)
        with self._open() as file:
            if self._find_end(file) != (self._body_end, self.last_line):
                raise self._replaced()
            low, high = self._body_start, self._body_end
            while low < high:
                middle = (low + high) // 2
                line = self._line_from(file, middle)
                low, high = (file.tell(), high) if line and line < key else (low, middle)
            found = []
            line = self._line_from(file, low)
            while line.startswith(key):
                fields = line.split(b"\t")
                if len(fields) != 6:
                    raise self._damaged("a line is not a node of its layers")
                found.append(Entry(*fields[2:5]))
                line = self._line_from(file, file.tell())
            return found

    def _line_from(self, file: BinaryIO, offset: int) -> bytes:
        """The first node line that starts at or after the offset; empty if there is none."""
        file.seek(offset - 1)
        file.readline()
        if file.tell() >= self._body_end:
            return b""
        return self._checked(file.readline().rstrip())

    def _checked(self, line: bytes) -> bytes:
        if line != sealed(line[:-9]):
            raise self._damaged("a line fails its checksum")
        return line

    def _read_header(self, line: bytes) -> Header:
        if not line.startswith(MAGIC):
            raise InputError(f"{self.path} is not a cosmos-shaper plan. {_RENEW}")
        # The version comes first, as a newer format may guard its header in another way.
        version = line[len(MAGIC) :][:12].split(b",")[0].strip(b" }")
        if version.isdigit() and int(version) > VERSION:
            raise InputError(
                f"{self.path} has plan format {int(version)}, but this cosmos-shaper reads up to {VERSION}. "
                "Upgrade cosmos-shaper here, or write the plan with this version."
            )
        try:
            return Header.from_json(json.loads(self._checked(line)[:-9]))
        except (KeyError, RecursionError, TypeError, ValueError):
            raise self._damaged("its header cannot be read") from None

    def _find_end(self, file: BinaryIO) -> tuple[int, bytes]:
        size = file.seek(0, os.SEEK_END)
        if size > MAX_INPUT_BYTES:
            raise InputError(f"{self.path} is larger than the limit of {MAX_INPUT_BYTES // 2**20:,} MiB.")
        start = file.seek(max(0, size - 256))
        before, _, last = file.read().rstrip().rpartition(b"\n")
        if not last.startswith(END) or len(last) != len(END) + 64:
            raise self._damaged("it is cut short")
        return start + len(before) + 1, last

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            with open(self.path, "rb") as file:
                yield file
        except FileNotFoundError:
            raise InputError(
                f"The plan {self.path} does not exist. Write it with `cosmos-shaper shape`, and deploy it with the DAG."
            ) from None
        except OSError as error:
            raise InputError(f"The plan {self.path} cannot be read: {error.strerror}.") from None

    def _damaged(self, how: str) -> InputError:
        return InputError(f"The plan {self.path} is damaged: {how}. {_RENEW}")

    def _replaced(self) -> InputError:
        return InputError(f"The plan {self.path} was replaced while it was being read. The next parse will load it.")
