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


def decisive_ancestors(dag: Dag, topology: Topology, *, may_skip: bool = False) -> list[int]:
    """For each task, those whose state decides whether it runs, as a parent's does."""
    rules = [dag.tasks[task].trigger_rule for task in topology.ids]
    reached = {}
    for rule in set(rules):
        handing_on = set(_HANDED_ON_BY.get(rule, ()))
        if may_skip and rule != "all_success":  # such a task takes one parent's skip before another's failure
            handing_on.discard("all_success")
        reached[rule] = _reached_through(handing_on, dag, topology)
    return [reached[rule][step] for step, rule in enumerate(rules)]


def failures_reaching(dag: Dag, topology: Topology) -> list[int]:
    """For each task, the ancestors whose failure shows in one of its parents."""
    return _reached_through(set(STOP_AT_A_FAILURE), dag, topology)


def children_of_branches(dag: Dag, topology: Topology) -> int:
    """A branch or a short circuit skips these without regard to their other parents. It errs towards more."""
    branches = topology.mask(task for task in topology.ids if not dag.tasks[task].may_precede_buffer)
    if not branches:
        return 0
    return topology.mask(task for step, task in enumerate(topology.ids) if topology.parents[step] & branches)


def _reached_through(rules: set[str], dag: Dag, topology: Topology) -> list[int]:
    between = topology.mask(task for task in topology.ids if dag.tasks[task].trigger_rule in rules)
    return topology.reached_through(between & ~children_of_branches(dag, topology))
