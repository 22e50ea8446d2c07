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
_EVERY_RUN = TimeRestriction(earliest=None, latest=None, catchup=True)


def due_time_of(run: Any) -> datetime:
    """The end of a scheduled run's interval, which on Airflow 3 may be empty. A manual run's own date is later."""
    dates: list[datetime] = [date for date in (run.data_interval_end, run.logical_date) if date]
    return max(dates) if dates else run.run_after


class DueTimes:
    def __init__(self, cron: str, timezone: str) -> None:
        is_offset = timezone.lstrip("-").isdigit()
        zone = pendulum.tz.fixed_timezone(int(timezone)) if is_offset else pendulum.timezone(timezone)
        self._intervals = CronDataIntervalTimetable(cron, zone)
        self._triggers = CronTriggerTimetable(cron, timezone=zone)

    def last_at_or_before(self, moment: datetime) -> datetime:
        """Airflow errs when it looks back over a change of the clocks. So look further back, and walk forwards."""
        earlier = pendulum.instance(moment).in_timezone("UTC") - _LONGER_THAN_A_CLOCK_CHANGE
        last: datetime = self._intervals.infer_manual_data_interval(run_after=earlier).start
        for due in self.after(last):
            if due > moment:
                break
            last = due
        return last

    def after(self, due: datetime) -> Iterator[datetime]:
        last = pendulum.instance(due)
        while True:
            interval = DataInterval.exact(last)
            info = self._triggers.next_dagrun_info(last_automated_data_interval=interval, restriction=_EVERY_RUN)
            if info.run_after > last:
                yield info.run_after
            last = max(info.run_after, last + timedelta(seconds=1))

    def up_to(self, due: datetime, count: int) -> list[datetime]:
        """The last of those before it, latest first."""
        found = [due]
        for _ in range(count):
            found.append(self._intervals.infer_manual_data_interval(run_after=pendulum.instance(found[-1])).start)
        return [earlier for earlier in found if earlier < due]
