"""Judging a deliberate change of order: by dbt's lineage among dbt's tasks, and by the old DAG for the rest."""

from collections.abc import Iterable, Iterator
from itertools import permutations

from cosmos_shaper.dagfile.as_shape import shape_of
from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.changed_rules import changed_by_the_order, may_hide_a_failure
from cosmos_shaper.dagfile.verify.differences import Difference, changed_order, some_of
from cosmos_shaper.dagfile.verify.handing_on import changed_deciders
from cosmos_shaper.dagfile.verify.needs import needs_in
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import Unit

# These go by some of the parents, so each parent must still wait for all that it did.
_BY_SOME_PARENTS = ("one_success", "one_done", "all_failed", "all_skipped", "all_done_min_one_success")


def broken_lineage(before: Dag, after: Dag, graph: DbtGraph) -> Iterator[Difference]:
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before, shared), Topology(after, shared)
    whole = Topology(before)
    shape = shape_of(before, graph, whole)
    units = {key: unit for key, unit in shape.units.items() if unit.layer and set(unit.tasks) <= after.tasks.keys()}
    needs = needs_in(shape, Lineage(graph, shape), whole)
    wanted = [(first.tasks[-1], then.tasks[0]) for first, then in needs if units.keys() >= {first.id, then.id}]
    wanted += [(unit.tasks[0], unit.tasks[1]) for unit in units.values() if len(unit.tasks) > 1]
    wanted += _repeated_runs(units.values(), old)
    rules = {task: before.tasks[task].trigger_rule for task in shared}
    of_dbt = {task for unit in units.values() for task in unit.tasks}
    may_skip = may_hide_a_failure(before, old, of_dbt)
    lost_deciders, new_deciders = changed_deciders(before, old, new, may_skip=may_skip)
    for upstream, downstream in wanted:
        if not new.waits(downstream, upstream):
            message = f"{downstream} does not wait for {upstream}, which it needs."
            yield Difference("order", before.dag_id, downstream, message)
        elif lost_deciders[old.place[downstream]] >> old.place[upstream] & 1:
            message = f"{downstream} needs {upstream}, and the trigger rules between them no longer hand its state on."
            yield Difference("order", before.dag_id, downstream, message)
    layers: dict[str, list[str]] = {}
    for unit in units.values():
        layers.setdefault(unit.layer, []).extend(unit.tasks)
    from_dbt = old.mask(of_dbt)
    # A layer's AFTER_ALL test, and every wait between dbt's tasks and the user's, must stay.
    last_of = {unit.tasks[0]: unit.layer for unit in units.values() if not unit.nodes}
    producers = {unit.tasks[0] for unit in units.values() if unit.kind == "producer"}  # they build all of their layer
    own = set(shared).difference(old.members(from_dbt))
    yield from changed_order(before, after, among=own)
    yield from changed_by_the_order(before, old, new, of_dbt)
    act_on_children = old.mask(task for task in shared if not before.tasks[task].may_precede_buffer)
    needed = _needed_ancestors(wanted, old, new)
    for step, task in enumerate(shared):
        # For all_done, one more edge from an ancestor only keeps the order better.
        by_rule = lost_deciders[step] | (0 if rules[task] == "all_done" else new_deciders[step])
        by_rule &= from_dbt if task in own else ~from_dbt
        gained = new.parents[step] & ~old.ancestors[step]
        if task not in own:
            own_layer = old.mask(layers[last_of[task]]) if task in last_of else 0
            kept = old.ancestors[step] & (-1 if task in producers else ~from_dbt | own_layer)
            gained = (gained | new.ancestors[step] & ~old.ancestors[step] & ~needed.get(task, 0)) & ~from_dbt
            direct = act_on_children & ~from_dbt
        else:
            # Its direct edges to the user's other tasks were judged above; not so what it waits for through dbt's.
            kept = old.ancestors[step] & (from_dbt | ~old.parents[step])
            gained = gained & from_dbt | new.ancestors[step] & ~old.ancestors[step] & ~from_dbt & ~new.parents[step]
            direct = act_on_children & from_dbt if before.tasks[task].may_follow_buffer else from_dbt
        if rules[task] == "none_failed_min_one_success":  # a longer path hands a failure on, but not a success
            others = from_dbt if task in own else ~from_dbt
            if task not in own or not (old.parents[step] & others and new.parents[step] & others):
                direct |= others
        changed = by_rule | (old.parents[step] ^ new.parents[step]) & direct
        if changed := changed & old.ancestors[step] & new.ancestors[step]:
            message = f"{task} has gained or lost a direct edge from {some_of(old, changed)}, where each edge counts."
            yield Difference("order", before.dag_id, task, message)
        lost = kept & ~new.ancestors[step]
        for parent in old.members(old.parents[step] if task in own and rules[task] in _BY_SOME_PARENTS else 0):
            lost |= old.ancestors[old.place[parent]] & ~new.ancestors[new.place[parent]]
        if lost:
            yield Difference("order", before.dag_id, task, f"{task} no longer waits for {some_of(old, lost)}.")
        if gained:
            yield Difference("order", before.dag_id, task, f"{task} now waits for {some_of(old, gained)}.")


def _needed_ancestors(wanted: list[tuple[str, str]], old: Topology, new: Topology) -> dict[str, int]:
    """For each of dbt's tasks, all that the tasks which it needs waited for."""
    turns = {step: turn for turn, step in enumerate(new.steps.order)}
    needed: dict[str, int] = {}
    for upstream, downstream in sorted(wanted, key=lambda edge: turns[new.place[edge[0]]]):
        needed[downstream] = needed.get(downstream, 0) | needed.get(upstream, 0) | old.ancestors[old.place[upstream]]
    return needed


def _repeated_runs(units: Iterable[Unit], old: Topology) -> Iterator[tuple[str, str]]:
    """Where two tasks build one node, the later one's result stands."""
    runs: dict[str, list[Unit]] = {}
    for unit in units:
        for node in unit.nodes:
            runs.setdefault(node, []).append(unit)
    for first, then in (pair for same in runs.values() for pair in permutations(same, 2)):
        if old.waits(then.tasks[0], first.tasks[-1]) and not first.nodes[0].startswith(("test.", "source.")):
            yield first.tasks[-1], then.tasks[0]
