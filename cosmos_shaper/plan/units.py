"""A shape's units and edges as the JSON of a plan's lines, and back."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any, get_args

from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, UnitKind, in_dag
from cosmos_shaper.plan.header import Header

Fields = dict[str, Any]
Stated = tuple[str, str, Fields]  # a unit's layer, id and fields

_LISTS = ("nodes", "tests", "skipped_tests", "select", "exclude", "external_tasks")  # each in order
_DEFAULTS = Unit._field_defaults
_optional_fields, _USUAL = attrgetter(*_DEFAULTS), tuple(_DEFAULTS.values())


def sensors_name(dag: str) -> str:
    """The name under which a plan files a DAG's sensors, in no layer."""
    return in_dag(dag, "sensors")


def fields_of(shape: Shape) -> dict[str, Fields]:
    """By unit id. Barriers stand in the header, and every other edge with one of its units."""
    stated: dict[str, Fields] = {}
    for unit in shape.units.values():
        fields = stated[unit.id] = {"kind": unit.kind, "nodes": unit.nodes, "tasks": unit.tasks, "groups": unit.groups}
        if _optional_fields(unit) != _USUAL:
            fields |= {name: getattr(unit, name) for name in _DEFAULTS if getattr(unit, name) != _DEFAULTS[name]}
    for (upstream, downstream), kind in shape.edges.items():
        if kind == "barrier":
            continue
        # An AFTER_ALL test's or a sensor's own line would change with every new model, and so conflict in every merge.
        if downstream in stated and shape.units[downstream].kind not in ("after_all_test", "sensor"):
            stated[downstream].setdefault("upstream", {})[upstream] = kind
        else:
            stated[upstream].setdefault("downstream", {})[downstream] = kind
    return stated


def one_item_a_line(fields: Fields) -> Iterator[Fields]:
    """Take a unit's lists out of its fields. As lines of their own, two branches can each add to them."""
    for name in _LISTS:
        yield from ({name: [value]} for value in fields.pop(name, ()))
    for name in ("upstream", "downstream"):
        yield from ({name: {other: kind}} for other, kind in fields.pop(name, {}).items())


def with_items(stated: list[Stated], items: list[Stated]) -> list[Stated]:
    by_id = {unit_id: fields for _, unit_id, fields in stated}
    for _, unit_id, item in items:
        for name, value in item.items():
            if name in _LISTS:
                by_id[unit_id].setdefault(name, []).extend(value)
            else:
                by_id[unit_id].setdefault(name, {}).update(value)
    return stated


def unit_from(layer: str, unit_id: str, fields: Fields) -> Unit:
    nodes, tasks, path = tuple(fields.pop("nodes", ())), tuple(fields.pop("tasks")), tuple(fields.pop("groups"))
    if len(fields) == 1:  # as for most units
        return Unit(unit_id, fields["kind"], layer, nodes, tasks, path)
    others: Fields = {
        name: tuple(sorted(value)) if name in _LISTS else value
        for name, value in fields.items()
        if name not in ("upstream", "downstream")
    }
    return Unit(id=unit_id, layer=layer, nodes=tuple(sorted(nodes)), tasks=tasks, groups=path, **others)


def shape_from(header: Header, stated: Iterable[Stated]) -> Shape:
    """Whatever no writer would give raises one of Python's own errors."""
    groups = header.groups
    units = []
    edges: dict[Edge, EdgeKind] = dict.fromkeys(header.barriers, "barrier")
    for layer, unit_id, fields in stated:
        if "upstream" in fields:
            edges.update({(other, unit_id): kind for other, kind in fields.pop("upstream").items()})
        if "downstream" in fields:
            edges.update({(unit_id, other): kind for other, kind in fields.pop("downstream").items()})
        units.append(unit_from(layer, unit_id, fields))
    place = {name: number for number, name in enumerate([*(layer.name for layer in header.layers), ""])}
    units.sort(key=lambda unit: (place[unit.layer], not unit.nodes, unit.id))
    shape = Shape({unit.id: unit for unit in units}, edges, groups)
    is_sound = (
        {unit.kind for unit in units}.issubset(get_args(UnitKind))
        and set(edges.values()).issubset(get_args(EdgeKind))
        and shape.filled_groups <= groups.keys()
        and {end for edge in shape.unit_edges for end in edge} <= shape.units.keys()
    )
    if not is_sound:
        raise ValueError("a unit or an edge names what the plan lacks")
    return shape
