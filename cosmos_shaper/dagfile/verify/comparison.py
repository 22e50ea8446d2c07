"""All that differs between two loads, in a full parse and on workers, and all that could not be compared."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cosmos_shaper.dagfile.loaded import Dag, Loaded, Parse, Task, Worker
from cosmos_shaper.dagfile.topology import Cycle, Topology
from cosmos_shaper.dagfile.verify.arguments import UNSET, Texts
from cosmos_shaper.dagfile.verify.changed_outcomes import changed_outcomes
from cosmos_shaper.dagfile.verify.differences import (
    Difference,
    buffers_between,
    buffers_in,
    changed_ids,
    changed_neighbours,
    changed_order,
    inexact_buffers,
)
from cosmos_shaper.dagfile.verify.lineage_order import Reordering
from cosmos_shaper.dagfile.verify.mentions import data_in
from cosmos_shaper.dagfile.verify.needs import early_tests, unknown_needs
from cosmos_shaper.model.graph import DbtGraph

UNSTABLE = "changes at every parse"
_WORD = re.compile(r"[\w.-]+")


class NotCompared(NamedTuple):
    dag_id: str
    task_id: str | None
    argument: str
    reason: str

    @property
    def message(self) -> str:
        owner = f"{self.task_id} in {self.dag_id}" if self.task_id else f"the DAG {self.dag_id}"
        return f"{owner}: {self.argument} {self.reason}."


class Comparison:
    def __init__(
        self, before: Loaded, after: Loaded, again: Parse | None = None, lineage: DbtGraph | None = None
    ) -> None:
        """`again` is a second parse of the first file. With a `lineage`, dbt's tasks may be in another order."""
        self.differences: list[Difference] = []
        self._not_compared: dict[NotCompared, None] = {}
        self._is_reordered = lineage is not None
        self._olds, self._agains = dags_by_id(before.full), dags_by_id(again or Parse())
        parses = [before.full, after.full, again or Parse(), *(one.parse for one in before.workers + after.workers)]
        self._texts = Texts({digest: text for parse in parses for digest, text in parse.parts.items()})
        news = dags_by_id(after.full)
        self.differences += _changed_dags(self._olds, news)
        for reason in _reasons_not_to_load(before.full, after.full):
            self.differences += (
                Difference("dag-id", dag_id, None, f"The DAG {dag_id} would be missing: {reason}.") for dag_id in news
            )
        for dag_id, old in self._olds.items():
            if dag_id in news:
                self.differences += self._compare(old, news[dag_id], lineage)
        self._not_compared |= dict.fromkeys(self._readers_of_other_dags(news))
        self.differences += _missed_buffers(self._olds, after.full)
        self.differences += self._on_workers(before, after)
        for parse in (before.full, after.full):
            for dag_id, count in Counter(dag.dag_id for dag in parse.dags).items():
                if count > 1:
                    self._not_compared[NotCompared(dag_id, None, "dag_id", "is that of several DAGs")] = None

    @property
    def not_compared(self) -> list[NotCompared]:
        return list(self._not_compared)

    @property
    def has_changed_arguments(self) -> bool:
        return any(difference.argument for difference in self.differences)

    def _compare(self, old: Dag, new: Dag, lineage: DbtGraph | None) -> Iterator[Difference]:
        yield from self._changed_ids(old, new)
        yield from self._changed_tasks(old, new)
        self._not_compared |= dict.fromkeys(_readers_of_changed_tasks(old, new))
        self._not_compared |= dict.fromkeys(_changed_groups(old, new, of_dbt_too=not lineage))
        Topology(old)  # a cycle here is bad input, not a difference
        try:
            yield from self._changed_order(old, new, lineage)
            self._name_unknown_needs(old, new, lineage)
            yield from changed_neighbours(old, new)
            for dag, buffers in zip((old, new), buffers_between(old, new), strict=True):
                yield from inexact_buffers(dag, buffers)
        except Cycle as cycle:
            yield Difference("order", new.dag_id, None, str(cycle))
        if new.serialize_error:
            yield Difference("serialization", new.dag_id, None, f"The DAG {new.dag_id} {new.serialize_error}")

    def _readers_of_other_dags(self, news: dict[str, Dag]) -> Iterator[NotCompared]:
        """Code that reads tasks, and that holds a changed DAG, a part of it, or its id."""
        readers = [(dag, key, owner) for dag in news.values() for key, owner in owners_in(dag) if owner.reads_tasks]
        changed = [key for key, new in news.items() if readers and not _has_same_layout(self._olds.get(key, new), new)]
        for dag, task_id, owner in readers:
            if others := [dag_id for dag_id in changed if dag_id != dag.dag_id]:
                text = self._texts.in_full(" ".join([*owner.arguments.values(), *dag.arguments.values()]))
                for dag_id in sorted(set(others).intersection(_WORD.findall(text))):
                    reason = f"may read the tasks or edges of {dag_id}, which have changed"
                    yield NotCompared(dag.dag_id, task_id, "its code", reason)

    def _changed_ids(self, old: Dag, new: Dag) -> Iterator[Difference]:
        return changed_ids(old, new)

    def _changed_order(self, old: Dag, new: Dag, lineage: DbtGraph | None) -> Iterator[Difference]:
        if lineage is None:
            yield from changed_order(old, new)
            return
        reordering = Reordering(old, new, lineage)
        differences = list(reordering.differences())
        yield from differences
        for task_id, models in reordering.unneeded_waits():
            reason = f"is now after {models}, which no model before it needs"
            self._not_compared[NotCompared(new.dag_id, task_id, "its place in the order", reason)] = None
        if not differences and new.tasks.keys() >= old.tasks.keys() - buffers_in(old):  # linked DAGs are tried together
            for task_id, change in changed_outcomes(old, new, reordering.of_dbt, reordering.needs):
                yield Difference("order", new.dag_id, task_id, f"{task_id} {change}.")

    def _name_unknown_needs(self, old: Dag, new: Dag, lineage: DbtGraph | None) -> None:
        for task_id, reason in (*unknown_needs(old, new, lineage), *early_tests(old, new, lineage)) if lineage else ():
            self._not_compared[NotCompared(new.dag_id, task_id, "its place in the order", reason)] = None

    def _on_workers(self, before: Loaded, after: Loaded) -> Iterator[Difference]:
        """A worker must get what it got from the first file; or, if that skips nothing, the full DAG's tasks."""
        news = dags_by_id(after.full)
        old_views = {worker.dag_id: _built(worker) for worker in reversed(before.workers) if worker.is_whole}
        for worker in after.workers:
            found, old_view = _built(worker), old_views.get(worker.dag_id)
            if found is None:
                problem = f"the file {worker.parse.error}" if worker.parse.error else "the task is missing."
                yield Difference("worker", worker.dag_id, worker.task_id, f"{_where(worker)}, {problem}")
            else:
                expected = old_view if old_view and worker.task_id in old_view.tasks else news[worker.dag_id]
                yield from self._on_worker(worker, expected, found, news[worker.dag_id])
                for task_id in sorted(found.tasks.keys() - expected.tasks.keys() - news[worker.dag_id].tasks.keys()):
                    message = f"{_where(worker)}: the DAG has a task {task_id}, which the scheduler's lacks."
                    yield Difference("worker", worker.dag_id, task_id, message)
        tried = {worker.dag_id for worker in after.workers if worker.is_whole}
        seen = {(worker.dag_id, key) for worker in after.workers if (view := _built(worker)) for key in view.tasks}
        for dag_id in sorted(tried - {difference.dag_id for difference in self.differences}):
            for task_id in news[dag_id].tasks:
                if (dag_id, task_id) not in seen:
                    self._not_compared[NotCompared(dag_id, task_id, "its worker's view", "was not loaded")] = None
        for worker in before.workers:
            if (old_view := _built(worker)) and worker.dag_id not in tried and worker.dag_id in news:
                yield from self._on_worker(worker, old_view, news[worker.dag_id], news[worker.dag_id])

    def _on_worker(self, worker: Worker, expected: Dag, found: Dag, full: Dag) -> Iterator[Difference]:
        ordered = full if self._is_reordered else expected  # the new order was judged in the full parse
        differences = list(self._changed_tasks(expected, found))
        if worker.is_whole:
            self._not_compared |= dict.fromkeys(_readers_of_changed_tasks(expected, found))
            try:
                differences += changed_neighbours(expected, found)
                differences += changed_order(ordered, found) if ordered.tasks.keys() <= found.tasks.keys() else ()
            except Cycle as cycle:
                differences.append(Difference("order", worker.dag_id, None, str(cycle)))
        known = set(self.differences)
        for difference in differences:
            if difference not in known:
                yield difference._replace(kind="worker", message=f"{_where(worker)}: {difference.message}")

    def _changed_tasks(self, before: Dag, after: Dag) -> Iterator[Difference]:
        dag_id = before.dag_id
        for name, change in self._changed_arguments(dag_id, None, before, after):
            yield Difference("argument", dag_id, None, f"The DAG's {name} {change}.", name)
        for task_id in sorted(before.tasks.keys() & after.tasks.keys()):
            old, new = before.tasks[task_id], after.tasks[task_id]
            if old.operator != new.operator:
                yield Difference("class", dag_id, task_id, f"{task_id} was a {old.operator}, and is a {new.operator}.")
                continue
            for name, change in self._changed_arguments(dag_id, task_id, old, new):
                kind = "trigger-rule" if name == "trigger_rule" else "argument"
                yield Difference(kind, dag_id, task_id, f"{task_id}: {name} {change}.", name)

    def _changed_arguments(
        self, dag_id: str, task_id: str | None, old: Dag | Task, new: Dag | Task
    ) -> Iterator[tuple[str, str]]:
        for name, reason in {**old.doubts, **new.doubts}.items():
            self._not_compared[NotCompared(dag_id, task_id, name, reason)] = None
        if old.imported_code != new.imported_code:
            reason = "imports a module as it runs, whose top-level code has changed"
            self._not_compared[NotCompared(dag_id, task_id, "its code", reason)] = None
        if old.arguments == new.arguments:
            for name in sorted(old.shared.keys() | new.shared.keys()):
                if old.shared.get(name) != new.shared.get(name):
                    reason = f"shares {name} in another way"
                    self._not_compared[NotCompared(dag_id, task_id, "its code", reason)] = None
            return
        first, second = (_arguments_in(dags.get(dag_id), task_id) for dags in (self._olds, self._agains))
        for name in sorted(old.arguments.keys() | new.arguments.keys()):
            was, now = old.arguments.get(name, UNSET), new.arguments.get(name, UNSET)
            if was == now:
                continue
            if not (first and second) or self._texts.differ_where_stable(
                was, now, first.get(name, UNSET), second.get(name, UNSET)
            ):
                yield name, self._texts.change(was, now)
            else:
                self._not_compared[NotCompared(dag_id, task_id, name, UNSTABLE)] = None


