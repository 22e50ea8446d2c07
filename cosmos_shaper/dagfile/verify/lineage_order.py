"""Judging a deliberate change of order: by dbt's lineage among dbt's tasks, and by the old DAG for the rest."""

from collections.abc import Iterable, Iterator
from itertools import chain, permutations

from cosmos_shaper.dagfile.as_shape import shape_of
from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.differences import Difference, changed_order, some_of
from cosmos_shaper.dagfile.verify.handing_on import changed_deciders, may_hide_a_failure
from cosmos_shaper.dagfile.verify.needs import needs_in
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import Unit

# These go by some of the parents, so each parent must still wait for all that it did.
_BY_SOME_PARENTS = ("one_success", "one_done", "all_failed", "all_skipped", "all_done_min_one_success")


class Reordering:
    def __init__(self, before: Dag, after: Dag, graph: DbtGraph) -> None:
        self._before, self._after = before, after
        self._shared = sorted(before.tasks.keys() & after.tasks.keys())
        self._old, self._new = Topology(before, self._shared), Topology(after, self._shared)
        whole = Topology(before)
        shape = shape_of(before, graph, whole)
        units = {key: unit for key, unit in shape.units.items() if unit.layer and set(unit.tasks) <= after.tasks.keys()}
        self._units = list(units.values())
        self.of_dbt = {task for unit in self._units for task in unit.tasks}
        needs = needs_in(shape, Lineage(graph, shape), whole)
        self.needs = [(first.tasks[-1], then.tasks[0]) for first, then in needs if units.keys() >= {first.id, then.id}]
        self.needs += [(unit.tasks[0], unit.tasks[1]) for unit in self._units if len(unit.tasks) > 1]
        self.needs += _repeated_runs(self._units, self._old)
        self._needed = _needed_ancestors(self.needs, self._old, self._new)

    def unneeded_waits(self) -> Iterator[tuple[str, str]]:
        """The user's tasks that newly come after a model which none before them needs, each with those models."""
        old, new, from_dbt = self._old, self._new, self._old.mask(self.of_dbt)
        for step, task in enumerate(self._shared):
            gained = 0 if task in self.of_dbt else new.ancestors[step] & ~old.ancestors[step] & from_dbt
            for ancestor in old.members(old.ancestors[step] & from_dbt if gained else 0):
                gained &= ~self._needed.get(ancestor, 0)
            if gained & ~new.parents[step]:
                yield task, some_of(old, gained)

    def differences(self) -> Iterator[Difference]:
        before = self._before
        may_skip = may_hide_a_failure(before, self._old, self.of_dbt)
        deciders = changed_deciders(before, self._old, self._new, may_skip=may_skip)
        for task, change in self._unmet_needs(deciders[0]):
            yield Difference("order", before.dag_id, task, f"{task} {change}.")
        yield from changed_order(before, self._after, among=set(self._shared) - self.of_dbt)
        for task, change in chain(self._changed_edges(*deciders), self._changed_waits()):
            yield Difference("order", before.dag_id, task, f"{task} {change}.")

    def _unmet_needs(self, lost_deciders: list[int]) -> Iterator[tuple[str, str]]:
        place = self._old.place
        for upstream, downstream in self.needs:
            if not self._new.waits(downstream, upstream):
                yield downstream, f"does not wait for {upstream}, which it needs"
            elif lost_deciders[place[downstream]] >> place[upstream] & 1:
                yield downstream, f"needs {upstream}, and the trigger rules between them no longer hand its state on"

    def _changed_edges(self, lost_deciders: list[int], new_deciders: list[int]) -> Iterator[tuple[str, str]]:
        """Between one of dbt's tasks and one of the user's, where a longer path does not stand for an edge."""
        tasks, old, new = self._before.tasks, self._old, self._new
        from_dbt = old.mask(self.of_dbt)
        act_on_children = old.mask(task for task in self._shared if not tasks[task].may_precede_buffer)
        for step, task in enumerate(self._shared):
            rule, is_own = tasks[task].trigger_rule, task not in self.of_dbt
            others = from_dbt if is_own else ~from_dbt
            # For all_done, one more edge from an ancestor only keeps the order better.
            by_rule = lost_deciders[step] | (0 if rule == "all_done" else new_deciders[step])
            each_edge_counts = is_own and not tasks[task].may_follow_buffer
            if rule == "none_failed_min_one_success":  # a longer path hands a failure on, but not a success
                each_edge_counts |= not (is_own and old.parents[step] & others and new.parents[step] & others)
            by_edge = (old.parents[step] ^ new.parents[step]) & (-1 if each_edge_counts else act_on_children)
            if changed := (by_rule | by_edge) & others & old.ancestors[step] & new.ancestors[step]:
                yield task, f"has gained or lost a direct edge from {some_of(old, changed)}, where each edge counts"

    def _changed_waits(self) -> Iterator[tuple[str, str]]:
        """Every wait between dbt's tasks and the user's must stay, and those of a task that serves a whole layer."""
        old, new = self._old, self._new
        from_dbt = old.mask(self.of_dbt)
        kept_by_dbt = {unit.tasks[0]: self._served_by(unit) for unit in self._units if not unit.nodes}
        for step, task in enumerate(self._shared):
            lost, gained = old.ancestors[step] & ~new.ancestors[step], new.ancestors[step] & ~old.ancestors[step]
            if task in self.of_dbt:
                lost &= ~from_dbt | kept_by_dbt.get(task, 0)
                gained &= ~from_dbt & (new.parents[step] | ~self._needed.get(task, 0))
            else:  # its direct edges to the user's other tasks are judged apart; not so its waits through dbt's
                lost &= from_dbt | ~old.parents[step]
                gained &= from_dbt & new.parents[step] | ~from_dbt & ~new.parents[step]
                if self._before.tasks[task].trigger_rule in _BY_SOME_PARENTS:
                    for parent in old.members(old.parents[step]):
                        lost |= old.ancestors[old.place[parent]] & ~new.ancestors[new.place[parent]]
            if lost:
                yield task, f"no longer waits for {some_of(old, lost)}"
            if gained:
                yield task, f"now waits for {some_of(old, gained)}"

    def _served_by(self, unit: Unit) -> int:
        """An AFTER_ALL test keeps its waits within its layer. A producer, which builds all of that, keeps all."""
        if unit.kind == "producer":
            return -1
        return self._old.mask(task for other in self._units if other.layer == unit.layer for task in other.tasks)


def _needed_ancestors(wanted: list[tuple[str, str]], old: Topology, new: Topology) -> dict[str, int]:
    """For each of dbt's tasks, the tasks that it needs, and all that those waited for."""
    turns = {step: turn for turn, step in enumerate(new.steps.order)}
    needed: dict[str, int] = {}
    for upstream, downstream in sorted(wanted, key=lambda edge: turns[new.place[edge[0]]]):
        step = old.place[upstream]
        needed[downstream] = needed.get(downstream, 0) | needed.get(upstream, 0) | old.ancestors[step] | 1 << step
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
