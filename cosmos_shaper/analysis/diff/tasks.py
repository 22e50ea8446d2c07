"""Tasks that come, go or change. Airflow keeps a task's history under its DAG's id and its own."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from cosmos_shaper.model.shape import Shape, Unit

_UNIT_FIELDS = {
    "kind": "kind",
    "nodes": "nodes",
    "tests": "tests",
    "skipped_tests": "tests",
    "select": "selection",
    "exclude": "selection",
    "trigger_rule": "trigger rule",
    "waits_for_downstream": "wait_for_downstream",
    "meta": "meta",
    "external_dag": "upstream DAG",
    "external_tasks": "upstream tasks",
}


class Task(NamedTuple):
    dag: str  # empty for the one DAG of a plan that names none
    task_id: str
    kind: str


class Renamed(NamedTuple):
    old: Task
    new: Task


class ChangedTask(NamedTuple):
    task: Task
    changes: Sequence[str]


class TaskChanges(NamedTuple):
    added: Sequence[Task]
    removed: Sequence[Task]
    renamed: Sequence[Renamed]  # the same work, under another id or in another DAG
    changed: Sequence[ChangedTask]  # these keep their history


class _Held(NamedTuple):
    task: Task
    unit: Unit
    place: int  # in its unit: a node's test comes after the node


def task_changes(old: Shape, new: Shape) -> TaskChanges:
    before, after = _tasks(old), _tasks(new)
    gone = {held.task: held for key, held in before.items() if key not in after}
    come = {held.task: held for key, held in after.items() if key not in before}
    renamed = []
    for match in (_same_in_its_layer, _same_work, _mostly_same_batches):
        for pair in match(list(gone.values()), list(come.values())):
            renamed.append(pair)
            del gone[pair.old], come[pair.new]
    changed = (
        ChangedTask(held.task, _differences(before[key].unit, held.unit))
        for key, held in after.items()
        if key in before and before[key].unit != held.unit
    )
    return TaskChanges(sorted(come), sorted(gone), sorted(renamed), sorted(task for task in changed if task.changes))


def _tasks(shape: Shape) -> dict[tuple[str, str], _Held]:
    return {
        (unit.dag, task_id): _Held(Task(unit.dag, task_id, unit.kind), unit, place)
        for unit in shape.units.values()
        for place, task_id in enumerate(unit.tasks)
    }


def _same_in_its_layer(gone: Sequence[_Held], come: Sequence[_Held]) -> list[Renamed]:
    return _paired(gone, come, lambda held: (held.unit.layer, held.unit.kind, held.unit.nodes, held.place))


def _same_work(gone: Sequence[_Held], come: Sequence[_Held]) -> list[Renamed]:
    return _paired([held for held in gone if held.unit.nodes], come, lambda held: (held.unit.nodes, held.place))


def _paired(gone: Sequence[_Held], come: Sequence[_Held], key: Callable[[_Held], Hashable]) -> list[Renamed]:
    """Buffers and sensors, which are in no layer, do no work that another could take over."""
    unpaired = {key(held): held.task for held in gone if held.unit.layer}
    return [Renamed(unpaired.pop(key(held)), held.task) for held in come if key(held) in unpaired]


def _mostly_same_batches(gone: Sequence[_Held], come: Sequence[_Held]) -> list[Renamed]:
    """Those that share more than half of the nodes of each."""
    old_batch: Mapping[str, _Held] = {
        node: held for held in gone if held.unit.kind == "batch" for node in held.unit.nodes
    }
    sizes = {held.task: len(held.unit.nodes) for held in old_batch.values()}
    successors: dict[Task, Task] = {}
    for held in come:
        shared = Counter(old_batch[node].task for node in held.unit.nodes if node in old_batch)
        for task, number in shared.most_common(1):
            if held.unit.kind == "batch" and 2 * number > max(sizes[task], len(held.unit.nodes)):
                successors.setdefault(task, held.task)
    return [Renamed(*pair) for pair in successors.items()]


def _differences(old: Unit, new: Unit) -> list[str]:
    names = [name for field, name in _UNIT_FIELDS.items() if getattr(old, field) != getattr(new, field)]
    has_moved_its_nodes = new.nodes and old.group != new.group  # which is told of the nodes
    if old.groups != new.groups and not has_moved_its_nodes:
        names.append("group")
    return list(dict.fromkeys(names))
