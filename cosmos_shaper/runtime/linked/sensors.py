"""Adding the sensors that the plan states to a DAG."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.schedule import cron_of
from cosmos_shaper.runtime.linked.enclosing_dag import schedule_of

if TYPE_CHECKING:
    from cosmos_shaper.model.shape import Unit
    from cosmos_shaper.runtime.linked.dag_part import DagPart
    from cosmos_shaper.runtime.types import Group, Task

# Unless the DAG's `default_args` or `wait_args` say otherwise. Each poke starts a worker.
_DEFAULTS = {"poke_interval": 30, "timeout": 12 * 3600, "retries": 2, "retry_delay": timedelta(seconds=30)}
# Unless `wait_args` say otherwise. `default_args` are meant for the tasks that build something.
_NOT_INHERITED = {"mode": "reschedule", "depends_on_past": False, "wait_for_downstream": False}
_HIDE_A_FAILURE = ("soft_fail", "silent_fail", "never_fail")  # likewise, but only if given, as old Airflows lack some
_OF_THE_PLAN = (
    "task_id",
    "external_",
    "execution_d",
    "deferrable",
    "allowed_states",
    "failed_states",
    "skipped_states",
)


class Sensors:
    """Each is made once, when it is first needed."""

    def __init__(
        self, part: DagPart, group: Group, wait_args: Mapping[str, Any], layers: Mapping[str, Mapping[str, Any]]
    ) -> None:
        """`group` is the one that holds the layers. The other DAGs are taken to have theirs in one of the same name.

        `layers` are the arguments of each, in any DAG.
        """
        if taken := [name for name in wait_args if name.startswith(_OF_THE_PLAN)]:
            raise UsageError(f"DbtLayers: wait_args cannot have {taken[0]!r}. The plan says what a sensor waits for.")
        self._part, self._group, self._wait_args = part, group, wait_args
        self._unprefixed = [
            name for name, given in layers.items() if given.get("as_dbt_dag") or not given.get("prefix_group_id", True)
        ]
        self._given_rules = {_rule_in(layers[layer.name]) for layer in part.header.layers}
        self._made: dict[str, Task] = {}

    def units_of(self, task_id: str) -> list[Unit]:
        """Empty if it is no sensor's id."""
        return [unit for unit in self._part.sensors() if self._group.child_id(unit.tasks[0]) == task_id]

    def tasks_for(self, units: Iterable[Unit]) -> dict[str, Task]:
        """By unit id, for those that are sensors."""
        sensors = [unit for unit in units if unit.kind == "sensor"]
        self._made |= {unit.id: self._new_sensor(unit) for unit in sensors if unit.id not in self._made}
        return {unit.id: self._made[unit.id] for unit in sensors}

    def _id_in_airflow(self, planned_id: str) -> str:
        layer, _, own_id = planned_id.partition(".")
        return own_id if layer in self._unprefixed else self._group.child_id(planned_id)

    def _new_sensor(self, unit: Unit) -> Task:
        from cosmos_shaper.runtime.linked.sensor import LinkedDagSensor

        group, dag = self._group, self._group.dag
        upstream = next(spec for spec in self._part.whole.plan.header.dags if spec.id == unit.external_dag)
        inherited = {**dag.default_args, **group.default_args}
        defaults = {name: value for name, value in _DEFAULTS.items() if name not in inherited}
        defaults |= {name: False for name in _HIDE_A_FAILURE if inherited.get(name)}
        rules = {rule or inherited.get("trigger_rule", "all_success") for rule in self._given_rules}
        if len(rules) == 1:  # behind a branch or a failure, it must run whenever its readers would
            defaults["trigger_rule"] = rules.pop()
        sensor: Task = LinkedDagSensor(
            task_id=unit.tasks[0],
            dag=dag,
            task_group=group,
            external_dag_id=self._part.dag_id_prefix + upstream.id,
            external_task_ids=list(map(self._id_in_airflow, unit.external_tasks)),
            external_cron=cron_of(upstream.schedule),
            external_timezone=upstream.timezone or schedule_of(dag).timezone,
            is_zone_assumed=upstream.timezone is None,
            **{**defaults, **_NOT_INHERITED, "inlets": [], "outlets": [], **self._wait_args},
        )
        return sensor


def _rule_in(arguments: Mapping[str, Any]) -> str | None:
    given = {**(arguments.get("default_args") or {}), **(arguments.get("operator_args") or {})}
    return given.get("trigger_rule")
