"""Reading and replacing files, with errors that name the file and the fix."""

import json
import os
import shutil
import sys
from pathlib import Path
from uuid import uuid4

from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.limits import MAX_INPUT_BYTES

STDIN = "-"


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def read_bytes(path: str, limit: int = MAX_INPUT_BYTES) -> bytes:
    too_big = InputError(f"{display_name(path)} is larger than the limit of {limit // 2**20:,} MiB.")
    try:
        with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise too_big
            data = file.read() if size else file.read(limit + 1)  # a pipe has no size
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path, and that the step that writes it ran.") from None
    except OSError as error:
        raise InputError(f"{display_name(path)} cannot be read: {error.strerror}. Name a readable file.") from None
    if len(data) > limit:
        raise too_big
    return data


def as_utf8(data: bytes, name: str) -> bytes:
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError:
        raise InputError(f"{name} is not valid {encoding} text; it may be cut short. Write it again.") from None


def replace_file(path: Path, data: bytes) -> None:
    """Leave the old file or the new one, whole, whatever happens."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be renamed over
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".cosmos-shaper-{uuid4().hex}.tmp")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Nothing was changed.") from None
