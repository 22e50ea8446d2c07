"""Whether the project that dbt has just built from is still the one that the batch was planned for."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from cosmos_shaper.model.graph import BUILDABLE, DbtGraph
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.predict.precedence import unordered

_MOST_NAMED = 10


class Drift(NamedTuple):
    faults: list[str]  # a node was built twice, or too early
    remarks: list[str]


class PlannedBatch:
    def __init__(self, batch: Mapping[str, Any]) -> None:
        """The plan is read before dbt starts, as a deployment may replace it during the run."""
        plan = open_plan(batch["plan"])
        self._id, self._nodes, self._tests = batch["id"], set(batch["nodes"]), set(batch["tests"])
        self._shape = plan.shape()
        own_dag = self._shape.units[self._id].dag if self._id in self._shape.units else None
        self._no_wait = {other for dag in plan.header.dags if dag.id == own_dag for other in dag.no_wait}
        self._records = {entry.id_json: entry.record_json for entries in plan.entries.values() for entry in entries}

    def drift(self, project: DbtGraph, reported: Collection[str]) -> Drift:
        """`reported` are the nodes that dbt has given a result, in any try."""
        units_of: dict[str, list[str]] = {}
        for unit in self._shape.units.values():
            for node in (*unit.nodes, *unit.tests):
                units_of.setdefault(node, []).append(unit.id)
        built = sorted(key for key in reported if key in project.nodes and project.nodes[key].kind in BUILDABLE)
        added = [key for key in built if key not in self._nodes]
        new_parents = [pair for pair in self._new_parents(built, project) if pair[1] not in reported]
        late = unordered(
            self._shape, {(unit, self._id) for _, parent in new_parents for unit in units_of.get(parent, ())}
        )
        faults = [
            f"{key} was built here, but belongs to {self._task(units_of[key][0])}" for key in added if key in units_of
        ]
        remarks = _listed("dbt built what the plan lacks", [key for key in added if key not in units_of])
        for key, parent in new_parents:
            if parent not in units_of:
                remarks.append(f"{key} now reads {parent}, which the plan gives no task")
            elif all((unit, self._id) in late and not self._is_read_as_it_is(unit) for unit in units_of[parent]):
                faults.append(f"{key} now reads {parent}, but did not wait for {self._task(units_of[parent][0])}")
        return Drift(faults, remarks + _listed("dbt did not run", self.not_reported(reported, project)))

    def not_reported(self, reported: Collection[str], project: DbtGraph) -> list[str]:
        return [key for key in (self._nodes | self._tests).difference(reported) if not _is_inlined(key, project)]

    def _new_parents(self, built: Collection[str], project: DbtGraph) -> Iterator[tuple[str, str]]:
        """Each after the node that reads it, which may be through ephemeral models."""
        for key in built:
            stack = [(key, False)]
            seen = set(stack)
            while stack:
                child, is_newly_read = stack.pop()
                planned = self._planned_parents(child, project)
                for parent in project.nodes[child].parents:
                    step = parent, is_newly_read or parent not in planned
                    if step in seen or parent not in project.nodes:
                        continue
                    seen.add(step)
                    if _is_inlined(parent, project):
                        stack.append(step)
                    elif step[1] and project.nodes[parent].kind in BUILDABLE:
                        yield key, parent

    def _planned_parents(self, key: str, project: DbtGraph) -> Collection[str]:
        record = self._records.get(json.dumps(key, ensure_ascii=False).encode())
        if record is None:  # a new model, or an ephemeral one outside the layers, of which the plan keeps nothing
            return project.nodes[key].parents if _is_inlined(key, project) else ()
        parents: list[str] = json.loads(record)["depends_on"]["nodes"]
        return parents

    def _is_read_as_it_is(self, unit: str) -> bool:
        return self._shape.units[unit].dag in self._no_wait

    def _task(self, key: str) -> str:
        unit = self._shape.units[key]
        return f"{unit.tasks[0]} of the DAG {unit.dag}" if unit.dag else unit.tasks[0]


def _is_inlined(key: str, project: DbtGraph) -> bool:
    return key in project.nodes and project.nodes[key].config.get("materialized") == "ephemeral"


def _listed(words: str, nodes: Collection[str]) -> list[str]:
    more = f" and {len(nodes) - _MOST_NAMED} more" if len(nodes) > _MOST_NAMED else ""
    return [f"{words}: {', '.join(sorted(nodes)[:_MOST_NAMED])}{more}"] if nodes else []
