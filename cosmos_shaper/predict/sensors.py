"""The sensors that carry a shape's edges from one DAG to another."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from cosmos_shaper.model.naming import SENSOR_PREFIX, unused_id
from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, in_dag, own_name, unit_id
from cosmos_shaper.predict.precedence import steps_of
from cosmos_shaper.predict.producers import with_waiting_producers

MOST_SENSORS = 3  # for each pair of DAGs; each poke takes a worker
_MOST_COMPARED = 10  # at a time, so that the work grows only with the number of units


class _Share(NamedTuple):
    places: list[int]
    waiting: int  # a set of bits


def with_sensors(shape: Shape) -> Shape:
    """A reader waits for each sensor that has a unit which it needs."""
    units = dict(shape.units)
    edges: dict[Edge, EdgeKind] = dict(shape.edges)
    readers: dict[tuple[str, str], dict[str, set[str]]] = {}  # by pair of DAGs, and by the unit that they need
    for upstream, downstream in shape.unit_edges:
        if units[upstream].dag != units[downstream].dag:
            pair = units[downstream].dag, units[upstream].dag
            readers.setdefault(pair, {}).setdefault(upstream, set()).add(downstream)
            del edges[upstream, downstream]
    followers, units_of = _followers(shape)
    group_place = {name: number for number, name in enumerate(shape.groups)}
    taken: dict[str, set[str]] = {}
    for (dag, external_dag), readers_of in sorted(readers.items()):
        names = taken.setdefault(dag, set(map(own_name, shape.groups)))
        read = sorted((units[key] for key in readers_of), key=lambda unit: (group_place[unit.group], unit.id))
        shares = _shared_out([followers[unit.id] & units_of[dag] for unit in read])
        for places in shares:
            needed = [read[place] for place in places]
            words = [external_dag, own_name(needed[0].group)] if len(shares) > 1 else [external_dag]
            task = unused_id(SENSOR_PREFIX + "_".join(words), names)
            tasks = tuple(sorted(task for unit in needed for task in unit.tasks))
            sensor = Unit(unit_id("", in_dag(dag, task)), "sensor", "", (), (task,), (), dag)
            units[sensor.id] = sensor._replace(external_dag=external_dag, external_tasks=tasks)
            for unit in needed:
                edges[unit.id, sensor.id] = "across_dags"
                edges.update({(sensor.id, reader): "lineage" for reader in sorted(readers_of[unit.id])})
    return with_waiting_producers(replace(shape, units=units, edges=edges) if readers else shape)


def _followers(shape: Shape) -> tuple[dict[str, int], dict[str, int]]:
    """As sets of bits: by unit, all that wait for it by any route; and by DAG, its units."""
    units, steps = steps_of(shape)
    after = [0] * len(steps.children)
    for step in reversed(steps.order):
        for child in steps.children[step]:
            after[step] |= after[child] | 1 << child
    of_dag: dict[str, int] = {}
    for step, unit in enumerate(units):
        of_dag[unit.dag] = of_dag.get(unit.dag, 0) | 1 << step
    return {unit.id: after[step] for step, unit in enumerate(units)}, of_dag


def _shared_out(waiting_for: Sequence[int]) -> list[list[int]]:
    """The places of the needed units, for each sensor.

    Units for which the same ones wait anyway share a sensor at no cost. Where that leaves too many, those are joined
    that make the fewest needless waits.
    """
    alike: dict[int, list[int]] = {}
    for place, waiting in enumerate(waiting_for):
        alike.setdefault(waiting, []).append(place)
    shares: list[_Share] = []
    for waiting, places in alike.items():
        shares = _joined([*shares, _Share(places, waiting)], _MOST_COMPARED)
    return sorted(sorted(share.places) for share in _joined(shares, MOST_SENSORS))


def _joined(shares: list[_Share], most: int) -> list[_Share]:
    while len(shares) > most:
        first, second = min(combinations(shares, 2), key=lambda pair: _needless_waits(*pair))
        shares = [share for share in shares if share is not first and share is not second]
        shares.append(_Share(first.places + second.places, first.waiting | second.waiting))
    return shares


def _needless_waits(first: _Share, second: _Share) -> int:
    both = first.waiting | second.waiting
    return sum(len(share.places) * (both ^ share.waiting).bit_count() for share in (first, second))
