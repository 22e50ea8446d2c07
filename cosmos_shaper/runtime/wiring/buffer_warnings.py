"""What the DAG file or a policy does to a buffer, which it may have met in a list and taken for another task."""

from __future__ import annotations

import linecache
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.wiring.buffer_safety import GIVEN_RULE

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

_STRING_WITH_THE_WORD = r"""(['"])([\w.{}-]*buffer[\w{}]*)\1"""


def is_named_by_the_file(buffer: Task) -> bool:
    """Whether the DAG file has its whole id in a string, with or without its group's."""
    with_two_sides = (pattern for pattern in _patterns_in_the_file(buffer) if pattern.count("_") > 1)
    return any(re.search(rf"(^|\.){pattern}$", buffer.task_id) for pattern in with_two_sides)


def may_be_picked_by_the_file(buffer: Task) -> bool:
    """Also by a part of its id, as with `"buffer" in task.task_id`."""
    return any(re.search(pattern, buffer.task_id) for pattern in _patterns_in_the_file(buffer))


def _patterns_in_the_file(buffer: Task) -> list[str]:
    strings = re.findall(_STRING_WITH_THE_WORD, "".join(linecache.getlines(buffer.dag.fileloc)))
    patterns = (".*".join(map(re.escape, re.split(r"{.*?}", text))) for _, text in strings)
    return [pattern for pattern in patterns if "buffer" in pattern]


def warn_of_a_stranger(join: str) -> None:
    warnings.warn(
        f"{join}. The DAG file may have taken the buffer from a list of tasks, such as `dag.tasks` or an "
        "`upstream_list`. Join the tasks that it meant, or their group.",
        stacklevel=2,
    )


def warn_of_a_lost_rule(buffer: Task, roots: Iterable[Task]) -> None:
    """The file or a policy has changed the rule of the buffer alone, as a loop over a `downstream_list` does."""
    if buffer.trigger_rule == vars(buffer).get(GIVEN_RULE, buffer.trigger_rule):
        return
    vars(buffer)[GIVEN_RULE] = buffer.trigger_rule
    if any(root.trigger_rule != buffer.trigger_rule for root in roots):
        warnings.warn(
            f"The buffer {buffer.task_id} was given another trigger rule, which it does not keep. "
            "If that was meant for the tasks behind it, set it on those, such as on their group's `roots`.",
            stacklevel=2,
        )


def drop_waits_for_the_last_run(buffer: Task, children: Sequence[Task]) -> None:
    """A loop over all the tasks has given them to its children too."""
    for name in ("depends_on_past", "wait_for_downstream"):
        if getattr(buffer, name) and not all(getattr(task, name) for task in children):
            warnings.warn(
                f"The buffer {buffer.task_id} was given {name}, which it does not keep. "
                "If that was meant for the tasks beside it, set it on those.",
                stacklevel=2,
            )
        setattr(buffer, name, False)