def dags_by_id(parse: Parse) -> dict[str, Dag]:
    return {dag.dag_id: dag for dag in parse.dags}


def owners_in(dag: Dag) -> list[tuple[str | None, Dag | Task]]:
    """What has arguments: the DAG, and each task with its id."""
    return [(None, dag), *dag.tasks.items()]


def most_telling_first(places: Iterable[NotCompared]) -> list[NotCompared]:
    """One of each kind leads, so that a list that is cut short hides no kind behind a common one."""
    seen: Counter[tuple[str, str]] = Counter()
    ranked = []
    for place in places:
        ranked.append((seen[place.argument, place.reason], place))
        seen[place.argument, place.reason] += 1
    return [place for _, place in sorted(ranked, key=lambda pair: (pair[0], pair[1].reason == UNSTABLE))]


def _reasons_not_to_load(before: Parse, after: Parse) -> Iterator[str]:
    if before.is_discovered and not after.is_discovered:
        yield "Airflow skips a file that lacks the word 'airflow' or 'dag'"
    if after.has_relative_import and not before.has_relative_import:
        yield "in Airflow, a DAG file's relative import fails"


def _readers_of_changed_tasks(old: Dag, new: Dag) -> Iterator[NotCompared]:
    owners = owners_in(new)
    readers = [key for key, owner in owners if owner.reads_tasks]
    if readers and not _has_same_layout(old, new):
        for task_id in readers:
            yield NotCompared(old.dag_id, task_id, "its code", "may read the DAG's tasks or edges, which have changed")
    elif old.group_values and old.group_values != new.group_values:
        for task_id in readers:
            yield NotCompared(old.dag_id, task_id, "its code", "may read the DAG's groups, whose values have changed")
    readers = [key for key, owner in owners if owner.reads_owner]
    if readers and _owners(old) != _owners(new):
        for task_id in readers:
            yield NotCompared(old.dag_id, task_id, "its code", "may read the DAG's owners, which have changed")


