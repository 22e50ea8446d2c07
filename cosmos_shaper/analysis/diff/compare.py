"""All that differs between two plans, with what each costs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cosmos_shaper.analysis.diff.nodes import NodeChanges, node_changes
from cosmos_shaper.analysis.diff.order import OrderChanges, order_changes
from cosmos_shaper.analysis.diff.planned import Planned, planned
from cosmos_shaper.analysis.diff.settings import ChangedSetting, setting_changes
from cosmos_shaper.analysis.diff.tasks import TaskChanges, task_changes
from cosmos_shaper.estimate.load_time import estimate_seconds
from cosmos_shaper.estimate.run_cost import dbt_start_seconds, run_cost
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.settings import RunSettings
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.predict.measure import measure


class PlannedDag(NamedTuple):
    id: str
    schedule: str | None
    tasks: int
    waits_for: Sequence[str]


class PlanCost(NamedTuple):
    """With linked DAGs, of one run of each."""

    tasks: int
    edges: int
    worker_tasks: int
    dbt_starts: int
    cpu_hours: float
    wall_seconds: float | None
    estimated_parse_seconds: float
    dags: Sequence[PlannedDag]


class PlanDiff(NamedTuple):
    same: bool  # they give the same DAGs
    settings: Sequence[ChangedSetting]
    tasks: TaskChanges
    nodes: NodeChanges
    order: OrderChanges
    before: PlanCost
    after: PlanCost
    dbt_start_seconds: float
    dbt_start_from: str
    slots: int | None


def compare_plans(old_plan: Plan, new_plan: Plan, run: RunSettings) -> PlanDiff:
    old, new = planned(old_plan), planned(new_plan)
    tasks = task_changes(old.shape, new.shape)
    nodes = node_changes(old, new, tasks.renamed)
    settings = setting_changes(old_plan.header, new_plan.header)
    start = _dbt_start(old, new, run)
    priced = run._replace(dbt_start_seconds=start)
    return PlanDiff(
        old.shape == new.shape and not settings and not any(nodes),
        settings,
        tasks,
        nodes,
        order_changes(old, new),
        _cost(old, priced),
        _cost(new, priced),
        round(start, 5),
        "fitted" if run.dbt_start_seconds is None else "measured",
        run.slots,
    )


def _dbt_start(old: Planned, new: Planned, run: RunSettings) -> float:
    """One for both plans. dbt loads a node whether a layer holds it or not, so taking one in costs no more."""
    nodes = old.project.graph.nodes.values(), new.project.graph.nodes.values()
    both = DbtGraph((node._replace(parents=()) for listed in nodes for node in listed), source="")
    return dbt_start_seconds(new.project._replace(graph=both, settings=new.project.settings._replace(run=run)))


def _cost(plan: Planned, run: RunSettings) -> PlanCost:
    project = plan.project._replace(settings=plan.project.settings._replace(run=run))
    measures, cost = measure(plan.shape), run_cost("", plan.shape, project)
    return PlanCost(
        *measures.size,
        cost.worker_tasks,
        cost.dbt_starts,
        cost.cpu_hours,
        cost.wall_seconds,
        round(estimate_seconds(project, measures, from_plan=True), 2),
        list(_dags(plan)),
    )


def _dags(plan: Planned) -> Iterator[PlannedDag]:
    for spec in plan.plan.header.dags:
        units = [unit for unit in plan.shape.units.values() if unit.dag == spec.id]
        waits_for = sorted({unit.external_dag for unit in units if unit.kind == "sensor"})
        yield PlannedDag(spec.id, spec.schedule, sum(len(unit.tasks) for unit in units), waits_for)
