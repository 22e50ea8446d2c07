"""Airflow's ExternalTaskSensor, pairing runs by when they were due. No fixed `execution_delta` can do that."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.configuration import conf

from cosmos_shaper.predict.sensor_rules import NEED_ONE_PARENT, may_start_without
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, task_exceptions
from cosmos_shaper.runtime.policies import after_policies
from cosmos_shaper.runtime.worker import current_target

if IS_AIRFLOW_2:
    from airflow.sensors.external_task import ExternalTaskSensor
else:
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.due_times import DueTimes
    from cosmos_shaper.runtime.linked.upstream_runs import UpstreamRuns
    from cosmos_shaper.runtime.types import Task


class LinkedDagSensor(ExternalTaskSensor):
    def __init__(
        self, *, external_cron: str | None, external_timezone: str, is_zone_assumed: bool, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.external_cron, self.external_timezone = external_cron, external_timezone
        self.is_zone_assumed = is_zone_assumed
        self.deferrable = False  # whatever the deployment's default is, as the triggerer would not call our poke

    def prepare_template(self) -> None:
        """Airflow calls this when the file has run, and has set its trigger rules and joins."""
        if not (current_target() or self._warn_if_passed_by()):
            after_policies(self.dag, self._warn_if_passed_by)

    def _warn_if_passed_by(self) -> bool:
        problems = {
            f"In the DAG {self.dag_id}, {task.task_id} may start without waiting for {self.external_dag_id}: {reason}"
            for task in self.downstream_list
            if (reason := self._way_past_for(task))
        }
        if problems:
            warnings.warn(min(problems), stacklevel=1)
        return bool(problems)

    def _way_past_for(self, reader: Task) -> str | None:
        if reader.trigger_rule in NEED_ONE_PARENT and len(reader.upstream_task_ids) > 1:
            return f"any one of its parents is enough for its trigger_rule. Give it a rule that needs {self.task_id}."
        if may_start_without(reader.trigger_rule, self.trigger_rule) and not all(
            task.inherits_from_empty_operator for task in self.get_flat_relatives(upstream=True)
        ):
            return (
                f"a skip or a failure of the tasks before {self.task_id} ends that sensor, but does not stop this "
                "task. Give the sensor its trigger_rule, through wait_args."
            )
        return None

    def execute(self, context: Any) -> None:
        self._waiting_for = ""
        try:
            super().execute(context)
        except task_exceptions().AirflowSensorTimeout as error:
            message = f"{self._waiting_for} This task waited {self.timeout:g} s. Clear it once that run has succeeded."
            raise task_exceptions().AirflowSensorTimeout(message) from error

    def poke(self, context: Any) -> bool:
        from cosmos_shaper.runtime.linked.due_times import DueTimes, due_time_of
        from cosmos_shaper.runtime.linked.pairing import Wait
        from cosmos_shaper.runtime.linked.upstream_runs import is_on_schedule

        run = context["dag_run"]
        times = None
        if self.external_cron:
            times = DueTimes(self.external_cron, self.external_timezone, has_intervals=self._has_intervals())
        with self._upstream_runs(context["ti"], times) as runs:
            state, message = Wait(self.external_dag_id, self.external_task_ids, times, runs).outcome(
                due_time_of(run), is_on_schedule=is_on_schedule(run), checks_zone=self.is_zone_assumed
            )
        self._waiting_for = message
        if state == "skipped" or (state == "failed" and self.soft_fail):
            raise task_exceptions().AirflowSkipException(message)
        if state == "failed":
            raise task_exceptions().AirflowException(message)
        self.log.info("%s", message)
        return state == "success"

    def _has_intervals(self) -> bool:
        """The other DAG is taken to have this one's kind of timetable, or else the deployment's usual one."""
        kind = type(self.dag.timetable).__name__
        if kind in ("CronDataIntervalTimetable", "CronTriggerTimetable"):
            return kind == "CronDataIntervalTimetable"
        return bool(conf.getboolean("scheduler", "create_cron_data_intervals", fallback=IS_AIRFLOW_2))

    @contextmanager
    def _upstream_runs(self, instance: Any, times: DueTimes | None) -> Iterator[UpstreamRuns]:
        from cosmos_shaper.runtime.linked.upstream_runs import RunsInDatabase, RunsThroughApi

        if IS_AIRFLOW_2:
            from airflow.utils.session import create_session

            with create_session() as session:
                yield RunsInDatabase(self.external_dag_id, session)
        else:
            yield RunsThroughApi(self.external_dag_id, self.external_task_ids, instance, times)
