"""Which nodes a selection picks, as `dbt ls` would print them."""

from collections.abc import Callable, Iterable

from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.selectors.methods import Matcher
from cosmos_shaper.selectors.syntax import UNLIMITED, Criterion, Selection


class Selector:
    def __init__(self, graph: DbtGraph) -> None:
        self._graph = graph
        self._matcher = Matcher(graph)

    def select(self, selection: Selection) -> set[str]:
        return self._evaluate(selection, {})

    def _evaluate(self, selection: Selection, known: dict[int, set[str]]) -> set[str]:
        # Named selectors may share parts, and evaluating each use anew could take exponential time.
        if id(selection) not in known:
            if isinstance(selection, Criterion):
                picked = self._pick(selection)
            else:
                first, *rest = [self._evaluate(part, known) for part in selection.parts] or [set()]
                picked = getattr(first, selection.operation)(*rest)
            known[id(selection)] = picked
        return known[id(selection)]

    def _pick(self, criterion: Criterion) -> set[str]:
        matched = self._matcher.match(criterion.method, criterion.value)
        if criterion.parents_of_children:
            picked = self._walk(self._walk(matched, self._children, UNLIMITED), self._parents, UNLIMITED)
        else:
            picked = self._walk(matched, self._parents, criterion.up)
            picked |= self._walk(matched, self._children, criterion.down)
        return picked | self._graph.tests_on(picked)  # dbt's eager indirect selection

    def _parents(self, key: str) -> Iterable[str]:
        return (parent for parent in self._graph.nodes[key].parents if parent in self._graph.nodes)

    def _children(self, key: str) -> Iterable[str]:
        return self._graph.children.get(key, ())

    @staticmethod
    def _walk(start: set[str], neighbours: Callable[[str], Iterable[str]], generations: int) -> set[str]:
        reached, frontier = set(start), start
        while frontier and generations:
            frontier = {other for key in frontier for other in neighbours(key) if other not in reached}
            reached |= frontier
            generations -= 1
        return reached
