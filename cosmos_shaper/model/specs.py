"""The layers, DAGs and versions that a plan is made for. A worker imports these, and not the other settings."""

from typing import Literal, NamedTuple

TestBehavior = Literal["after_each", "after_all", "build", "none"]
SourceBehavior = Literal["none", "all", "with_tests_or_freshness"]
SeedBehavior = Literal["always", "when_seed_changes", "render_only", "none"]
ExecutionMode = Literal[
    "local",
    "virtualenv",
    "docker",
    "kubernetes",
    "aws_eks",
    "aws_ecs",
    "azure_container_instance",
    "gcp_cloud_run_job",
    "gcp_gke",
    "watcher",
    "watcher_kubernetes",
    "watcher_gcp_gke",
]
IndirectSelection = Literal["eager", "cautious", "buildable", "empty"]

LATE = "late"
LATE_TOOLTIP = "Models that need one from a later layer, and all that depends on them"
_USE_DROP_IN = "Use the drop-in DbtTaskGroup, which needs no plan."
UNPREDICTABLE = {
    "node_converters": f"node_converters run arbitrary code, so their tasks cannot be predicted. {_USE_DROP_IN}",
    "normalize_task_id": f"normalize_task_id runs arbitrary code, so its task ids cannot be predicted. {_USE_DROP_IN}",
    "group_nodes_by_folder": f"group_nodes_by_folder gives task ids that cannot be predicted. {_USE_DROP_IN}",
    "airflow_async": f"execution_mode airflow_async adds tasks that cannot be predicted. {_USE_DROP_IN}",
}


class Rendering(NamedTuple):
    """The Cosmos options that decide which tasks a layer has, under Cosmos's names."""

    test_behavior: TestBehavior = "after_each"
    should_detach_multiple_parents_tests: bool = False
    source_rendering_behavior: SourceBehavior = "none"
    source_pruning: bool = False
    seed_rendering_behavior: SeedBehavior = "always"
    execution_mode: ExecutionMode = "local"
    test_indirect_selection: IndirectSelection = "eager"

    @property
    def watches(self) -> bool:
        return self.execution_mode.startswith("watcher")

    @property
    def runs_on_the_worker(self) -> bool:
        """Otherwise dbt runs in a container, whose files Airflow never sees."""
        return self.execution_mode in ("local", "virtualenv")

    @property
    def selects_whole_layer(self) -> str:
        """The task, if there is one, whose dbt command has the layer's own selection."""
        return "producer" if self.watches else "AFTER_ALL test" if self.test_behavior == "after_all" else ""

    @property
    def detaches(self) -> bool:
        return self.should_detach_multiple_parents_tests and self.test_behavior in ("after_each", "build")


class LayerSpec(NamedTuple):
    name: str
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    after: tuple[str, ...] | None = None  # None: after the layer listed before it
    rendering: Rendering = Rendering()
    batch_size: int | None = None  # None: the project's


class DagSpec(NamedTuple):
    """One of several DAGs that share a project."""

    id: str
    schedule: str | None = None
    select: tuple[str, ...] = ()  # none: all that no other DAG takes
    exclude: tuple[str, ...] = ()
    no_wait: tuple[str, ...] = ()  # the DAGs whose last data it reads without waiting
    timezone: str | None = None  # None: that of each DAG that waits for it


class Group(NamedTuple):
    """A top-level task group: a layer's, or one that a pass adds."""

    after: tuple[str, ...]
    tooltip: str = ""


class Deployment(NamedTuple):
    airflow: tuple[int, ...] = (3, 3)
    cosmos: tuple[int, ...] = (1, 15)

    @property
    def releases(self) -> list[tuple[int, ...]]:
        """A patch release makes the same tasks."""
        return [self.airflow[:2], self.cosmos[:2]]

    def __str__(self) -> str:
        return f"Airflow {dotted(self.airflow)}, Cosmos {dotted(self.cosmos)}"


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def version_in(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(".")[:3] if part.isdecimal())
