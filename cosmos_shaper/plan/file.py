"""A plan as lines on disk, whatever its format. It holds no byte offsets, so changed line endings do no harm."""

import json
import os
import weakref
from binascii import crc32
from codecs import unicode_escape_encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import BinaryIO, TypeVar

from cosmos_shaper.errors import InputError
from cosmos_shaper.limits import MAX_INPUT_BYTES

RENEW = "Run `cosmos-shaper shape` again, and deploy the whole file."
CONFLICT_MARK = b"<<<<<<< "
_LONGEST_HEADER = 2**26
_Value = TypeVar("_Value")


def sealed(content: bytes) -> bytes:
    return b"%s\t%08x" % (content, crc32(content))


def name_field(name: str) -> bytes:
    return unicode_escape_encode(name)[0]  # `str.encode` would first import the codec


def decoded(text: bytes, kind: type[_Value]) -> _Value:
    with suppress(RecursionError, ValueError):
        if isinstance(value := json.loads(text), kind):
            return value
    raise InputError(f"The plan is damaged: a line cannot be read. {RENEW}")


class PlanFile:
    def __init__(self, path: "str | os.PathLike[str]") -> None:
        self.path = os.path.abspath(path)
        self.identity: tuple[int, ...] = ()
        self._descriptor: int | None = None
        self._copy: bytes | None = None
        with self._open() as file:
            self.first_line = file.readline(_LONGEST_HEADER).rstrip().removeprefix(b"\xef\xbb\xbf")
            self._body_start = file.tell()
            size = file.seek(0, os.SEEK_END)
            if size > MAX_INPUT_BYTES:
                raise InputError(f"{self.path} is larger than the limit of {MAX_INPUT_BYTES // 2**20:,} MiB.")
            tail_start = file.seek(max(0, size - 256))
            before, _, self.last_line = file.read().rstrip().rpartition(b"\n")
            self._body_end = tail_start + len(before) + 1

    def hold(self, *, in_memory: bool) -> None:
        """For reading after a deploy. A descriptor outlasts a rename; a copy, which takes time, also an overwrite."""
        if self._descriptor is not None or self._copy is not None:
            return
        with self._open() as file:
            if in_memory:
                self._copy = file.read()
            else:
                self._descriptor = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._descriptor)

    def body(self) -> list[bytes]:
        """The lines between the first and the last."""
        with self._open() as file:
            file.seek(self._body_start)
            return file.read(max(0, self._body_end - self._body_start)).splitlines()

    def starting_with(self, prefix: bytes) -> list[bytes]:
        """By bisection, so the body must be sorted as far as the prefix goes."""
        with self._open() as file:
            low, high = self._body_start, self._body_end
            while low < high:
                middle = (low + high) // 2
                line = self._line_from(file, middle)
                if line and line < prefix:
                    low = file.tell()
                else:
                    high = middle
            found = []
            line = self._line_from(file, low)
            while line.startswith(prefix):
                found.append(line)
                line = self._line_from(file, file.tell())
            return found

    def unsealed(self, line: bytes) -> bytes:
        if line != sealed(line[:-9]):
            raise self.damaged("a line fails its checksum")
        return line[:-9]

    def damaged(self, how: str) -> InputError:
        return InputError(f"The plan {self.path} is damaged: {how}. {RENEW}")

    def _line_from(self, file: BinaryIO, offset: int) -> bytes:
        """The first line of the body that starts at or after the offset; empty if there is none."""
        file.seek(offset - 1)
        file.readline()
        return file.readline().rstrip() if file.tell() < self._body_end else b""

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        if self._copy is not None:
            yield BytesIO(self._copy)
            return
        is_held = self._descriptor is not None
        try:
            with open(self.path if self._descriptor is None else self._descriptor, "rb", closefd=not is_held) as file:
                stat = os.fstat(file.fileno())
                changed = self.identity[-1] if is_held else stat.st_ctime_ns  # losing its name counts as a change
                identity = (stat.st_ino, stat.st_size, stat.st_mtime_ns, changed)
                if self.identity not in ((), identity):
                    raise InputError(
                        f"The plan {self.path} was replaced while it was being read. The next parse will load it."
                    )
                self.identity = identity
                yield file
        except FileNotFoundError:
            raise InputError(
                f"The plan {self.path} does not exist. Write it with `cosmos-shaper shape`, and deploy it with the DAG."
            ) from None
        except OSError as error:
            if archive := _archive_around(self.path):
                raise InputError(
                    f"The plan {self.path} lies in the zip archive {archive}, where a worker cannot seek in it. "
                    "Put it beside the archive, and name it as Path(__file__).parents[1] / NAME."
                ) from None
            raise InputError(f"The plan {self.path} cannot be read: {error.strerror}.") from None


def _archive_around(path: str) -> str | None:
    from pathlib import Path
    from zipfile import is_zipfile

    return next((str(parent) for parent in Path(path).parents if parent.is_file() and is_zipfile(parent)), None)
