"""A DAG as the planner sees it."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.layers.order import After

Edge = tuple[int, int]  # places in Shape.units, upstream first


class Unit(NamedTuple):
    """What Cosmos makes for one node in one layer: a task, or a task and its test."""

    layer: str
    node: str  # empty for a task that serves the whole layer
    tasks: tuple[str, ...]  # in order, without the layer's prefix
    has_full_ids: bool = False  # as read from a loaded DAG, where a group need not be a prefix

    @property
    def task_ids(self) -> list[str]:
        return [task if self.has_full_ids else f"{self.layer}.{task}" for task in self.tasks]


class Steps(NamedTuple):
    children: list[list[int]]
    order: list[int]  # parents first


class Shape(NamedTuple):
    units: tuple[Unit, ...]
    edges: frozenset[Edge]  # Cosmos's own, inside each layer
    after: After
    groups: tuple[str, ...]  # each unit's top-level group: its layer, unless a pass moved it
    bridges_empty_groups: bool
    has_barriers: bool = True
    added_edges: frozenset[Edge] = frozenset()
    parts: Mapping[int, str] = {}  # a unit's part within its group
    real_steps: Steps | None = None  # of a loaded DAG, whose order also runs through tasks that are not dbt's
