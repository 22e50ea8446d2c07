"""Finding and decoding cosmos-shaper.toml, or [tool.cosmos-shaper] in pyproject.toml."""

import os
import sys
from typing import Any

from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.files import as_utf8, read_bytes
from cosmos_shaper.limits import MAX_CONFIG_BYTES

OWN_FILE = "cosmos-shaper.toml"
_SHARED_FILE = "pyproject.toml"


def load_config(path: str | None) -> tuple[dict[str, Any], str]:
    """The table, and the name of its file. Both are empty when there is no config."""
    name = path or next((usual for usual in (OWN_FILE, _SHARED_FILE) if os.path.isfile(usual)), None)
    if not name:
        return {}, ""
    document = _decode(name)
    tool = document.get("tool")
    tables = [tool[key] for key in ("cosmos-shaper", "cosmos_shaper") if key in tool] if isinstance(tool, dict) else []
    if tables:
        if not isinstance(tables[0], dict):
            raise UsageError(f"{name}: tool.cosmos-shaper must be a table.")
        return tables[0], name
    if os.path.basename(name) != _SHARED_FILE:
        return document, name
    if path:
        raise UsageError(f"{name} has no [tool.cosmos-shaper] table.")
    return {}, ""


def _decode(name: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document: dict[str, Any] = tomllib.loads(as_utf8(read_bytes(name, MAX_CONFIG_BYTES), name).decode())
    except InputError as error:
        raise UsageError(str(error)) from None
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}") from None
    return document