def _owners(dag: Dag) -> set[str | None]:
    return {task.arguments.get("owner") for task in dag.tasks.values()}


def _has_same_layout(old: Dag, new: Dag) -> bool:
    return list(old.tasks) == list(new.tasks) and all(
        task.groups == new.tasks[task_id].groups and old.children_of(task_id) == new.children_of(task_id)
        for task_id, task in old.tasks.items()
    )


def _changed_groups(old: Dag, new: Dag, *, of_dbt_too: bool) -> Iterator[NotCompared]:
    of_dbt = {task for group in old.groups for tasks in group.tasks.values() for task in tasks}
    old_groups = {group for task in old.tasks.values() for group in task.groups}
    for task_id, task in new.tasks.items():
        was, now = old.tasks.get(task_id, task).groups, task.groups
        if was != now and (of_dbt_too or task_id not in of_dbt):
            for group in sorted(old_groups & set(was).symmetric_difference(now)):
                change = "no longer holds" if group in was else "now holds"
                reason = f"{change} it, and a sensor of another DAG may wait for that group"
                yield NotCompared(old.dag_id, task_id, f"the group {group}", reason)


def _missed_buffers(olds: dict[str, Dag], after: Parse) -> Iterator[Difference]:
    """A sensor may wait for a buffer by its id."""
    pairs = ((olds[new.dag_id], new) for new in after.dags if new.dag_id in olds)
    if gone := [(old.dag_id, task_id) for old, new in pairs for task_id in sorted(buffers_between(old, new)[0])]:
        arguments = {text for dag in after.dags for task in dag.tasks.values() for text in task.arguments.values()}
        texts = "\n".join([*arguments, *after.parts.values()])
        words = {word for text in texts.split("\n") for word in _WORD.findall(data_in(text))}
        words.discard("buffer")  # a common word, unless it is quoted
        for dag_id, task_id in gone:
            if task_id in words or repr(task_id) in texts or f'"{task_id}"' in texts:
                yield Difference("buffer", dag_id, task_id, f"The buffer {task_id} is gone, and a task still names it.")


def _arguments_in(dag: Dag | None, task_id: str | None) -> dict[str, str]:
    owner = dag if dag is None or task_id is None else dag.tasks.get(task_id)
    return owner.arguments if owner else {}


def _built(worker: Worker) -> Dag | None:
    """Its DAG, if that has its task."""
    dag = dags_by_id(worker.parse).get(worker.dag_id)
    return dag if dag and worker.task_id in dag.tasks else None


def _where(worker: Worker) -> str:
    return f"On the worker of {worker.task_id}"


def _changed_dags(olds: dict[str, Dag], news: dict[str, Dag]) -> Iterator[Difference]:
    for dag_id in sorted(olds.keys() - news.keys()):
        yield Difference("dag-id", dag_id, None, f"The DAG {dag_id} is missing.")
    for dag_id in sorted(news.keys() - olds.keys()):
        yield Difference("dag-id", dag_id, None, f"The DAG {dag_id} is new.")
