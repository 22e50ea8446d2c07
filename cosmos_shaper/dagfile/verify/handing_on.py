"""Which ancestors' states reach a task, given the trigger rules and the branches on the way."""

from functools import reduce
from operator import or_

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology

STOP_AT_A_FAILURE = ("all_success", "none_failed", "none_failed_min_one_success")
# By a task's rule, the rules of the tasks through which an ancestor acts on it as a parent does.
_HANDED_ON_BY = {
    "all_success": ("all_success",),
    "none_failed": STOP_AT_A_FAILURE,
    "none_failed_min_one_success": STOP_AT_A_FAILURE,
    "all_done": ("all_done",),
}


def decisive_ancestors(dag: Dag, topology: Topology, *, may_skip: bool = False, closed: int = 0) -> list[int]:
    """For each task, those whose state decides whether it runs, as a parent's does. No path leads through `closed`."""
    rules = [dag.tasks[task].trigger_rule for task in topology.ids]
    reached = {}
    for rule in set(rules):
        handing_on = set(_HANDED_ON_BY.get(rule, ()))
        if may_skip and rule != "all_success":  # such a task takes one parent's skip before another's failure
            handing_on.discard("all_success")
        reached[rule] = topology.reached_through(_with_a_rule(handing_on, dag, topology) & ~closed)
    return [reached[rule][step] for step, rule in enumerate(rules)]


def changed_deciders(dag: Dag, old: Topology, new: Topology, *, may_skip: bool) -> tuple[list[int], list[int]]:
    """For each task, the decisive ancestors that it has lost, if only when a branch skips, and those gained."""
    was, now = (decisive_ancestors(dag, topology, may_skip=may_skip) for topology in (old, new))
    lost = [before & ~after for before, after in zip(was, now, strict=True)]
    if closed := children_of_branches(dag, old) | children_of_branches(dag, new):
        surely = (decisive_ancestors(dag, topology, may_skip=may_skip, closed=closed) for topology in (old, new))
        lost = [known | before & ~after for known, before, after in zip(lost, *surely, strict=True)]
    return lost, [after & ~before for before, after in zip(was, now, strict=True)]


def may_hide_a_failure(dag: Dag, topology: Topology, of_dbt: set[str]) -> bool:
    """Whether a skip may meet the failure of one of dbt's tasks. Any task of the user's may skip."""
    if any(task.is_branch for task in dag.tasks.values()) or _skipping_a_part(dag, topology, of_dbt):
        return True
    from_dbt, ancestors = topology.mask(of_dbt), topology.ancestors
    own = [task for task in topology.ids if task not in of_dbt]
    working = topology.mask(task for task in own if not dag.tasks[task].is_empty) & ~topology.waited_for_by_all(of_dbt)
    joins = (topology.place[task] for task in own if dag.tasks[task].trigger_rule == "all_success")
    return any(
        ancestors[join] & from_dbt & ~ancestors[topology.place[beside]]
        for join in joins
        if topology.parents[join].bit_count() > 1
        for beside in topology.members(ancestors[join] & working)
    )


def _skipping_a_part(dag: Dag, topology: Topology, of_dbt: set[str]) -> int:
    """The user's tasks that may be skipped, and stand before some of dbt's tasks but not before all."""
    before_some = reduce(or_, (topology.ancestors[topology.place[task]] for task in of_dbt), 0)
    before_a_part = before_some & ~topology.waited_for_by_all(of_dbt) & ~topology.mask(of_dbt)
    working = topology.mask(task for task in topology.members(before_a_part) if not dag.tasks[task].is_empty)
    return before_a_part & (working | children_of_branches(dag, topology))


def children_of_branches(dag: Dag, topology: Topology) -> int:
    """A branch or a short circuit skips these without regard to their other parents."""
    branches = topology.mask(task for task in topology.ids if dag.tasks[task].skips_children)
    if not branches:
        return 0
    return topology.mask(task for step, task in enumerate(topology.ids) if topology.parents[step] & branches)


def _with_a_rule(rules: set[str], dag: Dag, topology: Topology) -> int:
    return topology.mask(task for task in topology.ids if dag.tasks[task].trigger_rule in rules)
