"""What a DAG file reads as it runs: files and folders, and variables that are not set here."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from cosmos_shaper.dagfile.probe.callers import asks_airflow, is_the_user_s
from cosmos_shaper.dagfile.probe.origins import is_from_library

_AIRFLOW_VARIABLE = "AIRFLOW_VAR_"  # Airflow looks for each of its Variables in the environment
_CONNECTION = "AIRFLOW_CONN_"
_NO_SETTINGS = ("AIRFLOW_VAR_COSMOS_CACHE", "AIRFLOW_CTX_", "_AIRFLOW_PARSING_CONTEXT_")
_ENVIRONMENT_VARIABLE = "the environment variable {}"
_LOOK_UP = re.compile(
    rb"""(?:\.(?:get|pop)\(|\w\[)\s*["']([A-Z][A-Z0-9_]+)["']|["']([A-Z][A-Z0-9_]+)["'] +(?:not +)?in\b"""
)


class Inputs:
    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._unset: set[str] = set()
        self.variables: set[str] = set()  # Airflow's and the environment's, set or not
        self._seen_by_libraries: dict[str, str | None] = {}  # at the first look-up
        self._of_cosmos: dict[str, str] | None = None
        self._has_copied = False  # the environment; a look-up in the copy cannot be seen

    def install(self, *, notes_paths: bool) -> None:
        environment: Any = type(os.environ)
        plain_lookup, plain_listing = environment.__getitem__, environment.__iter__

        def look_up(variables: Any, name: Any) -> Any:
            try:
                value = plain_lookup(variables, name)
            except KeyError:
                self._note_look_up(str(name), sys._getframe(1), None)
                raise
            self._note_look_up(str(name), sys._getframe(1), value)
            return value

        def list_names(variables: Any) -> Any:
            self._has_copied = self._has_copied or is_the_user_s(sys._getframe(1))
            return plain_listing(variables)

        environment.__getitem__, environment.__iter__ = look_up, list_names
        if notes_paths:
            sys.addaudithook(self._note_path)

    def paths(self) -> list[str]:
        return sorted(self._paths)

    def unset_variables(self, own_files: list[str]) -> list[str]:
        names = {*_of_pydantic_settings(), *(_looked_up_in(own_files) if self._has_copied else ())}
        names = {name for name in names if not name.startswith(_NO_SETTINGS)}
        return sorted(self._unset | {_ENVIRONMENT_VARIABLE.format(name) for name in names.difference(os.environ)})

    def note_import(self, name: str) -> None:
        """Cosmos reads its settings when it is first imported, which the probe has done before the file runs."""
        if self._of_cosmos is None and name.partition(".")[0] == "cosmos":
            self._of_cosmos = _settings_of_cosmos()

    def set_late(self) -> list[str]:
        """Those that were changed after a library had read them, as it may do only once."""
        changed = [name for name, seen in [*self._seen_by_libraries.items()] if os.getenv(name) != seen]
        if self._of_cosmos is not None:
            changed += (name for name, _ in self._of_cosmos.items() ^ _settings_of_cosmos().items())
        return sorted(map(_ENVIRONMENT_VARIABLE.format, set(changed)))

    def _note_look_up(self, name: str, caller: FrameType, value: str | None) -> None:
        if name.startswith(_NO_SETTINGS):
            return
        if name.startswith(_AIRFLOW_VARIABLE):
            name, phrase = name[len(_AIRFLOW_VARIABLE) :].lower(), "the Variable {}"
        elif name.startswith(_CONNECTION) and asks_airflow(caller):
            name, phrase = name[len(_CONNECTION) :].lower(), "the connection {}"
        elif is_the_user_s(caller):
            phrase = _ENVIRONMENT_VARIABLE
        else:
            self._seen_by_libraries.setdefault(name, value)
            return
        self.variables.add(name)
        if value is None:
            self._unset.add(phrase.format(name))

    def _note_path(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and not arguments[2] & os.O_WRONLY
        is_listed = event in ("os.listdir", "os.scandir") and is_the_user_s(sys._getframe(1))
        if (is_read or is_listed) and isinstance(arguments[0], (str, os.PathLike)):
            self._paths.add(os.path.abspath(arguments[0]))


def _settings_of_cosmos() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if name.startswith("AIRFLOW__COSMOS__")}


def _looked_up_in(files: list[str]) -> Iterator[str]:
    """The keys that are written as environment variables are."""
    for file in filter(os.path.isfile, files):  # a module may lie in a zip archive
        yield from (b"".join(found).decode() for found in _LOOK_UP.findall(Path(file).read_bytes()))


def _of_pydantic_settings() -> Iterator[str]:
    """That library reads a copy of the environment too."""
    classes = [sys.modules["pydantic_settings"].BaseSettings] if "pydantic_settings" in sys.modules else []
    for settings in classes:
        classes += settings.__subclasses__()
        for name, field in settings.model_fields.items() if not is_from_library(settings) else ():
            yield str(field.validation_alias or settings.model_config["env_prefix"] + name).upper()
