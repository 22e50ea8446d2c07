"""Finding the user's modules that a function imports as it runs."""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name
from types import CodeType, ModuleType

from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.user_modules import is_among_packages, is_installed


def imported_by(function_code: CodeType, package: str | None) -> Iterator[ModuleType | CodeType]:
    """The user's modules. One that is not loaded yet is not run here: its code stands for it."""
    return _own_modules(imported_names(function_code, package))


def named_by(import_path: str) -> Iterator[object]:
    """The user's function of that path, or the code that stands for it."""
    module, _, name = import_path.rpartition(".")
    for found in _own_modules([module]):
        yield vars(found).get(name, found) if isinstance(found, ModuleType) else found


def _own_modules(names: list[str]) -> Iterator[ModuleType | CodeType]:
    for name in names:
        if is_installed(name):
            continue
        if name in sys.modules:
            yield sys.modules[name]
        elif (spec := _spec_of(name)) and not is_among_packages(spec.origin or "") and (code := _code_of(spec)):
            yield code
            its_package = name if spec.submodule_search_locations else name.rpartition(".")[0]
            names += [more for more in imported_names(code, its_package) if more not in names]


def imported_names(code: CodeType, package: str | None) -> list[str]:
    """With each name after `from ... import`, as it may be a module too."""
    if not any(dis.opmap["IMPORT_NAME"] in part.co_code[::2] for part in with_nested(code)):
        return []  # nearly always, and far quicker than reading the instructions
    from cosmos_shaper.runtime.used_names import names_in

    names = []
    for statement in names_in(code).imports:
        with suppress(ImportError):  # the task will fail on it
            module = resolve_name(statement.module, package)
            names += [module, *(f"{module}.{name}" for name in statement.names)]
    return list(dict.fromkeys(names))


def _spec_of(name: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, this imports no parent."""
    parent, _, own_name = name.rpartition(".")
    if not parent:
        return PathFinder.find_spec(name)
    loaded = getattr(sys.modules.get(parent), "__dict__", {}).get("__path__")
    folders = loaded or getattr(_spec_of(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(own_name, list(folders)) if folders else None


def code_of_module(name: str) -> CodeType | None:
    """Of anyone's, without running it."""
    spec = _spec_of(name)
    return _code_of(spec) if spec else None


def _code_of(spec: ModuleSpec) -> CodeType | None:
    if isinstance(spec.loader, SourceFileLoader):
        with suppress(ImportError, OSError, SyntaxError):  # the task will fail on it
            return spec.loader.get_code(spec.name)
    return None
