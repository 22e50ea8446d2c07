"""Linked DAGs: what each costs, and who waits for whom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from cosmos_shaper.analysis.result import DagSummary, Result
from cosmos_shaper.phrases import duration
from cosmos_shaper.report.build.table import Table


class Link(NamedTuple):
    upstream: str
    downstream: str
    sensors: int  # none where the config has `no_wait`


def upstream_first(dags: Sequence[DagSummary]) -> list[DagSummary]:
    by_id = {dag.id: dag for dag in dags}
    return [by_id[name] for name in TopologicalSorter({dag.id: dag.waits_for for dag in dags}).static_order()]


def links_of(result: Result) -> Iterator[Link]:
    units = result.dags["After"].shape.units.values()
    sensors = Counter((unit.external_dag, unit.dag) for unit in units if unit.kind == "sensor")
    for dag in upstream_first(result.linked_dags):
        for upstream in (*dag.waits_for, *dag.reads_without_waiting):
            yield Link(upstream, dag.id, sensors[upstream, dag.id])


def dags_table(dags: Sequence[DagSummary]) -> Table:
    headings = ["DAG", "Schedule", "Nodes", "Tasks", "Edges", "Load*", "Run CPU*"]
    notes = ["* Estimate. Load is that of a file with only this DAG."]
    if any(dag.run_cost.wall_seconds is not None for dag in dags):
        headings.append("Wall time*")
        notes.append("Wall time leaves out the wait for other DAGs.")
    rows = []
    for dag in upstream_first(dags):
        seconds = (dag.estimated_parse_seconds, dag.run_cost.cpu_hours * 3600, dag.run_cost.wall_seconds)
        times = [duration(amount) for amount in seconds if amount is not None]
        rows.append([dag.id, dag.schedule or "none", len(dag.nodes), dag.tasks, dag.edges, *times])
    return Table("Linked DAGs", headings, rows, notes)
