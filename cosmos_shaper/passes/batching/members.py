"""Which nodes share a batch."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import orjson

from cosmos_shaper.model.graph import BUILDABLE, Node
from cosmos_shaper.model.naming import node_name, unused_id
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape, Unit, in_dag, unit_id
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.passes.batching.names import batch_name, shared_folders
from cosmos_shaper.passes.cutting.runs import Key, cut_into_runs, in_waves
from cosmos_shaper.predict.operator_kwargs import with_kwargs_of
from cosmos_shaper.predict.precedence import parents_first
from cosmos_shaper.selectors.select import Selector
from cosmos_shaper.selectors.syntax import parse_selection

# Whether it waits for another DAG, its layer's place, and its `meta.cosmos`. Only units of one sort share a batch.
_Sort = tuple[bool, int, str]
_ALONE: _Sort = (False, -1, "")


def batch_size_of(layer: LayerSpec, project: Project) -> int:
    size: int = layer.batch_size or project.settings.passes["batch_size"]
    return size


def regrouped(shape: Shape, project: Project) -> tuple[list[Unit], dict[str, Unit]]:
    """The new units, each after those that it waits for; and by each old unit's id, the new one that does its work."""
    graph = project.graph
    keys = {unit.id: _key(graph.nodes[unit.nodes[0]]) for unit in shape.units.values() if unit.nodes}
    sorts = _sorts(shape, project)
    roots = {
        name: shared_folders(
            [keys[key] for key, unit in shape.units.items() if unit.layer == name and sorts[key] != _ALONE]
        )
        for name in project.layers
    }
    taken: dict[tuple[str, str], set[str]] = {(unit.dag, unit.layer): set() for unit in shape.units.values()}
    for key, unit in shape.units.items():
        if sorts[key] == _ALONE:
            taken[unit.dag, unit.layer].add(unit.tasks[0].split(".")[1])
    units: list[Unit] = []
    successor: dict[str, Unit] = {}
    for members, is_batch in _in_order(shape, project, keys, sorts):
        unit = members[0]
        if is_batch:
            words = batch_name([keys[member.id] for member in members], roots[unit.layer], unit.has_left_its_layer)
            unit = _batch(members, unused_id(words, taken[unit.dag, unit.layer]), project)
        units.append(unit)
        successor |= dict.fromkeys((member.id for member in members), unit)
    return units, successor


def _in_order(
    shape: Shape, project: Project, keys: Mapping[str, Key], sorts: Mapping[str, _Sort]
) -> Iterator[tuple[list[Unit], bool]]:
    parents: dict[str, list[str]] = {}
    for upstream, downstream in shape.unit_edges:
        parents.setdefault(downstream, []).append(upstream)
    by_group: dict[str, list[Unit]] = {name: [] for name in shape.groups}
    for unit in parents_first(shape):
        by_group[unit.group].append(unit)
    rank_of = {sort: rank for rank, sort in enumerate(sorted(set(sorts.values())))}
    ranks = {key: rank_of[sort] for key, sort in sorts.items()}
    for units in by_group.values():
        for _, held in in_waves([unit.id for unit in units], parents, ranks):
            if sorts[held[0]] == _ALONE:
                yield from (([shape.units[key]], False) for key in _by_depth(held, parents))
                continue
            limit = batch_size_of(project.layers[shape.units[held[0]].layer].spec, project)
            yield from (([shape.units[key] for key in run], True) for run in cut_into_runs(held, parents, keys, limit))


def _by_depth(units: Sequence[str], parents: Mapping[str, list[str]]) -> list[str]:
    """Still parents first, and in no way up to the order in which dbt listed them."""
    depth: dict[str, int] = {}
    for unit in units:
        depth[unit] = 1 + max((depth.get(parent, 0) for parent in parents.get(unit, ())), default=0)
    return sorted(units, key=lambda unit: (depth[unit], unit))


def _sorts(shape: Shape, project: Project) -> dict[str, _Sort]:
    alone = Selector(project.graph).select(parse_selection(project.settings.alone)) if project.settings.alone else ()
    place = {name: number for number, name in enumerate(project.layers)}
    sorts = dict.fromkeys(shape.units, _ALONE)
    waiting = _waiting_for_other_dags(shape) if project.dags else set()
    for unit in shape.units.values():
        if unit.nodes and _can_join(project.graph.nodes[unit.nodes[0]], unit.layer, project, alone):
            settings = _as_json(_meta(project.graph.nodes[unit.nodes[0]]).get("cosmos"))
            sorts[unit.id] = (unit.id in waiting, place[unit.layer], settings)
    return sorts


def _waiting_for_other_dags(shape: Shape) -> set[str]:
    """Such units get batches of their own, so that the rest need not wait."""
    children: dict[str, list[str]] = {}
    waiting: set[str] = set()
    for upstream, downstream in shape.unit_edges:
        children.setdefault(upstream, []).append(downstream)
        if shape.units[upstream].dag != shape.units[downstream].dag:
            waiting.add(downstream)
    for unit in parents_first(shape):
        if unit.id in waiting:
            waiting.update(children.get(unit.id, ()))
    return waiting


def _can_join(node: Node, layer: str, project: Project, alone: Collection[str]) -> bool:
    spec, graph = project.layers[layer].spec, project.graph
    if node.kind not in BUILDABLE or not node.path or node.id in alone or batch_size_of(spec, project) == 1:
        return False
    if node.kind == "seed" and spec.rendering.seed_rendering_behavior != "always":  # `dbt build` would always load it
        return False
    if spec.rendering.test_behavior != "after_each":
        return True
    of_tests = (_meta(graph.nodes[test]).get("cosmos") for test in graph.tests_on([node.id]))
    return all(not settings or settings == _meta(node).get("cosmos") for settings in of_tests)


def _batch(members: list[Unit], name: str, project: Project) -> Unit:
    nodes = [project.graph.nodes[member.nodes[0]] for member in members]
    first, owners = members[0], {str(_meta(node).get("owner") or "") for node in nodes}
    meta = {"cosmos": _meta(nodes[0]).get("cosmos"), "owner": owners.pop() if len(owners) == 1 else None}
    batch = Unit(
        unit_id(first.layer, in_dag(first.dag, f"batch/{name}")),
        "batch",
        first.layer,
        tuple(sorted(node.id for node in nodes)),
        (f"{first.layer}.{name}",),
        first.groups,
        first.dag,
        meta=_as_json({key: value for key, value in meta.items() if value}),
    )
    return with_kwargs_of(batch, nodes[0], project.settings.deployment)


def _key(node: Node) -> Key:
    return (node.package, *filter(None, node.path.split("/")[:-1]), "", *node_name(node.id), "", node.id)


def _meta(node: Node) -> Mapping[str, object]:
    meta = node.config.get("meta")
    return meta if isinstance(meta, dict) else {}


def _as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode() if value else ""
