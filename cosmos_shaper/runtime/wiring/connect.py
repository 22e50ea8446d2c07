"""`connect`, and the route that every `>>` to or from our groups takes."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.compat import DAGNode, DependencyMixin, EdgeModifier, XComArg
from cosmos_shaper.runtime.parse_state import state_of
from cosmos_shaper.runtime.wiring.groups import has_own_ends, is_branch, is_empty, is_group, leaves_of, warn_of_empty

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Label, Node


def connect(*stages: object) -> None:
    """Make each stage wait for all of the one before, like `>>`, with a buffer where one pays and is exact.

    A stage is a task, a task group, a `DbtLayers`, or a list of those. An empty list is passed over.
    """
    filled = [members for stage in stages if (members := list(_members(stage)))]
    for upstream, downstream in pairwise(filled):
        link(upstream, downstream)


def link(upstream: object, downstream: object, *, forward: bool = True, label: Label | None = None) -> None:
    before, after = (
        list(_nodes(upstream, "_shaper_last_nodes", "leaves")),
        list(_nodes(downstream, "_shaper_first_nodes", "roots")),
    )
    nodes = [*before, *after]
    state = state_of(_adopt_into_one_dag(nodes))
    if state.postpone_join(partial(link, upstream, downstream, forward=forward, label=label), nodes):
        return
    if any(getattr(member, "_starts_in_later_layers", False) for member in _members(downstream)):
        _warn_of_branches(before)
    empty = {node.node_id for node in nodes if is_empty(node)}
    for name in sorted(empty):
        warn_of_empty(name)
    unusual = empty | _unusual_ids(before, after, forward=forward)
    usual_before = [node for node in before if node.node_id not in unusual]
    usual_after = [node for node in after if node.node_id not in unusual]
    if usual_before and usual_after:
        state.joins.add(usual_before, usual_after, forward=forward, label=label)
    if not unusual:
        return
    for first, second in product(before, after):  # what these mean is each Airflow's own affair
        if first.node_id not in unusual and second.node_id not in unusual:
            continue
        if forward:
            DAGNode.set_downstream(first, second, label)
        else:
            DAGNode.set_upstream(second, first, label)


def _unusual_ids(before: list[Node], after: list[Node], *, forward: bool) -> set[str]:
    if not forward:
        return {node.node_id for node in before if has_own_ends(node, "leaves")}
    # From a group that ends in teardowns alone, Airflow 3 hands on what came before it.
    without_leaves = {node.node_id for node in before if not leaves_of(node)}
    return without_leaves | {node.node_id for node in after if has_own_ends(node, "roots")}


def _warn_of_branches(nodes: list[Node]) -> None:
    for task in (leaf for node in nodes for leaf in leaves_of(node)):
        if is_branch(task):
            warnings.warn(
                f"The branch {task.task_id} stands directly before first tasks of several layers, and skips each that "
                "it does not choose. Put an EmptyOperator before the plan, and let the branch choose that.",
                stacklevel=2,
            )


def _adopt_into_one_dag(nodes: list[Node]) -> Dag:
    """As with `>>`, a task that has no DAG yet joins that of the others."""
    dags = {id(node.dag): node.dag for node in nodes if node.has_dag()}
    if len(dags) != 1:
        raise ValueError(f"Only tasks and groups of one DAG can be connected; these belong to {len(dags)} DAGs.")
    (dag,) = dags.values()
    for node in nodes:
        if not node.has_dag():
            dag.add_task(node)
    return dag


def _members(stage: object) -> Iterator[object]:
    if isinstance(stage, DependencyMixin):
        yield stage
    elif isinstance(stage, Iterable) and not isinstance(stage, (str, bytes)):
        for item in stage:
            yield from _members(item)
    else:
        raise TypeError(f"Only tasks, task groups and lists of them can be connected, not {type(stage).__name__}.")


def _nodes(stage: object, layers_attribute: str, ends: str) -> Iterator[Node]:
    for member in _members(stage):
        if isinstance(member, XComArg):
            yield from (operator for operator, _ in member.iter_references())
        elif not is_group(member) and hasattr(member, layers_attribute):
            yield from getattr(member, layers_attribute)
        elif isinstance(member, DAGNode):
            yield member
        elif not isinstance(member, EdgeModifier):  # the user's own class, which stands for some tasks
            yield from getattr(member, ends)
        else:
            raise TypeError(f"Only tasks, task groups and lists of them can be connected, not {type(member).__name__}.")
