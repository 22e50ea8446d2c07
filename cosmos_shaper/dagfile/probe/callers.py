"""Whose doing a call is: the user's, or a library's own."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from traceback import walk_stack
from types import FrameType

from cosmos_shaper.dagfile.probe.origins import is_user_code
from cosmos_shaper.runtime.user_modules import is_known

_STANDARD_LIBRARY = (os.path.dirname(os.__file__), "<frozen os", "<frozen _collections_abc", "<frozen posixpath")
_OF_PYTHON = ("importlib", "logging", "linecache")


def is_the_user_s(frame: FrameType) -> bool:
    """Whether the user's code made the call, if only through the standard library."""
    file = frame.f_code.co_filename
    if frame.f_back and file.startswith(_STANDARD_LIBRARY) and "-packages" not in file:
        return is_the_user_s(frame.f_back)
    return is_user_code(file)


def is_done_for_the_user(caller: FrameType) -> bool:
    """Also through a library that the user's code has called, but not through an import, a logger or Airflow."""
    return _comes_from_the_user(caller, unless_through=lambda module: is_known(module) or module.startswith(_OF_PYTHON))


def asks_airflow(caller: FrameType) -> bool:
    """Whether the user's code has, and not Cosmos."""
    return _comes_from_the_user(caller, unless_through=lambda module: module.startswith("cosmos."))


def _comes_from_the_user(caller: FrameType, *, unless_through: Callable[[str], bool]) -> bool:
    """Through any libraries but those modules."""
    for frame, _ in walk_stack(caller):
        if is_user_code(frame.f_code.co_filename):
            return True
        if unless_through(str(frame.f_globals.get("__name__"))):
            return False
    return threading.current_thread() is not threading.main_thread()  # as in `pool.map(os.remove, paths)`
