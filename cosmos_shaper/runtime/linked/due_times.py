"""When a DAG's runs are due, by Airflow's own timetables."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import pendulum
from airflow.timetables.base import DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable

_LONGER_THAN_A_CLOCK_CHANGE = timedelta(hours=3)
_INSTANT = timedelta(seconds=1)
_EVERY_RUN = TimeRestriction(earliest=None, latest=None, catchup=True)


def due_time_of(run: Any) -> datetime:
    """The end of the interval that starts at its logical date. A manual run's may be any: that of now, on Airflow 3."""
    has_own_interval = run.logical_date and run.logical_date == run.data_interval_start
    due: datetime = run.data_interval_end if has_own_interval else run.logical_date or run.run_after
    return due


class DueTimes:
    def __init__(self, cron: str, timezone: str, *, has_intervals: bool) -> None:
        """Airflow's two timetables for a cron differ by a run when the clocks change."""
        is_offset = timezone.lstrip("-").isdigit()
        self._zone = pendulum.tz.fixed_timezone(int(timezone)) if is_offset else pendulum.timezone(timezone)
        self._intervals = CronDataIntervalTimetable(cron, self._zone)
        self._timetable = self._intervals if has_intervals else CronTriggerTimetable(cron, timezone=self._zone)

    def last_at_or_before(self, moment: datetime) -> datetime:
        """Airflow errs when it looks back over a change of the clocks. So look further back, and walk forwards."""
        last = self._some_before(moment - _LONGER_THAN_A_CLOCK_CHANGE)
        if self._offset_at(last - _LONGER_THAN_A_CLOCK_CHANGE) != self._offset_at(moment):
            last = self._some_before(last - _LONGER_THAN_A_CLOCK_CHANGE)
        for due in self.after(last):
            if due > moment:
                break
            last = due
        return last

    def after(self, due: datetime) -> Iterator[datetime]:
        last = pendulum.instance(due)
        while True:
            interval = DataInterval(last - _INSTANT, last)
            info = self._timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=_EVERY_RUN)
            if info.run_after > last:
                last = info.run_after
                yield last
            else:  # an older Airflow's timetable stands still when the clocks change
                last += timedelta(minutes=30)

    def before(self, due: datetime, count: int) -> list[datetime]:
        found = [due]
        for _ in range(count):
            found.append(self._some_before(found[-1]))
        return [earlier for earlier in found if earlier < due]

    def _some_before(self, moment: datetime) -> datetime:
        in_utc = pendulum.instance(moment).in_timezone("UTC")
        start: datetime = self._intervals.infer_manual_data_interval(run_after=in_utc).start
        return start

    def _offset_at(self, moment: datetime) -> timedelta | None:
        return moment.astimezone(self._zone).utcoffset()
