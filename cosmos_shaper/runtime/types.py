"""What the runtime uses of Airflow's and Cosmos's objects, whose own classes differ on each stack.

Import this under TYPE_CHECKING only, so that a worker does not pay for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Any, Protocol, TypeAlias


class Dag(Protocol):
    dag_id: str
    fileloc: str
    doc_md: str | None
    task_dict: dict[str, Task]
    task_group: Group
    edge_info: dict[str, object]
    default_args: dict[str, object]
    jinja_environment_kwargs: dict[str, object] | None
    user_defined_macros: dict[str, object] | None
    user_defined_filters: dict[str, object] | None
    timetable: Any
    timezone: Any
    partial: bool  # Airflow 2 only

    def add_task(self, task: Node) -> None: ...
    def get_task(self, task_id: str) -> Task: ...
    def validate(self) -> None: ...


class _Node(Protocol):
    dag: Dag
    upstream_task_ids: set[str]
    downstream_task_ids: set[str]

    @property
    def node_id(self) -> str: ...
    @property
    def label(self) -> str: ...
    def has_dag(self) -> bool: ...


class Task(_Node, Protocol):
    task_id: str
    task_group: Group
    owner: str
    start_date: datetime | None
    end_date: datetime | None
    trigger_rule: str
    wait_for_downstream: bool
    depends_on_past: bool
    sla: object  # only on Airflow 2
    priority_weight: int
    template_fields: Sequence[str]
    template_ext: Sequence[str]
    operator_name: str

    def get_dag(self) -> Dag | None: ...
    def get_flat_relative_ids(self, *, upstream: bool) -> set[str]: ...
    def set_downstream(self, tasks: list[Task]) -> None: ...
    def set_upstream(self, tasks: list[Task]) -> None: ...


class Group(_Node, Protocol):
    group_id: str
    _group_id: str
    group_display_name: str  # Airflow 3 only
    task_group: Group | None
    parent_group: Group | None
    prefix_group_id: bool
    default_args: dict[str, object]
    children: dict[str, Node]
    used_group_ids: set[str]
    upstream_group_ids: set[str]
    downstream_group_ids: set[str]
    upstream_join_id: str
    downstream_join_id: str

    def child_id(self, label: str) -> str: ...
    def get_task_group_dict(self) -> dict[str, Group]: ...
    def __iter__(self) -> Iterator[Task]: ...
    def __enter__(self) -> Group: ...
    def __exit__(self, *exception: object) -> None: ...


Node: TypeAlias = Task | Group
BufferSides: TypeAlias = tuple[frozenset[str], frozenset[str]]  # the ids of the leaves and roots that a buffer joins


class Label(Protocol):
    roots: list[object]
    leaves: list[object]

    def update_relative(self, other: object, upstream: bool) -> None: ...
    def add_edge_info(self, dag: Dag, upstream_id: str, downstream_id: str) -> None: ...


class TaskInstance(Protocol):
    priority_weight: int | None


class ProjectConfig(Protocol):
    dbt_project_path: Path | None
    manifest_path: object  # a Path, or one of Airflow's object storage

    def is_manifest_available(self) -> bool: ...


class RenderConfig(Protocol):
    load_method: Enum
    select: list[str]
    exclude: list[str]
    selector: str | None
    project_path: Path | None
    dbt_ls_path: Path | None


class ExecutionConfig(Protocol):
    execution_mode: Enum
    project_path: Path | None


class SelectorConfig(Protocol):
    """One statement of a selection, as Cosmos has parsed it."""

    paths: list[Path]
    tags: list[str]
    graph_selectors: list[object]


class TaskMetadata(Protocol):
    id: str


class DbtNode(Protocol):
    unique_id: str
    resource_type: Enum
    depends_on: list[str]
    tags: list[str]
    config: dict[str, object]

    @property
    def file_path(self) -> Path: ...


DbtNodes: TypeAlias = dict[str, DbtNode]


class DbtGraph(Protocol):
    project: ProjectConfig
    render_config: RenderConfig
    nodes: DbtNodes
    filtered_nodes: DbtNodes
    tests_per_model: dict[str, list[str]]
    execution_config: ExecutionConfig

    def load(self, method: Enum) -> None: ...
    def load_from_dbt_manifest(self) -> None: ...
    def update_node_dependency(self) -> None: ...


GraphFactory: TypeAlias = Callable[..., DbtGraph]


class Converter(Protocol):
    """A DbtTaskGroup or DbtDag of ours."""

    dag: Dag
    dbt_graph: DbtGraph
    tasks_map: dict[str, Node]
    _shaper_deferred: object
    _shaper_has_batches: bool
    _shaper_has_passes: bool
    _shaper_has_sensors: bool
