"""Telling the user's modules from installed ones."""

import sys

from cosmos_shaper.runtime.compat import KNOWN_PACKAGES
from cosmos_shaper.runtime.found_by_name import IMPORTERS

FINDS_CODE = IMPORTERS | {"globals", "eval", "exec", "__subclasses__", "pydoc", "getmodule"}


def module_of(kind: type) -> str:
    """Empty for a class that `type(...)` has made, which claims the module of its metaclass's code."""
    module = str(kind.__module__)
    is_made = module in ("abc", "types") and getattr(sys.modules[module], kind.__name__, None) is not kind
    return "" if is_made else module


def is_known(module: str) -> bool:
    """Airflow's, Cosmos's or ours."""
    return module.partition(".")[0] in KNOWN_PACKAGES


def is_standard(module: str) -> bool:
    """Known, or Python's."""
    return is_known(module) or module.partition(".")[0] in sys.stdlib_module_names


def is_installed(module: str) -> bool:
    """Standard, or any other library's."""
    return is_standard(module) or is_among_packages(getattr(sys.modules.get(module), "__file__", None) or "")


def is_among_packages(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file
