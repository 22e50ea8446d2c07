"""Giving each linked DAG its nodes."""

from collections.abc import Collection, Sequence

from cosmos_shaper.errors import UsageError, raise_all
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.project import LinkedDag
from cosmos_shaper.model.specs import DagSpec
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_selection


def assign_dags(graph: DbtGraph, specs: Sequence[DagSpec], with_tasks: Collection[str]) -> dict[str, LinkedDag]:
    """A node belongs to the first DAG that selects it, or else to one that has no `select`."""
    selector = Selector(graph)
    left = set(with_tasks)
    dags, problems = {}, []
    for spec in sorted(specs, key=lambda spec: not spec.select):
        try:
            if spec.select:
                selected = selector.select(parse_selection(spec.select, spec.exclude)).intersection(with_tasks)
            else:
                selected = left - selector.select(parse_selection(spec.exclude))
        except UsageError as error:
            problems.append(f"DAG {spec.id!r}: {error}")
        else:
            dags[spec.id] = LinkedDag(spec, frozenset((selected & left) - graph.tests), frozenset(selected))
            left -= selected
    raise_all(problems)
    return {spec.id: dags[spec.id] for spec in specs}
