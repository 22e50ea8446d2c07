"""The body of a format 2 plan: lines that merge well, and whose loss or damage still shows.

    1a3                         a bucket's marker, which is there even when the bucket is empty
    1a3  LINE                   filed by a hash of a name
    sum 1a3 CRC                 after all buckets, one for each line above

Git merges two additions if an unchanged line stands between them, and the markers see to that. A checksum of the whole
would always conflict. With one for each line, kept far from it, a lost run of lines leaves the two halves unequal.
"""

from binascii import crc32
from collections.abc import Iterable

from cosmos_shaper.plan.file import CONFLICT_MARK, PlanFile

LAST_LINE = b"end"
_BUCKETS = 512


def bucket_of(name: bytes) -> bytes:
    return b"%03x" % (crc32(name) % _BUCKETS)


def body_of(lines: Iterable[bytes]) -> list[bytes]:
    """Each line starts with its bucket and a tab."""
    filed = sorted([*lines, *(b"%03x" % number for number in range(_BUCKETS))])
    return filed + _sums(filed)


def read_all(file: PlanFile) -> list[bytes]:
    body = file.body()
    filed, sums = body[: len(body) // 2], body[len(body) // 2 :]
    lines = [line for line in filed if len(line) != 3]
    if sums != _sums(filed) or len(filed) - len(lines) != _BUCKETS:
        if any(line.startswith(CONFLICT_MARK) for line in body):
            raise file.damaged("it holds a merge conflict")
        raise file.damaged("its checksums do not match")
    return lines


def read_bucket(file: PlanFile, bucket: bytes) -> list[bytes]:
    filed = file.starting_with(bucket)
    if filed[:1] != [bucket] or file.starting_with(b"sum " + bucket) != _sums(filed):
        raise file.damaged("its checksums do not match")
    return filed[1:]


def _sums(lines: list[bytes]) -> list[bytes]:
    return [b"sum %s %08x" % (line[:3], crc32(line)) for line in lines]
