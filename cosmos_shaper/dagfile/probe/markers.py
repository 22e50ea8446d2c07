"""Objects that hold nothing, such as `FULL = object()`, and that only their identity tells apart."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.contents import is_marker
from cosmos_shaper.dagfile.probe.origins import is_from_library, is_user_module


def marker_names() -> dict[int, str]:
    """By `id()`, the user's names for each marker that has another of its class."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType and is_user_module(module)]
    named: list[tuple[str, Any]] = [pair for module in modules for pair in vars(module).items()]
    classes = [value for _, value in named if issubclass(type(value), type) and not is_from_library(value)]
    named += [(f"{kind.__name__}.{name}", value) for kind in classes for name, value in vars(kind).items()]
    by_class: dict[int, dict[int, set[str]]] = {}
    for name, value in named:
        if is_marker(value):
            by_class.setdefault(id(type(value)), {}).setdefault(id(value), set()).add(name)
    rivals = (markers for markers in by_class.values() if len(markers) > 1)
    return {key: " = ".join(sorted(names)) for markers in rivals for key, names in markers.items()}
