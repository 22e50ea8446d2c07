"""Which tasks do the same with a buffer beside them as with direct edges."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from cosmos_shaper.predict.buffers import EXACT_RULES
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, BaseOperator
from cosmos_shaper.runtime.wiring.groups import in_mapped_group, is_teardown

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Task

GIVEN_RULE = "_rule_from_cosmos_shaper"  # a field of the buffer, so that a copy of the DAG has it too
# Weak, so that a class that a DAG file defines does not outlive its parse.
_SKIPS_CHILDREN: WeakKeyDictionary[type, bool] = WeakKeyDictionary()


def may_precede_buffer(leaf: Task) -> bool:
    """Not if the leaf acts on its direct children, as a branch does, or looks at them in the previous run."""
    return _is_ordinary(leaf) and not leaf.wait_for_downstream and not skips_children(leaf.__class__)


def buffer_rule(root: Task) -> str | None:
    """The trigger rule of a buffer that this root can sit behind, if there is one."""
    rule = str(getattr(root.trigger_rule, "value", root.trigger_rule))
    return rule if rule in EXACT_RULES and _is_ordinary(root) and not _takes_parents_outlets(root) else None


def _takes_parents_outlets(task: Task) -> bool:
    return IS_AIRFLOW_2 and any(inlet in ("auto", "AUTO") for inlet in getattr(task, "inlets", ()))


def _is_ordinary(task: Task) -> bool:
    if getattr(task, "is_setup", False) or is_teardown(task):
        return False
    return isinstance(task, BaseOperator) and not in_mapped_group(task)


def skips_children(operator: type) -> bool:
    if operator not in _SKIPS_CHILDREN:
        # Airflow 2's sensors carry the mixin without using it.
        _SKIPS_CHILDREN[operator] = any(
            base.__name__ == "SkipMixin" and subclass.__name__ != "BaseSensorOperator"
            for subclass in operator.__mro__
            for base in subclass.__bases__
        )
    return _SKIPS_CHILDREN[operator]
