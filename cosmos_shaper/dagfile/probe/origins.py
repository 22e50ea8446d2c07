"""Which code is the user's own, and which of its lines made each DAG."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path
from typing import Any

from cosmos_shaper.runtime.compat import TaskGroup

_LIBRARIES = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[2]}{os.sep}")


def is_user_code(file: str) -> bool:
    return file.endswith(".py") and "-packages" not in file and not file.startswith(_LIBRARIES)


def note_origins(file: str) -> dict[int, list[int]]:
    """Fills as DAGs are made: by a DAG's `id()`, the lines of the file that were running, outermost first."""
    origins: dict[int, list[int]] = {}
    create_root = TaskGroup.create_root

    def noting(dag: Any) -> Any:
        stack = traceback.walk_stack(sys._getframe())
        origins[id(dag)] = [line for frame, line in stack if frame.f_code.co_filename == file][::-1]
        return create_root(dag)

    TaskGroup.create_root = staticmethod(noting)
    return origins
