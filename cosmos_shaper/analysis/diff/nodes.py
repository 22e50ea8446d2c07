"""dbt's nodes that come, go, change or run somewhere else."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cosmos_shaper.analysis.diff.planned import Planned
from cosmos_shaper.analysis.diff.tasks import Renamed
from cosmos_shaper.model.shape import Shape, own_name
from cosmos_shaper.plan import records
from cosmos_shaper.plan.file import decoded
from cosmos_shaper.plan.read import Entry, Plan


class Place(NamedTuple):
    dag: str
    group: str
    batch: str | None  # its task's id; None for a node with tasks of its own


class Moved(NamedTuple):
    node: str
    old: Sequence[Place]  # a node may be in two layers
    new: Sequence[Place]


class ChangedNode(NamedTuple):
    node: str
    changes: Sequence[str]  # the keys of dbt's record


class NodeChanges(NamedTuple):
    added: Sequence[str]
    removed: Sequence[str]
    changed: Sequence[ChangedNode]
    moved: Sequence[Moved]


def node_changes(old: Planned, new: Planned, renamed: Sequence[Renamed]) -> NodeChanges:
    before, after = _entries(old.plan), _entries(new.plan)
    changed = [
        ChangedNode(node, keys)
        for node in sorted(before.keys() & after.keys())
        if (keys := _changed_keys(old.plan, before[node], new.plan, after[node]))
    ]
    moved = list(_moved(old.shape, new.shape, renamed))
    return NodeChanges(sorted(after.keys() - before.keys()), sorted(before.keys() - after.keys()), changed, moved)


def _entries(plan: Plan) -> dict[str, Entry]:
    return {entry.id: entry for entries in plan.entries.values() for entry in entries}


def _changed_keys(old: Plan, before: Entry, new: Plan, after: Entry) -> list[str]:
    if before.record_json == after.record_json:
        return []
    first, second = _as_written_today(before), _as_written_today(after)
    if old.has_record(before, second) or new.has_record(after, first):
        return []
    was, now = _flattened(first), _flattened(second)
    return sorted(key for key in was.keys() | now.keys() if key not in was or key not in now or was[key] != now[key])


def _as_written_today(entry: Entry) -> bytes:
    return records.encode(entry.id, decoded(entry.record_json, dict))


def _flattened(record_json: bytes) -> dict[str, Any]:
    record = decoded(record_json, dict)
    return {**{f"config.{key}": value for key, value in record.pop("config").items()}, **record}


def _moved(old: Shape, new: Shape, renamed: Sequence[Renamed]) -> Iterator[Moved]:
    """A node that stays in its batch has not moved, whatever that is called now."""
    before, after = _places(old), _places(new)
    new_names = {(pair.old.dag, pair.old.task_id): pair.new.task_id for pair in renamed if pair.old.kind == "batch"}
    for node in sorted(before.keys() & after.keys()):
        followed = [
            place._replace(batch=new_names.get((place.dag, place.batch or ""), place.batch)) for place in before[node]
        ]
        if set(followed) != set(after[node]):
            yield Moved(node, before[node], after[node])


def _places(shape: Shape) -> Mapping[str, list[Place]]:
    places: dict[str, list[Place]] = {}
    for (_, node), unit in shape.unit_of.items():
        batch = unit.tasks[0] if unit.kind == "batch" else None
        places.setdefault(node, []).append(Place(unit.dag, own_name(unit.group), batch))
    return places
