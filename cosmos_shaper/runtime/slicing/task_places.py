"""Whether the DAG file asks which group a task is in, which a pass may change."""

from types import CodeType

from cosmos_shaper.runtime.bytecode import attributes_by_name, owners_of, with_nested
from cosmos_shaper.runtime.user_modules import is_installed
from cosmos_shaper.runtime.worker import running_frames

_PLACE = frozenset({"task_group", "parent_group", "label"})


def reads_a_task_s_place() -> bool:
    """Whether the user's code that is running now reads an attribute for it."""
    own = (frame.f_code for frame in running_frames() if not is_installed(frame.f_globals.get("__name__", "")))
    return any(_reads_a_place(code) for outer in own for code in with_nested(outer))


def _reads_a_place(code: CodeType) -> bool:
    """The decorator `task_group` is no attribute. The words come first, as reading the instructions is slow."""
    if any(owners_of(word, code) for word in _PLACE.intersection(code.co_names)):
        return True
    return any(word in code.co_consts and word in attributes_by_name(code) for word in _PLACE)
