"""A new order among dbt's tasks that keeps every wait, and yet changes what a branch or a trigger rule does."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.differences import Difference, some_of
from cosmos_shaper.dagfile.verify.handing_on import children_of_branches, failures_reaching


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


def changed_by_the_order(before: Dag, old: Topology, new: Topology, of_dbt: set[str]) -> Iterator[Difference]:
    for task, message in (
        *_other_parents_to_choose_from(before, old, new, of_dbt),
        *_spared_by_other_choices(before, old, new),
        *_silenced_alerts(before, old, new, of_dbt),
    ):
        yield Difference("order", before.dag_id, task, f"{task} {message}.")


def _skipping_a_part(dag: Dag, topology: Topology, of_dbt: set[str]) -> int:
    """The user's tasks that may be skipped, and stand before some of dbt's tasks but not before all."""
    before_some = reduce(or_, (topology.ancestors[topology.place[task]] for task in of_dbt), 0)
    before_a_part = before_some & ~topology.waited_for_by_all(of_dbt) & ~topology.mask(of_dbt)
    working = topology.mask(task for task in topology.members(before_a_part) if not dag.tasks[task].is_empty)
    return before_a_part & (working | children_of_branches(dag, topology))


def _other_parents_to_choose_from(
    dag: Dag, old: Topology, new: Topology, of_dbt: set[str]
) -> Iterator[tuple[str, str]]:
    skipping = _skipping_a_part(dag, old, of_dbt)
    for step, task in enumerate(old.ids):
        changed = old.parents[step] ^ new.parents[step]
        if changed and old.ancestors[step] & skipping and dag.tasks[task].trigger_rule == "none_failed_min_one_success":
            yield task, f"needs one parent that is not skipped, and has gained or lost {some_of(old, changed)}"


def _spared_by_other_choices(dag: Dag, old: Topology, new: Topology) -> Iterator[tuple[str, str]]:
    """A branch does not skip a child that comes after the one that it chose."""
    for branch in (task for task in old.ids if dag.tasks[task].is_branch):
        children = old.mask(old.neighbours(branch)[1])
        for task in old.members(children):
            if changed := (old.ancestors[old.place[task]] ^ new.ancestors[old.place[task]]) & children:
                yield task, f"now has another fate when {branch} chooses {some_of(old, changed)}"


def _silenced_alerts(dag: Dag, old: Topology, new: Topology, of_dbt: set[str]) -> Iterator[tuple[str, str]]:
    alerts = [task for task in old.ids if task not in of_dbt and dag.tasks[task].trigger_rule == "one_failed"]
    was, now = (failures_reaching(dag, topology) if alerts else [] for topology in (old, new))
    for task in alerts:
        step = old.place[task]
        if hidden := was[step] & ~now[step] & new.ancestors[step]:
            yield task, f"no longer starts at a failure of {some_of(old, hidden)}"
