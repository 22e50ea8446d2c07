"""The sensors that carry a shape's edges from one DAG to another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, in_dag, own_name, unit_id
from cosmos_shaper.predict.naming import SENSOR_PREFIX, unused_id

MOST_SENSORS = 3  # for each pair of DAGs; each poke takes a worker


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
    taken: dict[str, set[str]] = {}
    for (dag, external_dag), readers_of in sorted(readers.items()):
        names = taken.setdefault(dag, set(map(own_name, shape.groups)))
        shares = list(_shared_out(readers_of, shape))
        for needed in shares:
            words = [external_dag, own_name(needed[0].group)] if len(shares) > 1 else [external_dag]
            task = unused_id(SENSOR_PREFIX + "_".join(words), names)
            tasks = tuple(sorted(task for unit in needed for task in unit.tasks))
            sensor = Unit(unit_id("", in_dag(dag, task)), "sensor", "", (), (task,), (), dag)
            units[sensor.id] = sensor._replace(external_dag=external_dag, external_tasks=tasks)
            for unit in needed:
                edges[unit.id, sensor.id] = "across_dags"
                edges.update({(sensor.id, reader): "lineage" for reader in sorted(readers_of[unit.id])})
    return replace(shape, units=units, edges=edges) if readers else shape


def _shared_out(readers_of: Mapping[str, set[str]], shape: Shape) -> Iterator[list[Unit]]:
    """By who reads them, so that nobody waits for more than it needs. Where that takes too many, by their groups."""
    place = {name: number for number, name in enumerate(shape.groups)}
    needed = sorted((shape.units[key] for key in readers_of), key=lambda unit: (place[unit.group], unit.id))
    by_readers: dict[frozenset[str], list[Unit]] = {}
    for unit in needed:
        by_readers.setdefault(frozenset(readers_of[unit.id]), []).append(unit)
    if len(by_readers) <= MOST_SENSORS:
        yield from by_readers.values()
        return
    groups = list(dict.fromkeys(unit.group for unit in needed))
    share_of = {name: number * MOST_SENSORS // len(groups) for number, name in enumerate(groups)}
    for share in dict.fromkeys(share_of.values()):
        yield [unit for unit in needed if share_of[unit.group] == share]
