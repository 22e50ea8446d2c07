"""Who waits for whom in a loaded DAG. Sets of tasks are bit masks, so a million edges cost little."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from cosmos_shaper.dagfile.loaded import Dag
from cosmos_shaper.errors import InputError
from cosmos_shaper.predict.precedence import Steps, in_order


class Cycle(InputError):
    pass


class Topology:
    """Steps are the tasks `ids`, then the DAG's other tasks, then one for each recorded join. Masks hold only `ids`."""

    def __init__(self, dag: Dag, ids: Sequence[str] | None = None) -> None:
        self.ids = list(dag.tasks) if ids is None else ids
        every = list(dict.fromkeys([*self.ids, *dag.tasks]))
        self.place = place = {key: step for step, key in enumerate(every)}
        children = [[place[child] for child in dag.tasks[key].downstream if child in place] for key in every]
        for ups, downs in dag.products:
            for key in ups:
                children[place[key]].append(len(children))
            children.append([place[key] for key in downs])
        self.steps: Steps = in_order(children)
        if len(self.steps.order) < len(children):
            ordered = set(self.steps.order)
            stuck = next(key for key, step in place.items() if step not in ordered)
            raise Cycle(f"The DAG {dag.dag_id} has a cycle, at or before {stuck}. Airflow would not load it.")

    @cached_property
    def parents(self) -> list[int]:
        """Each step's nearest ancestors among `ids`."""
        return self.reached_through(0)

    @cached_property
    def ancestors(self) -> list[int]:
        return self.reached_through(-1)

    @property
    def edges(self) -> int:
        return sum(mask.bit_count() for mask in self.parents[: len(self.ids)])

    def mask(self, ids: Iterable[str]) -> int:
        return sum(1 << step for step in {self.place[key] for key in ids})

    def members(self, mask: int) -> Iterator[str]:
        while mask:
            lowest = mask & -mask
            yield self.ids[lowest.bit_length() - 1]
            mask ^= lowest

    def waits(self, downstream: str, upstream: str) -> bool:
        return bool(self.ancestors[self.place[downstream]] >> self.place[upstream] & 1)

    def neighbours(self, task: str) -> tuple[set[str], set[str]]:
        """Its parents and its children."""
        step = self.place[task]
        children = {key for key, parents in zip(self.ids, self.parents, strict=False) if parents >> step & 1}
        return set(self.members(self.parents[step])), children

    def waited_for_by_all(self, ids: Collection[str]) -> int:
        shared = -1 if ids else 0
        for key in ids:
            shared &= self.ancestors[self.place[key]]
        return shared

    def reached_through(self, between: int) -> list[int]:
        """Each step's ancestors that have a path to it with only tasks of this mask on the way."""
        masks = [0] * len(self.steps.children)
        for step in self.steps.order:
            is_open = between >> step & 1
            handed_on = masks[step] if step >= len(self.ids) else 1 << step | (masks[step] if is_open else 0)
            for child in self.steps.children[step]:
                masks[child] = masks[child] | handed_on if masks[child] else handed_on
        return masks
