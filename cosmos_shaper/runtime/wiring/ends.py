"""Where a group or task is joined to others, and whether a buffer there would change anything."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from cosmos_shaper.runtime.compat import BaseOperator, MappedTaskGroup, TaskGroup

# Under these, a buffer with the root's own rule hands on exactly the verdict that the root would have reached.
_EXACT_RULES = frozenset(
    {
        *("all_success", "all_done", "all_done_min_one_success", "always", "none_failed"),
        *("none_failed_min_one_success", "none_skipped", "one_done", "one_success"),
    }
)


def roots_of(node: Any) -> list[Any]:
    return _ends(node, "get_roots", "upstream_task_ids")


def leaves_of(node: Any) -> list[Any]:
    return _ends(node, "get_leaves", "downstream_task_ids")


def _ends(node: Any, method: str, relatives: str) -> list[Any]:
    if not isinstance(node, TaskGroup):
        return [node]
    tasks = list(node)
    if getattr(node.__class__, method) is not getattr(TaskGroup, method) or any(map(_is_teardown, tasks)):
        return list(getattr(node, method)())
    # The same answer as Airflow's, which on 2.6 takes a scan of every subgroup for each edge.
    inside = {task.task_id for task in tasks}
    return [task for task in tasks if getattr(task, relatives).isdisjoint(inside)]


def is_empty(node: Any) -> bool:
    return isinstance(node, TaskGroup) and next(iter(node), None) is None


def ancestry(node: Any) -> Sequence[Any]:
    """From the DAG's root group down to the node itself."""
    chain = [node]
    while (parent := chain[-1].task_group) is not None:
        chain.append(parent)
    return chain[::-1]


def may_precede_buffer(leaf: Any) -> bool:
    """Not if the leaf acts on its direct children, as a branch does, or looks at them in the previous run."""
    return _is_ordinary(leaf) and not leaf.wait_for_downstream and not _skips_children(leaf.__class__)


def buffer_rule(root: Any) -> str | None:
    """The trigger rule of a buffer that this root can sit behind, if there is one."""
    rule = str(getattr(root.trigger_rule, "value", root.trigger_rule))
    return rule if rule in _EXACT_RULES and _is_ordinary(root) else None


def in_mapped_group(node: Any) -> bool:
    return any(isinstance(group, MappedTaskGroup) for group in ancestry(node))


def _is_ordinary(task: Any) -> bool:
    special = getattr(task, "is_setup", False) or _is_teardown(task)
    return isinstance(task, BaseOperator) and not special and not in_mapped_group(task)


def _is_teardown(task: Any) -> bool:
    return bool(getattr(task, "is_teardown", False))


@lru_cache(maxsize=256)
def _skips_children(operator: type) -> bool:
    # Airflow 2's sensors carry the mixin without using it.
    return any(
        base.__name__ == "SkipMixin" and user.__name__ != "BaseSensorOperator"
        for user in operator.__mro__
        for base in user.__bases__
    )
