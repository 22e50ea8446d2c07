"""What `profile` found out about a DAG file."""

from typing import NamedTuple

CAUSES = {
    "imports": "Imports, Cosmos's included",
    "dbt_loading": "Loading the dbt project",
    "project_hashing": "Hashing the dbt project",
    "operators": "Making operators",
    "edges_in_groups": "Edges inside groups",
    "wiring": "The file's own wiring",
    "recorded_wiring": "Wiring that was only recorded",
    "other": "The rest of the file",
    "serialization": "Serialization",
}


class Cost(NamedTuple):
    cause: str
    seconds: float
    is_estimate: bool


class GroupCost(NamedTuple):
    dag_id: str
    group: str
    load_mode: str
    seconds: float


class CostlyJoin(NamedTuple):
    file: str
    line: int
    upstream: list[str]
    downstream: list[str]
    times: int
    leaves: int
    roots: int
    edges: int
    seconds: float
    is_estimate: bool
    obstacle: str | None


class WorkerCost(NamedTuple):
    tasks: int  # that take a worker, in one run of each DAG
    parse_seconds: float
    is_estimate: bool
    run_seconds: float
    unneeded_dags: int


class Profile(NamedTuple):
    file: str
    airflow: str
    cosmos: str | None
    dags: list[str]
    costs: list[Cost]
    dbt_loading: list[GroupCost]
    joins: list[CostlyJoin]
    import_seconds: float
    import_timeout: float
    processing_seconds: float
    processor_timeout: float
    serialized_bytes: int
    peak_mb: float
    recorded_edges: int  # the memory and the serialization time leave these out
    is_estimate: bool  # the seconds and the bytes
    worker: WorkerCost
    cold_import_seconds: float | None = None  # with Cosmos's cache empty, if the rest is with it filled
    cpu_seconds: float = 0  # of loading, with the processes that the file waited for
    cold_cpu_seconds: float | None = None
