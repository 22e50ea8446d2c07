"""The file of findings that a team has accepted: JSON, with one finding a line so that it diffs well."""

from collections.abc import Iterable
from pathlib import Path

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.files import as_utf8, read_bytes, replace_file
from cosmos_shaper.findings.verdicts import Key
from cosmos_shaper.limits import MAX_CONFIG_BYTES

DEFAULT_NAME = "cosmos-shaper-baseline.json"
_MARK = "cosmos_shaper_baseline"


def accepted(path: str | None) -> set[Key]:
    """With no path, those of the usual file, if it is there."""
    return read_baseline(path or DEFAULT_NAME) if path or Path(DEFAULT_NAME).exists() else set()


def read_baseline(path: str) -> set[Key]:
    try:
        document = orjson.loads(as_utf8(read_bytes(path, MAX_CONFIG_BYTES), path))
        if document[_MARK] > 1:
            raise InputError(f"{path} was written by a newer cosmos-shaper. Upgrade this one.")
        return {(entry["code"], *entry["nodes"]) for entry in document["accepted"]}
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a baseline, or is damaged. Remove it, and run `check --accept`.") from None


def write_baseline(path: str, keys: Iterable[Key]) -> None:
    if Path(path).is_file() and Path(path).stat().st_size:
        read_baseline(path)  # so that no other file is overwritten
    entries = b",\n".join(orjson.dumps({"code": code, "nodes": nodes}) for code, *nodes in sorted(set(keys)))
    replace_file(Path(path), b'{"%s": 1, "accepted": [\n%s\n]}\n' % (_MARK.encode(), entries))
