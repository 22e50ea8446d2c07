"""One old DAG and the linked DAGs that take its place: which tasks went where, and which waits cross between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from cosmos_shaper.dagfile.as_shape import shape_of
from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.needs import needs_in
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.shape import in_dag


class Wait(NamedTuple):
    dag_id: str
    task_id: str
    upstream_dag_id: str
    upstream_task_id: str

    @property
    def edge(self) -> tuple[str, str]:
        """Between the tasks of a merged DAG."""
        return in_dag(self.upstream_dag_id, self.upstream_task_id), in_dag(self.dag_id, self.task_id)


def old_and_successors(before: Parse, after: Parse) -> tuple[Dag, list[Dag]] | None:
    successors = [dag for dag in after.dags if _is_linked(dag)]
    staying = {dag.dag_id for dag in after.dags if not _is_linked(dag)}
    gone = [dag for dag in before.dags if dag.dag_id not in staying]
    return (gone[0], successors) if successors and len(gone) == 1 and not _is_linked(gone[0]) else None


def _is_linked(dag: Dag) -> bool:
    return any(group.no_wait is not None for group in dag.groups)


class Succession:
    def __init__(
        self, old: Dag, successors: Sequence[Dag], graph: DbtGraph, ephemeral: Iterable[str], *, reordered: bool
    ) -> None:
        self.old, self.successors = old, {dag.dag_id: dag for dag in successors}
        self.topology = Topology(old)
        self.graph, self._ephemeral, self._is_reordered = graph, set(ephemeral), reordered
        self._shape = shape_of(old, graph, self.topology)
        self.homes = {key: [dag.dag_id for dag in successors if key in dag.tasks] for key in old.tasks}
        units = self._shape.units.values()
        self.node_tasks = {task for unit in units if unit.nodes for task in unit.tasks}
        self.after_all_tasks = {task for unit in units if unit.kind == "after_all_test" for task in unit.tasks}
        self.own_tasks = {task for unit in units if not unit.layer for task in unit.tasks if self.homes[task]}

    def is_waived(self, wait: Wait) -> bool:
        return any(wait.upstream_dag_id in (group.no_wait or ()) for group in self.successors[wait.dag_id].groups)

    @cached_property
    def reads(self) -> list[tuple[str, str]]:
        """dbt's edges that the old DAG kept, as pairs of tasks."""
        shape = self._shape
        idle = {node for unit in shape.units.values() for node in unit.nodes if self.old.tasks[unit.tasks[0]].is_empty}
        producers = [unit for unit in shape.units.values() if unit.kind == "producer"]  # they run the SQL
        found = []
        lineage = Lineage(self.graph, shape).without(idle | self._ephemeral)
        for parent, child in needs_in(shape, lineage, self.topology):
            for reader in (child.tasks[0], *(unit.tasks[0] for unit in producers if unit.layer == child.layer)):
                if self._is_reordered or self.topology.waits(reader, parent.tasks[-1]):
                    found.append((parent.tasks[-1], reader))
        return found

    @cached_property
    def reads_across(self) -> list[Wait]:
        """Those that now lead from one DAG to another."""
        return sorted({wait for parent, reader in self.reads for wait in self._across(parent, reader)})

    @cached_property
    def tasks_elsewhere(self) -> dict[str, int]:
        """For each successor, the mask of the old tasks that only others have."""
        mask = self.topology.mask
        moved = mask(task for task, homes in self.homes.items() if homes)
        return {dag_id: moved & ~mask(dag.tasks.keys() & self.homes.keys()) for dag_id, dag in self.successors.items()}

    @cached_property
    def ancestors_elsewhere(self) -> dict[str, int]:
        """For each task that has any, the mask of its old ancestors that are now only in other DAGs."""
        topology = self.topology
        found = {}
        for task, homes in self.homes.items():
            elsewhere = topology.ancestors[topology.place[task]]
            for dag_id in homes:
                elsewhere &= self.tasks_elsewhere[dag_id]
            if homes and elsewhere:
                found[task] = elsewhere
        return found

    def own_waits_across(self) -> Iterator[list[Wait]]:
        """The old waits of the file's own tasks that no one DAG holds. Of each list, one is enough."""
        own = self.topology.mask(self.own_tasks)
        kept = own | self.topology.mask(self.node_tasks | self.after_all_tasks)
        for task in sorted(self.own_tasks | self.node_tasks):
            upstream = self.ancestors_elsewhere.get(task, 0) & (kept if task in self.own_tasks else own)
            yield from filter(None, (self._across(other, task) for other in self.topology.members(upstream)))

    def with_sensors(self) -> Dag:
        """All the successors as one DAG, in which each sensor follows the tasks that it waits for."""
        edges = [
            (in_dag(task.waits_for[0], other), in_dag(dag_id, key))
            for dag_id, dag in self.successors.items()
            for key, task in dag.tasks.items()
            if task.waits_for
            for other in task.waits_for[1]
        ]
        return self._merged(edges, {})

    def seen_from(self, dag: Dag) -> Dag:
        """Its tasks keep their ids. Among them stays the order that ran through what is now in another DAG."""
        names = {in_dag(dag.dag_id, key): key for key in dag.tasks}
        return replace(self._merged((wait.edge for wait in self.reads_across), names), dag_id=dag.dag_id)

    def _across(self, upstream: str, task: str) -> list[Wait]:
        pairs = ((own, other) for own in self.homes[task] for other in self.homes[upstream])
        return [Wait(own, task, other, upstream) for own, other in pairs if own != other]

    def _merged(self, edges: Iterable[tuple[str, str]], names: Mapping[str, str]) -> Dag:
        def ids(dag_id: str, keys: Iterable[str]) -> list[str]:
            return [names.get(key, key) for key in (in_dag(dag_id, key) for key in keys)]

        merged = Dag(self.old.dag_id, {})
        for dag_id, dag in self.successors.items():
            for key, task in zip(ids(dag_id, dag.tasks), dag.tasks.values(), strict=True):
                merged.tasks[key] = replace(task, downstream=ids(dag_id, task.downstream))
            merged.products += [(ids(dag_id, ups), ids(dag_id, downs)) for ups, downs in dag.products]
        for upstream, downstream in edges:
            if source := merged.tasks.get(names.get(upstream, upstream)):
                source.downstream.append(names.get(downstream, downstream))
        return merged
