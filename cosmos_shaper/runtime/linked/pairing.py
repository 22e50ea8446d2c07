"""Which run of another DAG a run waits for, and what that run's tasks say."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from cosmos_shaper.runtime.linked.due_times import DueTimes
    from cosmos_shaper.runtime.linked.upstream_runs import Run, UpstreamRuns

State = Literal["success", "running", "skipped", "failed", "missing"]
_BEST_FIRST: tuple[State, ...] = ("success", "running", "skipped", "failed", "missing")
_ENDED = ("failed", "upstream_failed", "skipped", "removed")
_MOST_NAMED = 5
_MOST_LATER_RUNS = 20


class Outcome(NamedTuple):
    state: State
    message: str


class Wait:
    """For some tasks of another DAG."""

    def __init__(self, dag_id: str, task_ids: Sequence[str], times: DueTimes | None, runs: UpstreamRuns) -> None:
        self._dag_id, self._task_ids, self._times, self._runs = dag_id, task_ids, times, runs

    def outcome(self, own_due: datetime, *, is_on_schedule: bool, checks_zone: bool) -> Outcome:
        """Of the last run that was due at or before ours. If there is none, a later one that succeeded will do."""
        due = self._times.last_at_or_before(own_due) if self._times else None
        paired = self._best_of(self._runs.due_at(due) if due else (), due or own_due)
        if is_on_schedule and paired.state not in ("failed", "missing"):
            return paired  # the usual case, which needs no list of runs
        runs = self._runs.since(due)
        if due and paired.state == "missing":  # a backfill's id may give the time in another zone
            paired = self._best_of((run for run in runs if run.due == due), due)
        if checks_zone and paired.state == "missing" and (stray := self._last_if_off_schedule(runs)):
            return Outcome(
                "failed",
                f"The run {stray.run_id} of the DAG {self._dag_id} is not on the plan's schedule in this DAG's time "
                f"zone, so the run with {_named(self._task_ids)} cannot be found. If that DAG has another zone, give "
                "it a `timezone` in the config. If its schedule has changed, clear this task after its next run.",
            )
        between = [run for run in runs if run.due <= own_due and (due is None or run.due > due)]
        if between:  # runs that somebody started since
            latest = max(between).due
            paired = self._best_of((run for run in between if run.due == latest), latest)
        if paired.state == "missing":
            later = sorted((run for run in runs if run.due > own_due), reverse=True)[:_MOST_LATER_RUNS]
            paired = next((found for found in map(self._of_run, later) if found.state == "success"), paired)
        if undated := self._runs.undated:
            return Outcome(
                paired.state,
                f"{paired.message} This task cannot count {_named(undated, 'run')}, as Airflow 3 tells it only a run's "
                "id. Let Airflow choose the id.",
            )
        return paired

    def _last_if_off_schedule(self, runs: Iterable[Run]) -> Run | None:
        last = max((run for run in runs if run.is_on_schedule), default=None)
        return last if last and self._times and self._times.last_at_or_before(last.due) != last.due else None

    def _best_of(self, runs: Iterable[Run], due: datetime) -> Outcome:
        tasks = _named(self._task_ids)
        none = Outcome("missing", f"The DAG {self._dag_id} has no run due at {due.isoformat()} with {tasks}.")
        return min(map(self._of_run, runs), key=lambda found: _BEST_FIRST.index(found.state), default=none)

    def _of_run(self, run: Run) -> Outcome:
        states = self._runs.task_states(run.run_id)
        where = f"In the run {run.run_id} of the DAG {self._dag_id},"
        left = {key: states.get(key, "removed") for key in self._task_ids if states.get(key) != "success"}
        if not left:
            return Outcome("success", f"{where} {_named(self._task_ids)} succeeded.")
        unfinished = [key for key, state in left.items() if state not in _ENDED]
        has_a_failure = not {"failed", "upstream_failed"}.isdisjoint(left.values())
        if has_a_failure and unfinished and not self._runs.has_failed(run.run_id):  # an all_done reader would start
            return Outcome("running", f"{where} a task failed, and {_named(unfinished)} did not finish yet.")
        if failed := [key for key, state in left.items() if state == "failed"]:
            return Outcome("failed", f"{where} {_named(failed)} failed.")
        if held := [key for key, state in left.items() if state == "upstream_failed"]:
            return Outcome("failed", f"{where} {_named(held)} did not run, because a task before failed.")
        if absent := [key for key, state in left.items() if state == "removed"]:
            return Outcome("missing", f"{where} {_named(absent)} did not exist.")
        if self._runs.has_failed(run.run_id):  # a timeout, or a mark by hand, skips what was left
            return Outcome("failed", f"{where} which failed, {_named(list(left))} did not succeed.")
        if unfinished:
            return Outcome("running", f"{where} {_named(unfinished)} did not finish yet.")
        return Outcome("skipped", f"{where} {_named(list(left))} did not run, being skipped.")


def _named(ids: Sequence[str], noun: str = "task") -> str:
    more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    return f"the {noun}{'s' if len(ids) > 1 else ''} {', '.join(ids[:_MOST_NAMED])}{more}"
