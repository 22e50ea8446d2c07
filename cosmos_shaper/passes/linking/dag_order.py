"""An order of the DAGs in which each waits only for earlier ones."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from cosmos_shaper.errors import raise_all
from cosmos_shaper.model.finding import short
from cosmos_shaper.model.lineage import Dependency
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.schedule import runs_a_year
from cosmos_shaper.phrases import counted

Pair = tuple[str, str]  # a DAG, and one that it waits for
_MOST_NAMED = 3


def dag_order(across: Mapping[Pair, Sequence[Dependency]], project: Project) -> list[str]:
    """Where no wait decides, the DAG that runs less often comes later, as it gets the tests that they share."""
    waits = {pair: found for pair, found in across.items() if project.may_wait(*pair)}
    pace = {name: runs_a_year(dag.spec.schedule) for name, dag in project.dags.items()}
    problems = []
    while cycle := _cycle(waits):
        weakest = min(cycle, key=lambda pair: (len(waits[pair]), -pace[pair[0]], pair))
        problems.append(_refusal(cycle, weakest, waits))
        del waits[weakest]
    raise_all(problems)
    sorter = _sorter(waits)
    ready: list[str] = []
    order: list[str] = []
    for name in project.dags:
        sorter.add(name)
    sorter.prepare()
    place = {name: number for number, name in enumerate(project.dags)}
    while sorter:
        ready = sorted([*ready, *sorter.get_ready()], key=lambda name: (-pace[name], place[name]))
        order.append(ready.pop(0))
        sorter.done(order[-1])
    return order


def _sorter(waits: Mapping[Pair, object]) -> TopologicalSorter[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for reader, upstream in sorted(waits):
        sorter.add(reader, upstream)
    return sorter


def _cycle(waits: Mapping[Pair, object]) -> list[Pair]:
    """Two DAGs that wait for each other come first, being the easiest to see."""
    if mutual := sorted(pair for pair in waits if pair[::-1] in waits):
        return [mutual[0], mutual[0][::-1]]
    try:
        _sorter(waits).prepare()
    except CycleError as error:
        return list(pairwise(reversed(error.args[1])))
    return []


def _refusal(cycle: list[Pair], weakest: Pair, waits: Mapping[Pair, Sequence[Dependency]]) -> str:
    causes = []
    for pair in sorted(cycle, key=lambda pair: pair != weakest):
        named = [f"{short(edge.child.node)} reads {short(edge.parent.node)}" for edge in waits[pair][:_MOST_NAMED]]
        if more := len(waits[pair][_MOST_NAMED:]):
            named.append(f"and {counted(more, 'more edge')}")
        causes.append(f"{pair[0]} waits for {pair[1]} ({', '.join(named)})")
    reader, upstream = weakest
    return (
        f"DAGs wait for each other: {'; '.join(causes)}. Move the first of these nodes into one DAG, "
        f'or give {reader} no_wait = ["{upstream}"], so that it reads what {upstream} last built.'
    )
