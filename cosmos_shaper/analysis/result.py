"""What a command found, before any format is chosen."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.analysis.profile import Profile
from cosmos_shaper.estimate.run_cost import RunCost
from cosmos_shaper.findings.causes import Cause
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.model.specs import Deployment
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.measure import GroupSize, Size


class Boundary(NamedTuple):
    upstream: str
    downstream: str
    direct_edges: int
    shaped_edges: int
    dbt_edges: int
    buffer: str | None


class ShapeCost(NamedTuple):
    name: str
    tasks: int
    edges: int
    largest_group: int
    critical_path: float
    simulated_run: float | None
    estimated_parse_seconds: float | None


class PathStep(NamedTuple):
    group: str
    task_id: str
    length: float


class Comparison(NamedTuple):
    shapes: Sequence[ShapeCost] = ()
    unit: str = "tasks"  # of the critical path and the simulated run
    slots: int | None = None
    untimed_nodes: int = 0
    critical_path: Sequence[PathStep] = ()  # of the last shape


class RunEstimate(NamedTuple):
    runs: Sequence[RunCost]
    dbt_start_seconds: float
    dbt_start_from: Literal["fitted", "measured"]
    slots: int | None
    dbt_threads: int
    untimed_nodes: int | None  # None: there are no run results
    is_estimate: bool = True


class DagSummary(NamedTuple):
    """One of several linked DAGs."""

    id: str
    schedule: str | None
    nodes: Sequence[str]
    tasks: int
    edges: int
    waits_for: Sequence[str]
    reads_without_waiting: Sequence[str]  # those of its `no_wait` that it does read
    sensors: Sequence[str]
    estimated_parse_seconds: float
    run_cost: RunCost


class NextStep(NamedTuple):
    purpose: str
    command: str  # it runs as it is, in a POSIX shell


class Result(NamedTuple):
    command: str
    source: str  # the file that was judged
    verdict: str
    deployment: Deployment
    layers_from: str
    groups: Sequence[GroupSize]
    boundaries: Sequence[Boundary]
    before: Size
    after: Size
    findings: Sequence[Finding]
    waived: Sequence[tuple[Finding, str]]
    dags: Mapping[str, CheckedDag]  # to be drawn, by title
    comparison: Comparison = Comparison()
    moved: int = 0  # nodes, to the late group
    causes: Sequence[Cause] = ()
    profile: Profile | None = None
    run_cost: RunEstimate | None = None
    batches: Sequence[Unit] = ()
    linked_dags: Sequence[DagSummary] = ()
    notes: Sequence[str] = ()  # what it did not check
    shaped_groups: Sequence[GroupSize] = ()
    added_boundaries: Sequence[Boundary] = ()  # that plain `>>` does not have
    next_step: NextStep | None = None
    needs_nothing: bool = False  # plain Cosmos makes the same DAG, quickly and with no finding

    @property
    def passed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)

    @property
    def context(self) -> str:
        if self.profile:
            return f"Measured on Airflow {self.profile.airflow}, Cosmos {self.profile.cosmos or 'not installed'}."
        return f"{self.deployment}. Layers: {self.layers_from}."


def sized(size: Size) -> str:
    return f"{counted(size.tasks, 'task')} and {counted(size.edges, 'edge')}"
