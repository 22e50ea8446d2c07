"""Which tasks of a DAG run, by Airflow's trigger rules, in many imagined runs at once: each bit of a mask is a run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.model.shape import in_dag

EventKind = Literal["fails", "is skipped", "chooses", "skips its children", "skips all after it"]


class Event(NamedTuple):
    """What a task does if it starts. Without one, it succeeds."""

    task: str
    kind: EventKind
    choice: str = ""

    def __str__(self) -> str:
        return f"{self.task} {self.kind} {self.choice}".rstrip()


class _Reaching:
    """The runs in which a task has a parent in each state, and in which a task before it skips or spares it."""

    __slots__ = ("chosen", "cut_off", "failed", "passed_over", "skipped", "succeeded", "upstream_failed")

    def __init__(self) -> None:
        self.succeeded = self.skipped = self.failed = self.upstream_failed = 0
        self.passed_over = self.chosen = self.cut_off = 0

    def add(self, other: "_Reaching") -> None:
        self.succeeded |= other.succeeded
        self.skipped |= other.skipped
        self.failed |= other.failed
        self.upstream_failed |= other.upstream_failed
        self.passed_over |= other.passed_over
        self.chosen |= other.chosen
        self.cut_off |= other.cut_off


class Outcomes:
    """Run N has event N, and a last run has none. In merged linked DAGs, `names` gives the id that events use."""

    def __init__(self, dag: Dag, events: Sequence[Event], names: Mapping[str, str] | None = None) -> None:
        self._dag, self._events, self._topology = dag, events, Topology(dag)
        self._names = [(names or {}).get(task, task) for task in dag.tasks]
        self._all_runs = (2 << len(events)) - 1
        self._watched = {
            self._topology.place[key]: {in_dag(task.waits_for[0], other) for other in task.waits_for[1]}
            for key, task in dag.tasks.items()
            if task.waits_for
        }

    def events_before(self) -> dict[str, int]:
        """For each task, the runs whose event is one of an ancestor's."""
        own: dict[str, int] = defaultdict(int)
        for run, event in enumerate(self._events):
            own[event.task] |= 1 << run
        steps = self._topology.steps
        masks = [0] * len(steps.children)
        for step in steps.order:
            handed_on = masks[step] | (own[self._names[step]] if step < len(self._names) else 0)
            for child in steps.children[step]:
                masks[child] |= handed_on
        return dict(zip(self._dag.tasks, masks, strict=False))

    def started(self, in_every_run: Event | None = None) -> dict[str, int]:
        """For each task, the runs in which it starts."""
        happens: dict[tuple[str, str], int] = defaultdict(int)
        for run, event in enumerate(self._events):
            runs = self._all_runs if event == in_every_run else 1 << run
            happens[event.task, "skips its children" if event.choice else event.kind] |= runs
            happens[event.choice, "is chosen"] |= runs
        steps, ids = self._topology.steps, self._topology.ids
        parents: dict[int, _Reaching] = defaultdict(_Reaching)
        watched: dict[int, _Reaching] = defaultdict(_Reaching)  # by a sensor, in another DAG
        started = {}
        for step in steps.order:
            handed_on = parents.pop(step, None) or _Reaching()
            key = ids[step] if step < len(ids) else ""  # or it is a recorded join
            if key:
                started[key], handed_on = self._run(step, handed_on, watched[step], happens)
            for child in steps.children[step]:
                (watched if key in self._watched.get(child, ()) else parents)[child].add(handed_on)
        return started

    def _run(
        self, step: int, parents: _Reaching, watched: _Reaching, happens: Mapping[tuple[str, str], int]
    ) -> tuple[int, _Reaching]:
        name, result = self._names[step], _Reaching()
        result.chosen = parents.chosen | happens[name, "is chosen"]  # a branch spares all that follows its choice
        from_outside = parents.cut_off | parents.passed_over & ~result.chosen
        held, skipped = _verdict(self._dag.tasks[self._topology.ids[step]].trigger_rule, parents)
        starts = self._all_runs & ~(from_outside | held | skipped)
        result.upstream_failed = held & ~from_outside
        result.failed = starts & (happens[name, "fails"] | watched.failed | watched.upstream_failed)
        skips_itself = starts & ~result.failed & (happens[name, "is skipped"] | watched.skipped)
        result.skipped = from_outside | skipped & ~held | skips_itself
        result.succeeded = starts & ~(result.failed | skips_itself)
        result.passed_over = result.succeeded & happens[name, "skips its children"]
        result.cut_off = parents.cut_off | result.succeeded & happens[name, "skips all after it"]
        return starts, result


def _verdict(rule: str, parents: _Reaching) -> tuple[int, int]:
    """The runs in which a task becomes upstream_failed, and those in which it is otherwise skipped."""
    failure = parents.failed | parents.upstream_failed
    succeeded, skipped = parents.succeeded, parents.skipped
    match rule:
        case "all_success":
            return failure, skipped
        case "none_failed":
            return failure, 0
        case "none_failed_min_one_success" | "none_failed_or_skipped":
            return failure, skipped & ~succeeded
        case "none_skipped":
            return 0, skipped
        case "all_failed":
            return 0, succeeded | skipped
        case "all_skipped":
            return 0, succeeded | failure
        case "one_success":
            return failure & ~succeeded, skipped & ~succeeded
        case "one_failed":
            return 0, (succeeded | skipped) & ~failure
        case "one_done":
            return 0, (skipped | parents.upstream_failed) & ~(succeeded | parents.failed)
        case "all_done_min_one_success":
            return failure & ~(succeeded | skipped), skipped
    return 0, 0
