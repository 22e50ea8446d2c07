"""Which run a run waits for, against a plain enumeration of the runs that Airflow's scheduler would create.

PAIRING_SEEDS=1000 tries more.
"""

import os
from datetime import timedelta
from random import Random

import pendulum
import pytest
from airflow.timetables.base import TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable

from cosmos_shaper.runtime.linked.due_times import DueTimes
from cosmos_shaper.runtime.linked.pairing import Wait
from cosmos_shaper.runtime.linked.upstream_runs import Run, UpstreamRuns
from tests.support.dags import AIRFLOW

CRONS = ["0 * * * *", "15 */2 * * *", "30 2 * * *", "0 3 * * *", "30 1 * * *", "0 0 * * *", "0 1,2,3 * * *"]
CRONS += ["*/30 1-3 * * *", "0 6 * * 1-5", "0 2 * * 0", "0 0 1 * *"]
# Each zone with the days on which its clocks change.
ZONES = {
    "UTC": ["2025-03-30"],
    "Asia/Kolkata": ["2025-01-01"],
    "Europe/Berlin": ["2025-03-30", "2025-10-26"],
    "America/New_York": ["2025-03-09", "2025-11-02"],
    "Australia/Sydney": ["2025-04-06", "2025-10-05"],
}


def enumerated(timetable, start, end):
    restriction, last, found = TimeRestriction(start, None, catchup=True), None, []
    while not found or found[-1] < end:
        info = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        if found and info.run_after <= found[-1] and AIRFLOW < (2, 9):
            pytest.skip("this Airflow's own timetable stands still when the clocks change")
        found.append(info.run_after)
        last = info.data_interval
    return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("PAIRING_SEEDS", "60"))))
def test_it_is_the_last_run_due_at_or_before(seed):
    random = Random(seed)
    zone, cron, own_cron = list(ZONES)[seed % len(ZONES)], CRONS[seed % len(CRONS)], random.choice(CRONS[:8])
    day = pendulum.parse(random.choice(ZONES[zone]))
    start, end = day - timedelta(days=2), day + timedelta(days=2)
    make = random.choice([CronDataIntervalTimetable, lambda cron, zone: CronTriggerTimetable(cron, timezone=zone)])
    long_before = start - timedelta(days=3 if cron.endswith("* * *") else 70)
    upstream = enumerated(make(cron, zone), long_before, end)
    own = enumerated(make(own_cron, random.choice([zone, *ZONES])), start, end)[:-1]
    manual = [start + timedelta(seconds=random.uniform(0, 4 * 86400)) for _ in range(20)]
    times = DueTimes(cron, zone, has_intervals=make is CronDataIntervalTimetable)
    for moment in (*own, *manual, *(due for due in upstream if start <= due <= end)):
        assert times.last_at_or_before(moment) == max(due for due in upstream if due <= moment), (cron, zone, moment)


def at(hour):
    return pendulum.datetime(2025, 1, 1) + timedelta(hours=hour)


class Listed(UpstreamRuns):
    """Runs by the hour at which they are due, each with the state of the task `t`. Those at odd hours are manual."""

    def __init__(self, states, failed=()):
        self.states, self.failed = states, failed

    def due_at(self, due):
        return [run for run in self.since(None) if run.due == due]

    def since(self, due):
        return [Run(at(hour), str(hour), hour % 2 == 0) for hour in self.states]

    def task_states(self, run_id):
        return {} if self.states[int(run_id)] == "absent" else {"t": self.states[int(run_id)]}

    def has_failed(self, run_id):
        return int(run_id) in self.failed


def outcome(states, *, cron="0 */6 * * *", is_on_schedule=True, failed=()):
    wait = Wait("up", ["t"], cron and DueTimes(cron, "UTC", has_intervals=False), Listed(states, failed))
    return wait.outcome(at(10), is_on_schedule=is_on_schedule, checks_zone=True)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({0: "failed", 6: "success", 12: "failed"}, "success"),
        ({0: "success", 6: None}, "running"),
        ({6: "up_for_retry", 12: "success"}, "running"),
        ({6: "failed", 12: "success"}, "failed"),
        ({6: "upstream_failed"}, "failed"),
        ({6: "skipped"}, "skipped"),
        ({0: "success"}, "missing"),
        ({0: "success", 12: "running"}, "missing"),
        ({12: "success", 18: "failed"}, "success"),
        ({12: "failed", 13: "success"}, "success"),
        ({6: "absent", 12: "success"}, "success"),
        ({6: "failed", 7: "success"}, "success"),
        ({5: "success"}, "missing"),
    ],
    ids=str,
)
def test_a_run_due_at_ten(states, expected):
    assert outcome(states).state == expected


def test_a_manual_run_also_waits_for_a_manual_one_before_it():
    assert outcome({6: "success", 9: "running"}, is_on_schedule=False).state == "running"
    assert outcome({6: "success", 11: "running"}, is_on_schedule=False).state == "success"


def test_a_dag_without_a_schedule_is_read_from_its_last_run():
    assert outcome({1: "success", 3: "failed", 11: "success"}, cron=None).state == "failed"
    assert outcome({11: "success"}, cron=None).state == "success"
    assert outcome({}, cron=None).state == "missing"


def test_what_a_failed_run_skipped_is_a_failure():
    assert outcome({6: "skipped"}, failed=[6]) == (
        "failed",
        "In the run 6 of the DAG up, which failed, the task t did not succeed.",
    )


@pytest.mark.parametrize(
    ("other", "failed", "expected"),
    [("running", [], "running"), (None, [], "running"), (None, [6], "failed"), ("success", [], "failed")],
)
def test_a_failure_is_handed_on_when_the_other_tasks_have_ended(other, failed, expected):
    class Two(Listed):
        def task_states(self, run_id):
            return {"t": "failed", "u": other}

    wait = Wait("up", ["t", "u"], DueTimes("0 */6 * * *", "UTC", has_intervals=False), Two({6: "failed"}, failed))
    assert wait.outcome(at(10), is_on_schedule=True, checks_zone=True).state == expected


def test_runs_of_another_time_zone_are_noticed():
    state, message = outcome({2: "success", 8: "success", 14: "success"})
    assert state == "failed" and "give it a `timezone`" in message
