"""How Cosmos names a node's tasks. The planner reads it forwards, a worker backwards."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import re

MAX_TASK_ID = 250
MAX_GROUP_ID = 200
_LONGEST_OWN_ID = 120
PRODUCER = "dbt_producer_watcher"
PRODUCER_DONE = "dbt_producer_watcher_done"
SENSOR_PREFIX = "wait_for_"

_VERBS = {"model": "run", "seed": "seed", "snapshot": "snapshot", "source": "source"}
_ENDINGS = (  # a worker has no time to compile a pattern
    *(f"{mark}{verb}" for verb in (*_VERBS.values(), "test") for mark in "._"),
    *(f"_{kind}_build" for kind in ("model", "seed", "snapshot")),
)


def node_name(unique_id: str) -> str:
    """The stem of a node's task ids. A test's leaves out its hash."""
    kind, _, rest = unique_id.partition(".")
    name = rest.partition(".")[2]
    return name.partition(".")[0] if kind == "test" else name.replace(".", "_")


def single_task(name: str, kind: str, *, builds: bool) -> str:
    return f"{name}_{kind}_build" if builds else f"{name}_{_VERBS[kind]}"


def tested_tasks(name: str, kind: str) -> tuple[str, str]:
    return f"{name}.{_VERBS[kind]}", f"{name}.test"


def test_task(name: str) -> str:
    """A detached test's task, or under AFTER_ALL the project's."""
    return f"{name}_test"


def counted_task(number: int) -> str:
    """What a detached test gets when its name is too long."""
    return f"detached_{number}_test"


def is_counted(task_id: str) -> bool:
    """Such an id comes from a counter that spans the process, so it depends on all that was built before."""
    own_id = task_id.rpartition(".")[2]
    number = own_id[len("detached_") : -len("_test")]
    return number.isdecimal() and own_id == f"detached_{number}_test"


def name_in(task_id: str) -> str | None:
    """The node name that would give this task id (less its group's prefix), if any would."""
    name = next((task_id[: -len(ending)] for ending in _ENDINGS if task_id.endswith(ending)), None)
    return name if name and not is_counted(task_id) else None


def unused_id(words: str, taken: set[str]) -> str:
    """An id for a group or task of our own, which Airflow accepts. It is added to `taken`."""
    name = stem = re.sub(r"[^\w-]", "_", words)[:_LONGEST_OWN_ID]
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name
