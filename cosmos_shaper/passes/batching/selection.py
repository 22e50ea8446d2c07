"""What each batch tells dbt, so that `dbt build --indirect-selection cautious` runs just its nodes and tests."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from cosmos_shaper.errors import UsageError
from cosmos_shaper.limits import MAX_SELECTION_BYTES
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape, Unit
from cosmos_shaper.selectors.criteria import Criteria
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_selection, with_indirect_selection

_NEVER_BUILT = ("analysis", "operation")


class _Excluded(NamedTuple):
    """Some versions of dbt read an exclusion cautiously too. Others drop every test on what it matches."""

    surely: set[str]
    perhaps: set[str]


def with_selections(shape: Shape, project: Project) -> Shape:
    writer = SelectionWriter(project)
    return shape.with_units(
        writer.for_batch(unit) if unit.kind == "batch" else writer.for_cosmos_task(unit)
        for unit in shape.units.values()
        if unit.kind == "batch" or unit.skipped_tests
    )


class SelectionWriter:
    def __init__(self, project: Project) -> None:
        self._project, self._graph = project, project.graph
        self._criteria = Criteria(project.graph)

    def for_cosmos_task(self, unit: Unit) -> Unit:
        return unit._replace(exclude=tuple(sorted(self._criteria.one_by_one(unit.skipped_tests))))

    def for_batch(self, batch: Unit) -> Unit:
        # A prefix also picks what the input does not show. Only a manifest shows everything, and only on the worker
        # can the task see afterwards whether dbt's project was still the planned one.
        if self._graph.is_manifest and self._project.layers[batch.layer].spec.rendering.runs_on_the_worker:
            ways = [self._criteria.by_prefix(batch.nodes, batch.tests, avoids_tests=avoids) for avoids in (False, True)]
        else:
            ways = [self._criteria.one_by_one(batch.nodes)]
        batch = min((self._completed(batch, way) for way in ways), key=lambda way: len(way.select + way.exclude))
        if max(len(" ".join(criteria).encode()) for criteria in (batch.select, batch.exclude)) > MAX_SELECTION_BYTES:
            raise UsageError(
                f"The task {batch.tasks[0]} needs a selection of more than {MAX_SELECTION_BYTES:,} bytes, which is "
                f"too long for a command. Use {'a smaller batch size' if batch.kind == 'batch' else 'after_each'}."
            )
        return batch

    def _completed(self, batch: Unit, select: Mapping[str, set[str]]) -> Unit:
        """With the tests that these criteria miss, and without whatever else they bring."""
        graph, wanted = self._graph, {*batch.nodes, *batch.tests}
        picked = set[str]().union(*select.values())
        children = {child for node in batch.nodes for child in graph.children.get(node, ())}
        picked |= {
            child
            for child in children
            if graph.nodes[child].kind in ("test", "unit_test") and wanted.issuperset(graph.nodes[child].parents)
        }
        unwanted = {key for key in picked - wanted if graph.nodes[key].kind not in _NEVER_BUILT}
        exclude = []
        for criterion, excluded in (*self._wide_exclusions.items(), *self._layer_exclusions[batch.layer].items()):
            if unwanted & excluded.surely and wanted.isdisjoint(excluded.perhaps):
                exclude.append(criterion)
                unwanted -= excluded.surely
        return batch._replace(
            select=tuple(sorted([*select, *self._criteria.one_by_one(wanted - picked)])),
            exclude=tuple(sorted([*exclude, *self._criteria.one_by_one(unwanted)])),
        )

    @cached_property
    def _wide_exclusions(self) -> dict[str, _Excluded]:
        of_kind: dict[str, set[str]] = {}
        on_sources = _Excluded(set(), set())
        for node in self._graph.nodes.values():
            if node.kind not in ("model", "seed", "snapshot", "source"):
                of_kind.setdefault(node.kind, set()).add(node.id)
            are_sources = [parent.startswith("source.") for parent in node.parents] if node.kind == "test" else []
            if any(are_sources):
                on_sources.perhaps.add(node.id)
                if all(are_sources):
                    on_sources.surely.add(node.id)
        by_kind = {f"resource_type:{kind}": _Excluded(nodes, nodes) for kind, nodes in sorted(of_kind.items())}
        return {**by_kind, "source:*": on_sources}

    @cached_property
    def _layer_exclusions(self) -> dict[str, dict[str, _Excluded]]:
        selector = Selector(self._graph)

        def excluded_by(term: str) -> _Excluded:
            eager = parse_selection([term])
            return _Excluded(selector.select(with_indirect_selection(eager, "cautious")), selector.select(eager))

        return {
            name: {term: excluded_by(term) for term in layer.spec.exclude}
            for name, layer in self._project.layers.items()
        }
