"""What the user asked for, once flags and config are merged."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from cosmos_shaper.model.specs import DagSpec, Deployment, LayerSpec, Rendering

Severity = Literal["error", "warning", "info"]


class Budgets(NamedTuple):
    max_edges: int | None = None
    max_tasks: int | None = None
    max_group_size: int | None = None
    import_timeout: float | None = None


class RunSettings(NamedTuple):
    """What the estimate of a run is told about the deployment."""

    slots: int | None = None
    dbt_start_seconds: float | None = None  # None: fitted from the project's size
    dbt_threads: int = 4


class Waiver(NamedTuple):
    code: str
    reason: str
    nodes: tuple[str, ...] = ()  # patterns; none waives the whole code


class Settings(NamedTuple):
    layers: tuple[LayerSpec, ...] = ()
    layers_from: str = ""
    planned_layers: tuple[LayerSpec, ...] = ()  # those of the plan that is being checked
    exclude: tuple[str, ...] = ()
    rendering: Rendering = Rendering()
    deployment: Deployment = Deployment()
    passes: Mapping[str, Any] = {}  # the value of each one that is switched on, by its key
    alone: tuple[str, ...] = ()  # selectors of the nodes that join no batch
    dags: tuple[DagSpec, ...] = ()
    run: RunSettings = RunSettings()
    budgets: Budgets = Budgets()
    severities: tuple[tuple[str, Severity], ...] = ()
    waivers: tuple[Waiver, ...] = ()
    baseline: str | None = None
    flags: Mapping[str, Any] = {}  # those that decide the shape, as they were typed
    given: frozenset[str] = frozenset()  # the keys that a flag or the config set
