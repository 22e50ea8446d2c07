"""Which ancestors' states reach a task, given the trigger rules and the branches on the way."""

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


def failures_reaching(dag: Dag, topology: Topology) -> list[int]:
    """For each task, the ancestors whose failure shows in one of its parents."""
    return topology.reached_through(_with_a_rule(set(STOP_AT_A_FAILURE), dag, topology))


def children_of_branches(dag: Dag, topology: Topology) -> int:
    """A branch or a short circuit skips these without regard to their other parents."""
    branches = topology.mask(task for task in topology.ids if dag.tasks[task].skips_children)
    if not branches:
        return 0
    return topology.mask(task for step, task in enumerate(topology.ids) if topology.parents[step] & branches)


def _with_a_rule(rules: set[str], dag: Dag, topology: Topology) -> int:
    return topology.mask(task for task in topology.ids if dag.tasks[task].trigger_rule in rules)
