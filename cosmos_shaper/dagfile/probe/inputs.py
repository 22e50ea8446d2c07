"""What a DAG file reads as it runs: files and folders, and variables that are not set here."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_user_code

_AIRFLOW_VARIABLE = "AIRFLOW_VAR_"  # Airflow looks for each of its Variables in the environment
_NO_SETTINGS = ("AIRFLOW_VAR_COSMOS_CACHE", "AIRFLOW_CTX_", "_AIRFLOW_PARSING_CONTEXT_")
_STANDARD_LIBRARY = (os.path.dirname(os.__file__), "<frozen os", "<frozen _collections_abc")


class Inputs:
    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._unset: set[str] = set()

    def install(self, *, notes_paths: bool) -> None:
        environment: Any = type(os.environ)
        plain_lookup = environment.__getitem__

        def look_up(variables: Any, name: Any) -> Any:
            try:
                return plain_lookup(variables, name)
            except KeyError:
                self._note_unset(str(name), sys._getframe(1))
                raise

        environment.__getitem__ = look_up
        if notes_paths:
            sys.addaudithook(self._note_path)

    def paths(self) -> list[str]:
        return sorted(self._paths)

    def unset_variables(self) -> list[str]:
        return sorted(self._unset)

    def _note_unset(self, name: str, caller: FrameType) -> None:
        if name.startswith(_NO_SETTINGS):
            return
        if name.startswith(_AIRFLOW_VARIABLE):
            self._unset.add(f"the Variable {name[len(_AIRFLOW_VARIABLE) :].lower()}")
        elif is_the_user_s(caller):
            self._unset.add(f"the environment variable {name}")

    def _note_path(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and not arguments[2] & os.O_WRONLY
        is_listed = event in ("os.listdir", "os.scandir") and is_the_user_s(sys._getframe(1))
        if (is_read or is_listed) and isinstance(arguments[0], (str, os.PathLike)):
            self._paths.add(os.path.abspath(arguments[0]))


def is_the_user_s(frame: FrameType) -> bool:
    """Whether the user's code made the call, if only through the standard library."""
    file = frame.f_code.co_filename
    if frame.f_back and file.startswith(_STANDARD_LIBRARY) and "-packages" not in file:
        return is_the_user_s(frame.f_back)
    return is_user_code(file)
