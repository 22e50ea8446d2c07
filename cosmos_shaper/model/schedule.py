"""What a DAG's schedule says, whatever the time zone. Airflow reads it with the same library."""

from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import NamedTuple

PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}
ONCE = "@once"
_START = datetime(2024, 1, 1) - timedelta(seconds=1)
_END = datetime(2028, 1, 1)  # four years have a leap day


class Pace(NamedTuple):
    runs_a_year: float
    longest_gap: timedelta


def cron_of(schedule: str | None) -> str | None:
    """None if it has no regular runs."""
    return None if schedule in (None, ONCE) else " ".join(PRESETS.get(str(schedule), str(schedule)).lower().split())


@cache
def pace_of(cron: str) -> Pace:
    """Raises ValueError if Airflow could not follow it, or if it does not have five fields."""
    minute, hour, *day_fields = fields = cron.split()
    if len(fields) != 5 or any(field.partition("(")[0].partition("/")[0] == "r" for field in fields):  # r is random
        raise ValueError(cron)
    times = _due_times(f"{minute} {hour} * * *", _START + timedelta(days=1))[:-1]
    days = _due_times(f"0 0 {' '.join(day_fields)}", _END)
    overnight = max(later - earlier for earlier, later in pairwise(days)) - (times[-1] - times[0])
    gap = max([overnight, *(later - earlier for earlier, later in pairwise(times))])
    return Pace(len(times) * (len(days) - 1) / 4, gap)


def runs_a_year(schedule: str | None) -> float:
    cron = cron_of(schedule)
    return pace_of(cron).runs_a_year if cron else 0


def _due_times(cron: str, end: datetime) -> list[datetime]:
    """Up to the first that is not before the end, and at least two."""
    from croniter import croniter

    upcoming = croniter(cron, _START)
    times: list[datetime] = []
    while len(times) < 2 or times[-1] < end:
        times.append(upcoming.get_next(datetime))
    return times
