"""Judging a deliberate change of order: by dbt's lineage among dbt's tasks, and by the old DAG for the rest."""

from collections.abc import Iterator

from cosmos_shaper.dagfile.as_shape import subject_of
from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.differences import Difference, some_of
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.settings import Settings


def broken_lineage(before: Dag, after: Dag, graph: DbtGraph) -> Iterator[Difference]:
    shared = sorted(before.tasks.keys() & after.tasks.keys())
    old, new = Topology(before, shared), Topology(after, shared)
    subject = subject_of(before, graph, Settings())
    units = [unit.tasks if set(unit.tasks) <= after.tasks.keys() else () for unit in subject.shape.units]
    wanted = [(units[need.upstream], units[need.downstream]) for need in subject.lineage.needs]
    wanted += ((tasks[:1], tasks[1:]) for tasks in units)
    for upstream, downstream in wanted:
        if upstream and downstream and not new.waits(downstream[0], upstream[-1]):
            message = f"{downstream[0]} does not wait for {upstream[-1]}, which it needs."
            yield Difference("order", before.dag_id, downstream[0], message)
    from_dbt = old.mask(key for tasks in units for key in tasks)
    layers: dict[str, list[str]] = {}
    for unit, tasks in zip(subject.shape.units, units, strict=True):
        layers.setdefault(unit.layer, []).extend(tasks)
    # A layer's AFTER_ALL test, and what came before or after all of dbt, must stay so.
    last_of = {
        tasks[0]: unit.layer for unit, tasks in zip(subject.shape.units, units, strict=True) if tasks and not unit.node
    }
    before_all = old.waited_for_by_all(list(old.members(from_dbt)))
    for at, key in enumerate(shared):
        if from_dbt >> at & 1:
            own_layer = old.mask(layers[last_of[key]]) if key in last_of else 0
            kept = old.parents[at] & ~from_dbt | before_all | old.ancestors[at] & own_layer
        else:
            kept = old.parents[at] | (from_dbt if old.ancestors[at] & from_dbt == from_dbt else 0)
        if lost := kept & ~new.ancestors[at]:
            yield _lost(before, key, old, lost)
        if gained := new.parents[at] & ~old.ancestors[at] & (~from_dbt if from_dbt >> at & 1 else -1):
            yield Difference("order", before.dag_id, key, f"{key} now waits for {some_of(old, gained)}.")


def _lost(dag: Dag, key: str, topology: Topology, mask: int) -> Difference:
    return Difference("order", dag.dag_id, key, f"{key} no longer waits for {some_of(topology, mask)}.")
