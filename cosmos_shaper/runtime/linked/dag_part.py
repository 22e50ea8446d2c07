"""A plan of linked DAGs as one of them sees it: a plan of one DAG."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING, cast
from weakref import WeakValueDictionary

from cosmos_shaper.model.naming import node_name
from cosmos_shaper.model.shape import in_dag, own_name
from cosmos_shaper.model.specs import DagSpec
from cosmos_shaper.plan.header import Header
from cosmos_shaper.plan.read import Entry, Plan
from cosmos_shaper.plan.units import sensors_name
from cosmos_shaper.predict.producers import with_waiting_producers

if TYPE_CHECKING:
    from cosmos_shaper.model.graph import DbtGraph
    from cosmos_shaper.model.shape import Shape, Unit
    from cosmos_shaper.plan.format_2 import Format2


class WholePlan:
    """What the DAGs of one file share, so that the plan is decoded once."""

    def __init__(self, plan: Format2) -> None:
        self.plan = plan
        self.time_zones: dict[str, str] = {}  # of the DAGs that are built so far, by their whole ids
        self._built: set[str] = set()

    @cached_property
    def shape(self) -> Shape:
        return self.plan.shape()

    @cached_property
    def entries(self) -> dict[tuple[str, str], list[Entry]]:
        """By DAG and layer: its nodes, and the tests on them, which Cosmos must see to make their tasks."""
        dags_of: dict[str, dict[str, str]] = {layer: {} for layer in self.plan.entries}
        for (layer, node), unit in self.shape.unit_of.items():
            dags_of[layer][node] = unit.dag
        found: dict[tuple[str, str], list[Entry]] = {}
        for layer, entries in self.plan.entries.items():
            dag_of = dags_of[layer]
            for entry, key in zip(entries, _decoded([entry.id_json for entry in entries]), strict=True):
                nodes = [key, *_parents(entry)] if key.startswith("test.") else [key]
                for dag in {dag_of[node] for node in nodes if node in dag_of}:
                    found.setdefault((dag, layer), []).append(entry)
        return found

    def note_built(self, dag: str) -> None:
        self._built.add(dag)
        if len(self._built) == len(self.plan.header.dags):
            self._built.clear()
            self.plan.release()
            for name in ("shape", "entries"):
                vars(self).pop(name, None)


_IN_USE: WeakValueDictionary[tuple[object, ...], WholePlan] = WeakValueDictionary()


def whole_plan(plan: Plan) -> WholePlan:
    return _IN_USE.setdefault((plan.path, *plan.file.identity), WholePlan(cast("Format2", plan)))


class DagPart(Plan):
    def __init__(self, whole: WholePlan, dag: DagSpec, dag_id_prefix: str) -> None:
        super().__init__(whole.plan.file, _header_of(dag.id, whole.plan.header))
        self.whole, self.dag, self.dag_id_prefix = whole, dag, dag_id_prefix

    def units_named(self, layer: str, name: str) -> list[Unit]:
        return [unit for unit in self.whole.plan.units_named(layer, name) if unit.dag == self.dag.id]

    def sensors(self) -> list[Unit]:
        return self.units_named("", sensors_name(self.dag.id))

    def around(self, layer: str, name: str) -> list[Entry]:
        own = {node for unit in self.units_named(layer, name) for node in unit.nodes}
        return [
            entry
            for entry in (self.whole.plan.around(layer, name) if own else ())
            if entry.id in own or entry.id.startswith("test.") or node_name(entry.id) != name
        ]

    def shape(self) -> Shape:
        return with_waiting_producers(self.whole.shape.part(self.dag.id))  # an older plan lacks those edges

    def is_made_from(self, graph: DbtGraph, layer: str = "") -> bool | None:
        return self.whole.plan.is_made_from(graph, layer)

    def release(self) -> None:
        super().release()
        self.whole.note_built(self.dag.id)

    def _read_entries(self) -> dict[str, list[Entry]]:
        return {layer.name: self.whole.entries.get((self.dag.id, layer.name), []) for layer in self.header.layers}


def _header_of(dag: str, whole: Header) -> Header:
    layers = {layer.name: layer for layer in whole.layers}
    groups = {own_name(name): group for name, group in whole.groups.items() if name.startswith(in_dag(dag, ""))}
    return whole._replace(
        layers=tuple(layer for name, layer in layers.items() if name in whole.dag_layers[dag]),
        added_groups={name: group for name, group in groups.items() if name not in layers},
        dags=(),
    )


def _decoded(ids: list[bytes]) -> list[str]:
    keys: list[str] = json.loads(b"[%s]" % b",".join(ids))  # in one call of the decoder
    return keys


def _parents(entry: Entry) -> list[str]:
    parents: list[str] = json.loads(entry.record_json)["depends_on"]["nodes"]
    return parents
