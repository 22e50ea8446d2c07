"""A whole DAG, or several linked ones: its units, its groups and its edges. It does not record how it came to be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from cosmos_shaper.model.group_order import After
from cosmos_shaper.model.specs import Group

UnitKind = Literal[
    "node",  # what Cosmos renders for one dbt node: a task, or a task and its test
    "batch",  # one `dbt build` of several nodes
    "after_all_test",
    "producer",  # WATCHER's, with the task that marks it done
    "buffer",
    "sensor",  # waits for tasks of another DAG
    "other",  # a DAG file's own
]
EdgeKind = Literal[
    "cosmos",  # Cosmos makes it, between two units of one layer
    "lineage",  # between two units, added from dbt's graph
    "barrier",  # between two top-level groups: every root of the second waits for every leaf of the first
    "buffer",  # from a group to a buffer, or back; together they carry a barrier for the tasks that allow it
    "across_dags",  # from a unit to the sensor that waits for it; Airflow has no such edge
    "dag_file",  # a DAG file's own
]
Edge = tuple[str, str]  # ids of units or of top-level groups, upstream first


class LayerNode(NamedTuple):
    """A dbt node in one layer. The same node may be in several."""

    layer: str
    node: str


class Unit(NamedTuple):
    """Tasks that stay together, each after the one before it."""

    id: str  # from `unit_id`, so no other unit's coming or going changes it
    kind: UnitKind
    layer: str  # whose Cosmos options it is rendered with; empty if Cosmos does not render it
    nodes: tuple[str, ...]
    tasks: tuple[str, ...]  # their ids in Airflow
    groups: tuple[str, ...]  # outermost first; a name is unique in the DAG, and does not enter a task's id
    dag: str = ""  # empty for the one DAG of a plan that names none
    trigger_rule: str = "all_success"  # of its first task
    waits_for_downstream: bool = False  # its last task looks at its direct children
    tests: tuple[str, ...] = ()  # those that it runs, if it has criteria of its own
    skipped_tests: tuple[str, ...] = ()  # those that Cosmos's task would run, but another unit does
    select: tuple[str, ...] = ()  # its own criteria for dbt
    exclude: tuple[str, ...] = ()  # criteria that are added to its last task's command
    meta: str = ""  # what a batch's nodes share of their `meta`, as JSON
    external_dag: str = ""  # the one that a sensor waits for
    external_tasks: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        """Its top-level group, if it has one."""
        return self.groups[0] if self.groups else ""

    @property
    def has_left_its_layer(self) -> bool:
        return own_name(self.group) != self.layer


def in_dag(dag: str, name: str) -> str:
    """Linked DAGs repeat the names of groups and tasks. In their one shape, this tells them apart."""
    return f"{dag}:{name}" if dag else name


def own_name(group: str) -> str:
    return group.rpartition(":")[2]


def unit_id(layer: str, name: str) -> str:
    """`name` is a node's unique id, or else a task's. No group's name has a slash."""
    return f"{layer}/{name}"


@dataclass(frozen=True)
class Shape:
    units: Mapping[str, Unit]  # by id
    edges: Mapping[Edge, EdgeKind]
    groups: Mapping[str, Group]  # the top-level ones, each after those that it follows

    def with_units(self, units: Iterable[Unit]) -> "Shape":
        """Each takes the place of the unit with its id, or is added."""
        return replace(self, units={**self.units, **{unit.id: unit for unit in units}})

    def with_edges(self, edges: Iterable[Edge], kind: EdgeKind) -> "Shape":
        """An edge that is there already keeps its kind."""
        return replace(self, edges={**self.edges, **{edge: kind for edge in edges if edge not in self.edges}})

    def without_edges(self, kind: EdgeKind) -> "Shape":
        return replace(self, edges={edge: other for edge, other in self.edges.items() if other != kind})

    @cached_property
    def unit_of(self) -> Mapping[LayerNode, Unit]:
        return {LayerNode(unit.layer, node): unit for unit in self.units.values() for node in unit.nodes}

    @cached_property
    def unit_edges(self) -> list[Edge]:
        return [edge for edge, kind in self.edges.items() if kind not in ("barrier", "buffer")]

    @cached_property
    def barriers(self) -> After:
        """For each top-level group, those that it has a barrier from."""
        upstream: dict[str, list[str]] = {name: [] for name in self.groups}
        for (first, second), kind in self.edges.items():
            if kind == "barrier":
                upstream[second].append(first)
        return upstream

    @cached_property
    def filled_groups(self) -> set[str]:
        return {unit.groups[0] for unit in self.units.values() if unit.groups}

    @property
    def group_order(self) -> After:
        """As the layers were listed, whether barriers keep it or other edges do."""
        return {name: group.after for name, group in self.groups.items()}

    def part(self, dag: str) -> "Shape":
        """One of its linked DAGs, with the groups under their own names."""
        names = {group: own_name(group) for group in self.groups if group.startswith(in_dag(dag, ""))}
        units = {
            key: unit._replace(groups=(names[unit.groups[0]], *unit.groups[1:])) if unit.groups else unit
            for key, unit in self.units.items()
            if unit.dag == dag
        }
        edges = {
            (names.get(first, first), names.get(second, second)): kind
            for (first, second), kind in self.edges.items()
            if (first in units or first in names) and (second in units or second in names)
        }
        groups = {
            name: self.groups[group]._replace(after=tuple(names[other] for other in self.groups[group].after))
            for group, name in names.items()
        }
        return Shape(units, edges, groups)
