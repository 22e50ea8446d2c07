"""`connect`, and the route that every `>>` to or from our groups takes."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from cosmos_shaper.runtime.compat import DAGNode, DependencyMixin, TaskGroup, XComArg
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.wiring.groups import is_empty


def connect(*stages: Any) -> None:
    """Make each stage wait for all of the one before, like `>>`, with a buffer where one pays and is exact.

    A stage is a task, a task group, a `DbtLayers`, or a list of those. An empty list is passed over.
    """
    filled = [members for stage in stages if (members := list(_members(stage)))]
    for ups, downs in pairwise(filled):
        link(ups, downs)


def link(upstream: Any, downstream: Any, *, forward: bool = True, label: Any = None) -> None:
    ups, downs = list(_nodes(upstream, "_last_nodes")), list(_nodes(downstream, "_first_nodes"))
    dags = {id(node.dag): node.dag for node in (*ups, *downs) if node.has_dag()}
    if len(dags) != 1:
        raise ValueError(f"Only tasks and groups of one DAG can be connected; these belong to {len(dags)} DAGs.")
    (dag,) = dags.values()
    for node in (*ups, *downs):
        if not node.has_dag():
            dag.add_task(node)
    if state_of(dag).postpone_until_built(
        partial(link, upstream, downstream, forward=forward, label=label), [*ups, *downs]
    ):
        return
    empty = {node.node_id for node in (*ups, *downs) if is_empty(node)}
    for name in sorted(empty):
        warn_of_empty(name)
    filled = [[node for node in nodes if node.node_id not in empty] for nodes in (ups, downs)]
    if all(filled):
        state_of(dag).joins.add(*filled, forward=forward, label=label)
    for up in ups if empty else ():
        for down in downs:
            if up.node_id in empty or down.node_id in empty:  # what that means is each Airflow's own affair
                (DAGNode.set_downstream(up, down, label) if forward else DAGNode.set_upstream(down, up, label))


def warn_of_empty(name: str) -> None:
    warnings.warn(
        f"The task group {name!r} is empty. Airflow 2 does not connect the groups around it; "
        "Airflow 3 does, and fails if nothing comes before it. Check its selection.",
        stacklevel=2,
    )


def _members(stage: Any) -> Iterator[Any]:
    if isinstance(stage, DependencyMixin):
        yield stage
    elif isinstance(stage, Iterable) and not isinstance(stage, (str, bytes)):
        for item in stage:
            yield from _members(item)
    else:
        raise TypeError(f"Only tasks, task groups and lists of them can be connected, not {type(stage).__name__}.")


def _nodes(stage: Any, ends: str) -> Iterator[Any]:
    for member in _members(stage):
        if isinstance(member, XComArg):
            yield from (operator for operator, _ in member.iter_references())
        elif not isinstance(member, TaskGroup) and hasattr(member, ends):
            yield from getattr(member, ends)
        elif isinstance(member, DAGNode):
            yield member
        else:
            raise TypeError(f"Only tasks, task groups and lists of them can be connected, not {type(member).__name__}.")
