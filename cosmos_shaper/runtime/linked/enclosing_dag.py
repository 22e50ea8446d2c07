"""Finding the plan's part for the DAG that is being built, and refusing a DAG that the sensors would pair wrongly."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.model.schedule import ONCE, cron_of
from cosmos_shaper.model.specs import DagSpec
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.runtime.compat import current_dag
from cosmos_shaper.runtime.linked.dag_part import DagPart, whole_plan
from cosmos_shaper.runtime.linked.planned_dags import prefix_given_to

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag

_CRON_TIMETABLES = ("CronDataIntervalTimetable", "CronTriggerTimetable")
_WITHOUT_REGULAR_RUNS = ("NullTimetable", "DatasetTriggeredTimetable", "AssetTriggeredTimetable")
_AGAIN = "run `cosmos-shaper shape` again"


class Schedule(NamedTuple):
    text: str | None  # as the config would have it, or else the timetable's class
    timezone: str


def part_for_enclosing_dag(plan: Plan, arguments: Mapping[str, Any], dag_id_prefix: str | None) -> DagPart:
    dag = arguments.get("dag") or getattr(arguments.get("parent_group"), "dag", None) or current_dag()
    if dag is None:
        raise UsageError(f"DbtLayers: the plan {plan.path} holds several DAGs. Call it inside `with DAG(...)`.")
    prefix = prefix_given_to(plan.path, dag.dag_id) if dag_id_prefix is None else dag_id_prefix
    specs = {prefix + spec.id: spec for spec in plan.header.dags}
    if dag.dag_id not in specs:
        hint = did_you_mean(dag.dag_id, specs)
        if any(dag.dag_id.endswith(spec.id) for spec in plan.header.dags):
            hint = " For a prefix on the ids, pass dag_id_prefix= to planned_dags or DbtLayers."
        raise UsageError(f"The plan {plan.path} has no DAG {dag.dag_id!r}. It has {', '.join(specs)}.{hint}")
    part = DagPart(whole_plan(plan), specs[dag.dag_id], prefix)
    if not part.header.layers:
        raise UsageError(f"The plan {plan.path} gives the DAG {dag.dag_id!r} no node. Correct its `select`.")
    _check_schedule(dag, part)
    return part


def schedule_of(dag: Dag) -> Schedule:
    timetable, kind = dag.timetable, type(dag.timetable).__name__
    if kind not in _CRON_TIMETABLES:
        text = None if kind in _WITHOUT_REGULAR_RUNS else ONCE if kind == "OnceTimetable" else kind
        return Schedule(text, _zone_name(dag.timezone))
    if hasattr(timetable, "serialize"):
        fields = timetable.serialize()
        return Schedule(fields["expression"], _zone_name(fields["timezone"]))
    return Schedule(timetable.expression, _zone_name(timetable.timezone))  # from Airflow 3.2 on


def _zone_name(zone: Any) -> str:
    """A fixed offset is written as its seconds."""
    if isinstance(zone, str | int):
        return "UTC" if zone in ("Etc/UTC", "utc", 0) else str(zone)
    fixed = zone.utcoffset(None)
    return _zone_name(getattr(zone, "key", None) or (zone.name if fixed is None else int(fixed.total_seconds())))


def _check_schedule(dag: Dag, part: DagPart) -> None:
    spec, (text, timezone) = part.dag, schedule_of(dag)
    if (cron_of(text) or text) != (cron_of(spec.schedule) or spec.schedule):
        raise UsageError(
            f"The DAG {dag.dag_id!r} has the schedule {text!r}, but the plan {part.path} has {spec.schedule!r}, by "
            f"which other DAGs find its runs. Pass schedule={spec.schedule!r}, or change the config and {_AGAIN}."
        )
    if spec.timezone and cron_of(text) and timezone != _zone_name(spec.timezone):
        raise UsageError(
            f"The DAG {dag.dag_id!r} runs in the time zone {timezone}, but the plan {part.path} has {spec.timezone}. "
            f"Give its start_date that zone, or change the config and {_AGAIN}."
        )
    zones = part.whole.time_zones
    if dag.dag_id in zones:  # the file is being read again
        zones.clear()
    zones[dag.dag_id] = timezone
    if len(set(zones.values())) > 1:
        _check_unstated_zones(part)


def _check_unstated_zones(part: DagPart) -> None:
    """A sensor reads a schedule in its own DAG's zone, unless the plan states one."""
    zones, prefix = part.whole.time_zones, part.dag_id_prefix
    specs: dict[str, DagSpec] = {spec.id: spec for spec in part.whole.plan.header.dags}
    for sensor in (unit for unit in part.whole.shape.units.values() if unit.kind == "sensor"):
        own, other = (zones.get(prefix + name) for name in (sensor.dag, sensor.external_dag))
        upstream = specs[sensor.external_dag]
        if own and other and own != other and not upstream.timezone and cron_of(upstream.schedule):
            raise UsageError(
                f"The DAG {sensor.dag!r} runs in the time zone {own}, and waits for {upstream.id!r} in {other}. "
                f'Give {upstream.id!r} timezone = "{other}" in the config, and {_AGAIN}.'
            )
