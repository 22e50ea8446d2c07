"""What one value holds, a single level deep."""

from __future__ import annotations

import copyreg
import gc
import logging
import sys
from types import ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.definitions import definition_contents
from cosmos_shaper.dagfile.probe.fields import (
    LITERALS,
    Contents,
    behaviour,
    fields_of,
    has_native_state,
    name_of,
    record,
    with_order,
)
from cosmos_shaper.dagfile.probe.library_values import held_out_of_sight, library_value, without_bookkeeping
from cosmos_shaper.dagfile.probe.marks import HOLDS_A_TASK, READS_TASKS
from cosmos_shaper.dagfile.probe.named_code import NamedCode
from cosmos_shaper.dagfile.probe.origins import cosmos_s_fields, is_from_library, is_user_function, is_user_module
from cosmos_shaper.runtime.compat import DAG, DAGNode, TaskGroup

_PLACE_OF_A_GROUP = frozenset(
    {
        *("dag", "children", "parent_group", "task_group", "used_group_ids"),
        *("upstream_group_ids", "downstream_group_ids", "upstream_task_ids", "downstream_task_ids"),
    }
)


def contents_of(value: Any) -> Contents:
    kind = type(value)
    if kind is dict:
        if all(type(key) is str for key in value):
            return Contents("{", list(value.values()), "}", [f"{key!r}: " for key in value])
        return Contents("{", list(value.items()), "}")
    if kind is list:
        return Contents("[", value, "]")
    if kind is tuple:
        return Contents("(", value, ")")
    if kind in (set, frozenset):
        if all(map(_is_numeric, value)):  # no seed changes their order, but the order of adding may
            return Contents(f"{kind.__name__}(", list(value), ")")
        return Contents(f"{kind.__name__}(", sorted(value, key=_outline), ")", is_unordered=True)
    if kind is NamedCode:
        return NamedCode.contents(value)
    try:
        return definition_contents(value, kind) or _by_name(value, kind) or _instance(value, kind)
    except Exception:  # it has no reduce protocol, or the user's code behind that raised
        return Contents(f"<{kind.__name__}>", doubts=[f"holds a {name_of(kind)}, whose state cannot be read"])


def is_marker(value: Any) -> bool:
    kind = type(value)
    return kind is object or not (is_from_library(kind) or has_native_state(kind) or fields_of(value))


def _is_numeric(value: Any) -> bool:
    return all(map(_is_numeric, value)) if type(value) is tuple else issubclass(type(value), (int, float))


def _outline(member: Any, depth: int = 3) -> str:
    """A set gives objects by address. The walk needs one order, as a cycle is written from where it is entered."""
    if issubclass(type(member), str):
        return str.__repr__(member)
    if type(member) in LITERALS:
        return repr(member)
    if depth == 0 or issubclass(type(member), (type, ModuleType)):
        return type(member).__name__
    parts = member if type(member) in (tuple, list) else fields_of(member).values()
    return f"{type(member).__name__}({[_outline(part, depth - 1) for part in parts]})"


def _by_name(value: Any, kind: type) -> Contents | None:
    """What is compared in its own place, and a library's values whose fields hold caches."""
    if issubclass(kind, DAG):
        return Contents(f"<DAG {value.dag_id}>", dag=value)
    if issubclass(kind, TaskGroup):
        return _group(value, kind)
    if issubclass(kind, DAGNode) and value.has_dag() and value.dag.task_dict.get(value.node_id) is value:  # not a copy
        return Contents(f"<{value.node_id} of {value.dag_id}>", doubts=[HOLDS_A_TASK], dag=value.dag)
    if str(kind.__module__).startswith("cosmos_shaper.dagfile."):  # a hook among the DAG file's globals
        return Contents("<the probe>")
    return library_value(value, kind)


def _group(group: Any, kind: type) -> Contents:
    """Without its tasks. A subclass may hold settings and methods that they use."""
    left_out = _PLACE_OF_A_GROUP | cosmos_s_fields(kind)
    fields = {name: field for name, field in fields_of(group).items() if name not in left_out}
    own_classes = [base for base in kind.__mro__ if not is_from_library(base)]
    doubts = [READS_TASKS]  # a loop over it needs no word by which it would show
    return record(f"group {group.node_id} of {group.dag_id}", {**fields, "its classes": own_classes}, doubts)


def _instance(value: Any, kind: type) -> Contents:
    fields = behaviour(fields_of(value))
    if is_from_library(kind) and not kind.__name__.endswith("Namespace"):
        fields = without_bookkeeping(fields)
    else:
        fields = with_order(fields)
    if issubclass(kind, logging.Handler):
        fields.pop("lock", None)
    fields.update(dict(held_out_of_sight(value, kind, fields)))
    if has_native_state(kind):
        if any(is_user_function(getattr(kind, name)) for name in ("__reduce__", "__reduce_ex__")):
            raise TypeError("its own reduce may leave state out")
        fields["its state"] = _reduced(value, kind)
        if issubclass(kind, dict) and is_user_function(kind.items):  # which the reduce protocol trusts
            fields["its entries"] = list(dict.items(value))
    return record(kind.__name__, {**fields, "its class": kind})._replace(is_marker=not fields and is_marker(value))


def _reduced(value: Any, kind: type) -> Any:
    reduce = copyreg.dispatch_table.get(kind)
    reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        is_a_library_s = is_from_library(kind) and " " not in reduced  # NumPy's wrappers have "f (vectorized)"
        if "__wrapped__" not in fields_of(value) and not is_a_library_s:
            raise TypeError("it gives only a name")
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        if home and is_user_module(home) and "__wrapped__" not in fields_of(value):  # as a `type` statement's alias is
            return [part for part in gc.get_referents(value) if part is not home.__name__]
        return reduced
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if type(state) is dict and state.keys() == fields_of(value).keys():
        state = None
    return [make, arguments, state, list(items or ()), list(pairs or ())]
