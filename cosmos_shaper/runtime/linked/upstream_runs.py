"""Reading another DAG's runs: from the database on Airflow 2, and through the task's API on Airflow 3."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmos_shaper.runtime.linked.due_times import due_time_of

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.due_times import DueTimes

_RUN_ID = re.compile(r"([a-z_]+?)__(\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d)(_\w+)?")
_ON_SCHEDULE = ("scheduled", "backfill")
_IDS_ON_SCHEDULE = tuple(f"{kind}__" for kind in _ON_SCHEDULE)
_MOST_IN_A_REQUEST = 40  # they stand in its URL


class Run(NamedTuple):
    due: datetime
    run_id: str
    is_on_schedule: bool


def is_on_schedule(run: Any) -> bool:
    return getattr(run.run_type, "value", run.run_type) in _ON_SCHEDULE


class UpstreamRuns(ABC):
    undated: Sequence[str] = ()  # the ids of the runs that `since` had to leave out

    @abstractmethod
    def due_at(self, due: datetime) -> list[Run]: ...

    @abstractmethod
    def since(self, due: datetime | None) -> list[Run]:
        """Those due at or after it, and perhaps earlier ones; at least the last that is on schedule."""

    @abstractmethod
    def task_states(self, run_id: str) -> Mapping[str, str | None]: ...

    @abstractmethod
    def has_failed(self, run_id: str) -> bool: ...


class RunsInDatabase(UpstreamRuns):
    def __init__(self, dag_id: str, session: Any) -> None:
        from airflow.models import DagRun, TaskInstance

        self._run, self._instance = DagRun, TaskInstance
        self._runs = session.query(DagRun).filter(DagRun.dag_id == dag_id)
        self._states = session.query(TaskInstance.task_id, TaskInstance.state).filter(TaskInstance.dag_id == dag_id)

    def due_at(self, due: datetime) -> list[Run]:
        rows = self._runs.filter((self._run.data_interval_end == due) | (self._run.execution_date == due))
        return [run for run in _as_runs(rows) if run.due == due]

    def since(self, due: datetime | None) -> list[Run]:
        if due is None:
            return _as_runs(self._runs)
        later = self._runs.filter((self._run.data_interval_end >= due) | (self._run.execution_date >= due))
        scheduled = self._runs.filter(self._run.run_type == "scheduled").order_by(self._run.execution_date.desc())
        return _as_runs({*later, *scheduled.limit(1)})

    def task_states(self, run_id: str) -> Mapping[str, str | None]:
        return dict(self._states.filter(self._instance.run_id == run_id).all())

    def has_failed(self, run_id: str) -> bool:
        return bool(self._runs.filter(self._run.run_id == run_id, self._run.state == "failed").count())


def _as_runs(rows: Any) -> list[Run]:
    return [Run(due_time_of(row), row.run_id, is_on_schedule(row)) for row in rows]


class RunsThroughApi(UpstreamRuns):
    """The API lists no runs. It gives the states of tasks by run id, and an id of Airflow's own holds the due time."""

    def __init__(self, dag_id: str, task_ids: Sequence[str], instance: Any, times: DueTimes | None) -> None:
        self._dag_id, self._task_ids, self._instance, self._times = dag_id, list(task_ids), instance, times

    def due_at(self, due: datetime) -> list[Run]:
        ids = [start + due.astimezone(timezone.utc).isoformat() for start in _IDS_ON_SCHEDULE]
        manual = (run_id for run_id in self._run_ids(logical_dates=[due]) if not run_id.startswith(_IDS_ON_SCHEDULE))
        return [
            *(Run(due, run_id, True) for run_id in self._run_ids(run_ids=ids)),
            *(Run(due, run_id, False) for run_id in manual),
        ]

    def since(self, due: datetime | None) -> list[Run]:
        run_ids = self._run_ids()
        runs = {run_id: _from_id(run_id) for run_id in run_ids}
        # A manual run's id has the time at which it was started, or none. Its logical date may be a due time.
        if due and self._times and any(not run_id.startswith(_IDS_ON_SCHEDULE) for run_id in run_ids):
            for run_id in self._manual_runs_dated(self._times.before(due, _MOST_IN_A_REQUEST)):
                runs.pop(run_id, None)
            runs.update(self._manual_runs_dated_from(due, self._times))
        self.undated = sorted(run_id for run_id, run in runs.items() if not run)
        return [run for run in runs.values() if run]

    def task_states(self, run_id: str) -> Mapping[str, str | None]:
        asked = self._task_ids if len(self._task_ids) <= _MOST_IN_A_REQUEST else None
        states = self._instance.get_task_states(dag_id=self._dag_id, task_ids=asked, run_ids=[run_id])
        return {task_id: getattr(state, "value", state) for task_id, state in states.get(run_id, {}).items()}

    def has_failed(self, run_id: str) -> bool:
        return bool(self._instance.get_dr_count(dag_id=self._dag_id, run_ids=[run_id], states=["failed"]))

    def _manual_runs_dated_from(self, due: datetime, times: DueTimes) -> Iterator[tuple[str, Run]]:
        now = datetime.now(timezone.utc)
        dates = [due, *islice(takewhile(now.__ge__, times.after(due)), _MOST_IN_A_REQUEST - 1)]
        unplaced = set(self._manual_runs_dated(dates))
        for date in dates:
            for run_id in self._manual_runs_dated([date]) if unplaced else ():
                unplaced.discard(run_id)
                yield run_id, Run(date, run_id, False)

    def _manual_runs_dated(self, dates: list[datetime]) -> list[str]:
        return [run_id for run_id in self._run_ids(logical_dates=dates) if not run_id.startswith(_IDS_ON_SCHEDULE)]

    def _run_ids(self, **filters: object) -> list[str]:
        """A run without the first of the tasks is as good as none."""
        return list(self._instance.get_task_states(dag_id=self._dag_id, task_ids=self._task_ids[:1], **filters))


def _from_id(run_id: str) -> Run | None:
    match = _RUN_ID.fullmatch(run_id)
    try:
        return Run(datetime.fromisoformat(match[2]), run_id, match[1] in _ON_SCHEDULE) if match else None
    except ValueError:  # a person's id, which only looks like Airflow's
        return None
