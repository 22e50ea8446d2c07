"""Which nodes a selection picks, as `dbt ls` would print them."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.finding import short
from cosmos_shaper.model.graph import CAN_BE_TASKS, DbtGraph, Node
from cosmos_shaper.selectors.methods import Matcher
from cosmos_shaper.selectors.names import name_of
from cosmos_shaper.selectors.paths import WILDCARDS
from cosmos_shaper.selectors.picked import Picked, difference, intersection, union
from cosmos_shaper.selectors.syntax import UNLIMITED, Criterion, Selection

_OPERATIONS = {"union": union, "intersection": intersection, "difference": difference}
_WITHOUT_PARENTS = ("seed", "source")
_TESTS = ("test", "unit_test")
_LIST_ALL = "Pass manifest.json, or the output of `dbt ls --resource-type all` for the whole project"


class Selector:
    def __init__(self, graph: DbtGraph) -> None:
        self._graph = graph
        self.assumptions: set[str] = set()  # what the answers so far rest on; each follows "The input"
        self._picks: dict[str, Picked] = {}
        self.matcher = Matcher(graph, self.assumptions)

    def select(self, selection: Selection) -> set[str]:
        """Refuses if the input leaves in doubt a node that can have a task."""
        picked, nodes = self._evaluate(selection, {}), self._graph.nodes
        if doubted := [key for key in picked.doubts if nodes[key].kind in CAN_BE_TASKS]:
            key = min(doubted)
            raise UsageError(f"cannot tell whether dbt selects {short(key)}: {picked.doubts[key]}.")
        return set(picked.sure)

    def _evaluate(self, selection: Selection, known: dict[int, Picked]) -> Picked:
        # Named selectors may share parts, and evaluating each use anew could take exponential time.
        if id(selection) not in known:
            if isinstance(selection, Criterion):
                picked = self._pick(selection)
            else:
                picked = _OPERATIONS[selection.operation]([self._evaluate(part, known) for part in selection.parts])
                if selection.assumption:
                    self.assumptions.add(selection.assumption)
            known[id(selection)] = picked
        return known[id(selection)]

    def _pick(self, criterion: Criterion) -> Picked:
        key = repr(criterion)  # which keeps the value 1 apart from True
        if key not in self._picks:
            picked = self.matcher.match(criterion.method, criterion.value)
            if criterion.up or criterion.down or criterion.parents_of_children:
                picked = self._with_relatives(picked, criterion)
            self._picks[key] = picked.widened(partial(self._with_tests, mode=criterion.indirect_selection))
        return self._picks[key]

    def _with_relatives(self, matched: Picked, criterion: Criterion) -> Picked:
        nodes = self._graph.nodes
        if self._unlisted:
            matched = union([matched, self._match_unlisted(criterion, matched)])
        if criterion.parents_of_children:
            picked = self._ancestors(self._descendants(matched, UNLIMITED), UNLIMITED)
        else:
            picked = union([self._ancestors(matched, criterion.up), self._descendants(matched, criterion.down)])
        if (criterion.up or criterion.parents_of_children) and not self._holds_analyses:
            if not matched.sure and criterion.method != "source":
                reason = f"{criterion.value} may be an analysis, or another node that this file lacks. {_LIST_ALL}"
                picked = picked.doubting(nodes, reason)
            elif criterion.parents_of_children or _may_match_analyses(criterion):
                if self._graph.has_analyses:
                    picked = picked.doubting(nodes, _leads_through("an analysis"))
                self.assumptions.add("lists no analyses, so + and @ led through none, nor through other unlisted nodes")
        return Picked(picked.sure & nodes.keys(), {key: why for key, why in picked.doubts.items() if key in nodes})

    def _descendants(self, start: Picked, generations: int) -> Picked:
        picked = start.widened(partial(_walk, self._children, generations))
        if self._gaps and (start.sure or start.doubts) and generations:
            # What an unlisted model reads is unknown, so it may be a child of anything but its own descendants.
            gaps = self._gaps - self._beyond_one(start, self._parents)
            for gap in sorted(gaps)[:1]:
                picked = picked.doubting(_walk(self._children, generations - 1, gaps), _leads_through(gap))
        return picked

    def _ancestors(self, start: Picked, generations: int) -> Picked:
        picked = start.widened(partial(_walk, self._parents, generations))
        if self._gaps and generations:
            gaps = self._gaps & _walk(self._parents, generations - 1, {*start.sure, *start.doubts})
            for gap in sorted(gaps)[:1]:
                readable = {node.id for node in self._graph.nodes.values() if node.kind not in _TESTS}
                picked = picked.doubting(readable - self._beyond_one(start, self._children), _leads_through(gap))
        return picked

    @staticmethod
    def _beyond_one(start: Picked, neighbours: Callable[[str], Iterable[str]]) -> set[str]:
        return _walk(neighbours, UNLIMITED, start.sure) if len(start.sure) == 1 and not start.doubts else set()

    def _with_tests(self, picked: set[str], mode: str) -> set[str]:
        """dbt's indirect selection."""
        graph = self._graph
        if mode == "empty":
            return picked
        tests = {child for key in picked for child in graph.children.get(key, ()) if graph.nodes[child].kind in _TESTS}
        if mode == "cautious":
            tests = {test for test in tests if picked.issuperset(graph.nodes[test].parents)}
        elif mode == "buildable":
            built = _walk(self._parents, UNLIMITED, picked)
            built.update(node.id for node in graph.nodes.values() if node.kind == "source")
            tests = {test for test in tests if built.issuperset(graph.nodes[test].parents)}
        return picked | tests

    def _match_unlisted(self, criterion: Criterion, listed: Picked) -> Picked:
        picked = Matcher(self._unlisted_graph, set()).match(criterion.method, criterion.value)
        is_a_name = criterion.method == "fqn" and any(
            name_of(self._graph.nodes[key]) == criterion.value for key in listed.sure
        )
        return Picked(picked.sure, {} if is_a_name else {key: _leads_through(key) for key in picked.doubts})

    def _parents(self, key: str) -> Iterable[str]:
        node = self._graph.nodes.get(key)
        return node.parents if node else ()

    def _children(self, key: str) -> Iterable[str]:
        return self._graph.children.get(key, ())

    @cached_property
    def _holds_analyses(self) -> bool:
        return self._graph.is_manifest or any(node.kind == "analysis" for node in self._graph.nodes.values())

    @cached_property
    def _unlisted(self) -> list[Node]:
        """The parents that an ls file names but does not hold, with all that their ids tell."""
        if self._graph.is_manifest:
            return []
        ids = (key.split(".", 2) for key in self._graph.children.keys() - self._graph.nodes.keys())
        return [Node(".".join(parts), parts[0], (), "", parts[1], {}) for parts in ids if len(parts) == 3]

    @cached_property
    def _unlisted_graph(self) -> DbtGraph:
        return DbtGraph(self._unlisted, source=self._graph.source, root=self._graph.root)

    @cached_property
    def _gaps(self) -> set[str]:
        return {node.id for node in self._unlisted if node.kind not in _WITHOUT_PARENTS}


def _may_match_analyses(criterion: Criterion) -> bool:
    if criterion.method in ("fqn", "file", "path"):
        return not WILDCARDS.isdisjoint(criterion.value.partition("/")[0])
    return criterion.method.partition(".")[0] in ("config", "group", "package", "tag")


def _leads_through(node: str) -> str:
    return f"a graph operator may lead through {node}, which this file lacks. {_LIST_ALL}"


def _walk(neighbours: Callable[[str], Iterable[str]], generations: int, start: set[str]) -> set[str]:
    reached, frontier = set(start), start
    while frontier and generations:
        frontier = {other for key in frontier for other in neighbours(key) if other not in reached}
        reached |= frontier
        generations -= 1
    return reached
