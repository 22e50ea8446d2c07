"""A new order that keeps each wait, and yet changes which tasks run when one fails, is skipped or branches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.dagfile.verify.outcomes import Event, Outcomes

MOST_PAIRED_EVENTS = 30


def changed_outcomes(
    before: Dag,
    after: Dag,
    of_dbt: Collection[str],
    needs: Iterable[tuple[str, str]],
    names: Mapping[str, str] | None = None,
) -> Iterator[tuple[str, str]]:
    """Each task of `after` with what has changed for it. `names` gives its tasks' old ids, if they have others.

    An event before the task in only one DAG is a lost or gained wait, which is judged elsewhere.
    """
    tasks = (*before.tasks.values(), *after.tasks.values())
    if all(task.trigger_rule == "all_success" and not task.skips_children for task in tasks):
        return
    old_ids = {key: (names or {}).get(key, key) for key in after.tasks}
    kept = set(old_ids.values())
    events = list(_events(before, [key for key in before.tasks if key in kept], of_dbt))
    old, new = Outcomes(before, events), Outcomes(after, events, names)
    old_reach, new_reach = old.events_before(), new.events_before()
    dbt_failures = {event.task: 1 << run for run, event in enumerate(events) if event.task in of_dbt}
    any_dbt_failure = sum(dbt_failures.values())
    parent_failures: dict[str, int] = defaultdict(int)
    for parent, reader in needs:
        parent_failures[reader] |= dbt_failures.get(parent, 0)
    unchanged = {key: old_id for key, old_id in old_ids.items() if old_id in before.tasks}
    for paired in (None, *_paired_runs(events, of_dbt, old_reach.values())):
        also = None if paired is None else events[paired]
        was, now = old.started(also), new.started(also)
        for key, old_id in list(unchanged.items()):
            elsewhere = old_reach[old_id] ^ new_reach[key]
            changed = (was[old_id] ^ now[key]) & ~elsewhere
            if old_id in of_dbt:  # that a model no longer stops at an unrelated failure is the point
                changed &= ~any_dbt_failure | parent_failures[old_id] & now[key]
            if changed and (paired is None or not elsewhere >> paired & 1):
                del unchanged[key]
                run = changed.bit_length() - 1
                causes = " and ".join(str(event) for event in (also, *events[run : run + 1]) if event)
                change = "now runs, and did not before," if now[key] >> run & 1 else "no longer runs"
                yield key, f"{change} if {causes or 'nothing fails'}"


def _events(dag: Dag, ids: list[str], of_dbt: Collection[str]) -> Iterator[Event]:
    """Any working task may fail, and any of the user's may skip."""
    topology = Topology(dag)
    for key in (key for key in ids if not dag.tasks[key].is_empty):
        task = dag.tasks[key]
        yield Event(key, "fails")
        if key in of_dbt:
            continue
        yield Event(key, "is skipped")
        if task.skips_children:
            yield Event(key, "skips its children")
        if task.is_branch:
            yield from (Event(key, "chooses", child) for child in sorted(topology.neighbours(key)[1]))
        elif task.skips_children:
            yield Event(key, "skips all after it")


def _paired_runs(events: list[Event], of_dbt: Collection[str], reach: Iterable[int]) -> list[int]:
    """The events of the user's that are tried with each other one: first those that are there to happen."""
    before_any = 0
    for mask in reach:
        before_any |= mask
    runs = [run for run, event in enumerate(events) if event.task not in of_dbt and before_any >> run & 1]
    return sorted(runs, key=lambda run: events[run].kind in ("fails", "is skipped"))[:MOST_PAIRED_EVENTS]
