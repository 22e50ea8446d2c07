"""While a slice is open, each join goes to it first. So do assignments, and Airflow 2's count of tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial, wraps
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from cosmos_shaper.runtime.compat import (
    DAG,
    IS_AIRFLOW_2,
    BaseOperator,
    DAGNode,
    EdgeModifier,
    MappedOperator,
    TaskGroup,
    XComArg,
)
from cosmos_shaper.runtime.patches import registry
from cosmos_shaper.runtime.slicing.watched import Watched
from cosmos_shaper.runtime.wiring.chaining import Chainable, hides_own_method
from cosmos_shaper.runtime.wiring.groups import GROUP_EDGES, is_group

if TYPE_CHECKING:
    from cosmos_shaper.runtime.slicing.slice import Slice

_JOINING = (DAGNode, EdgeModifier, Chainable)
_METHODS = (registry.SET_UPSTREAM, registry.SET_DOWNSTREAM)
_REPLACEABLE = frozenset({*GROUP_EDGES, "children", "tasks_map"})
_OPEN: WeakSet[Slice] = WeakSet()
_UNDO = ExitStack()


def can_postpone_joins() -> bool:
    if not (registry.TASK_COUNT.is_on() and registry.ASSIGNMENT.is_on()):
        return False
    return all(patch.applies_to(owner) for patch in _METHODS for owner in _JOINING)


def start_postponing(opened: Slice) -> None:
    _UNDO.close()
    _OPEN.add(opened)
    for owner in _JOINING:
        for patch in _METHODS:
            _UNDO.callback(setattr, owner, patch.name, vars(owner)[patch.name])
            patch.replace_for_good(owner, _postponing)
    for owner in (BaseOperator, MappedOperator, TaskGroup):
        if "__setattr__" in vars(owner):
            _UNDO.callback(setattr, owner, "__setattr__", owner.__setattr__)
        else:
            _UNDO.callback(delattr, owner, "__setattr__")
        setattr(owner, registry.ASSIGNMENT.name, _noticing(owner.__setattr__))
    if IS_AIRFLOW_2:
        vars(opened.dag).setdefault(registry.TASK_COUNT.name, 0)  # a deep copy may build all as it loops over these
        setattr(DAG, registry.TASK_COUNT.name, property(_task_count, _set_task_count))
        _UNDO.callback(delattr, DAG, registry.TASK_COUNT.name)


def stop_postponing(closed: Slice) -> None:
    _OPEN.discard(closed)
    if not _OPEN:
        _UNDO.close()


def _postponing(join: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(join)
    def postpone_or_join(node: Any, *positional: object, **named: object) -> object:
        if join.__module__ == Chainable.__module__ and hides_own_method(node, join.__name__):
            return join(node, *positional, **named)  # the user's method runs now, and its call of Airflow's is put off
        if not positional:
            positional = tuple(named.pop(name) for name in ("task_or_task_list", "other") if name in named)
        others, *rest = positional
        members = list(others) if isinstance(others, Sequence) else [others]
        # The file may go on to change its list.
        step = partial(join, node, members if isinstance(others, Sequence) else others, *rest, **named)
        nodes = list(_nodes([node, *members]))
        may_add_buffer = any(isinstance(member, Chainable) for member in (node, *members))
        if not any(opened.postpone_join(step, nodes, may_add_buffer=may_add_buffer) for opened in list(_OPEN)):
            step()
        return None

    return postpone_or_join


def _noticing(assign: Callable[[object, str, object], None]) -> Callable[[object, str, object], None]:
    """A new set of edges would take the place of a stand-in, and be ahead of the joins that were kept."""

    @wraps(assign)
    def notice_and_assign(node: object, name: str, value: object) -> None:
        if name in _REPLACEABLE and isinstance(watched := getattr(node, name, None), Watched):
            watched.before_replacing()
        assign(node, name, value)

    return notice_and_assign


def _nodes(members: list[Any]) -> Iterator[Any]:
    for member in members:
        if isinstance(member, XComArg):
            yield from (operator for operator, _ in member.iter_references())
        elif isinstance(member, Chainable) and not is_group(member):
            yield from member  # type: ignore[misc]
        elif not isinstance(member, EdgeModifier):
            yield member


def _task_count(dag: Any) -> int:
    return len(dag.task_dict) if any(opened.dag is dag for opened in _OPEN) else vars(dag)[registry.TASK_COUNT.name]


def _set_task_count(dag: object, count: int) -> None:
    vars(dag)[registry.TASK_COUNT.name] = count
