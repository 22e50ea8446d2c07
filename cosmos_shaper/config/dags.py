"""The config's [[dags]]."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from zoneinfo import available_timezones

from cosmos_shaper.config.values import DAG, Checker
from cosmos_shaper.errors import did_you_mean
from cosmos_shaper.limits import MAX_DAGS
from cosmos_shaper.model.schedule import ONCE, PRESETS, cron_of, pace_of
from cosmos_shaper.model.specs import DagSpec
from cosmos_shaper.selectors.syntax import selection_problems

_DAG_ID = re.compile(r"[\w.-]{1,200}")


def dag_specs(raw: Any, checker: Checker, file: str) -> tuple[DagSpec, ...]:
    tables = [{"id": name, **fields} for name, fields in raw.items()] if isinstance(raw, dict) else raw
    if len(tables) > MAX_DAGS:
        checker.problems.append(f"{file}: there are {len(tables):,} DAGs; the limit is {MAX_DAGS:,}.")
        return ()
    specs = []
    for number, table in enumerate(tables, 1):
        where = f"{file}: DAG {table.get('id', number)!r}"
        fields = checker.table(table, DAG, where)
        if "id" in fields:
            specs.append(DagSpec(**{**fields, "schedule": _schedule(fields.get("schedule", ""))}))
        elif "id" not in table:
            checker.problems.append(f"{where} has no 'id'.")
    checker.problems += (f"{file}: DAG {spec.id!r}: {problem}" for spec in specs for problem in _problems(spec, specs))
    return tuple(specs)


def _schedule(text: str) -> str | None:
    text = " ".join(text.split())
    if text.lower() in ("", "none", "null"):
        return None
    return text.lower() if text.startswith("@") else text


def _problems(spec: DagSpec, specs: Sequence[DagSpec]) -> Iterator[str]:
    ids = [other.id for other in specs]
    if not _DAG_ID.fullmatch(spec.id):
        yield "an id may have up to 200 letters, digits, '_', '.' and '-'. Rename it."
    if ids.count(spec.id) > 1:
        yield "the id is used twice. Give each DAG its own."
    for other in spec.no_wait:
        if other == spec.id or other not in ids:
            yield f"'no_wait' names no other DAG {other!r}.{did_you_mean(other, set(ids) - {spec.id})}"
    yield from selection_problems((*spec.select, *spec.exclude))
    if spec.timezone is not None and spec.timezone not in available_timezones():
        hint = did_you_mean(spec.timezone, available_timezones())
        yield f"{spec.timezone!r} is no time zone, such as 'Europe/Berlin' or 'UTC'.{hint}"
    try:
        if cron := cron_of(spec.schedule):
            pace_of(cron)
    except ValueError:
        presets = ", ".join([*PRESETS, ONCE])
        yield f"the schedule {spec.schedule!r} is not five cron fields that come due, one of {presets}, or 'none'."
