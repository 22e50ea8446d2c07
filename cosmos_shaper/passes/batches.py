"""--batch-size: up to N models, seeds and snapshots run, with their tests, in one `dbt build`.

A batch waits for all that any of its nodes waited for, and dbt keeps the order inside it. Batches are cut from an order
of their group that keeps parents first, so they are acyclic, also with the units that stay alone.
"""

from dataclasses import replace

from cosmos_shaper.errors import raise_all
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit
from cosmos_shaper.passes.batching.members import batch_size_of, regrouped
from cosmos_shaper.passes.batching.selection import with_selections
from cosmos_shaper.passes.batching.tests import with_tests_placed
from cosmos_shaper.predict.after_all import with_edges_to_after_all


def make_batches(shape: Shape, project: Project) -> Shape:
    raise_all(_problems(project))
    units, successor = regrouped(shape, project)
    if all(unit.kind != "batch" for unit in units):
        return shape
    batched = replace(shape, units={unit.id: unit for unit in units}, edges=_edges(shape, successor))
    batched = with_tests_placed(batched, shape, successor, project)
    return with_selections(with_edges_to_after_all(batched), project)


def _problems(project: Project) -> list[str]:
    return [
        f"execution_mode {layer.spec.rendering.execution_mode} already builds a whole layer in one task, so it cannot "
        "have batches. Use another mode, or give that layer a batch_size of 1."
        for layer in project.layers.values()
        if layer.spec.rendering.watches and batch_size_of(layer.spec, project) > 1
    ]


def _edges(shape: Shape, successor: dict[str, Unit]) -> dict[Edge, EdgeKind]:
    edges: dict[Edge, EdgeKind] = {}
    for (upstream, downstream), kind in shape.edges.items():
        if kind == "barrier":
            edges[upstream, downstream] = kind
            continue
        first, second = successor[upstream], successor[downstream]
        if first.id != second.id and (second.kind != "after_all_test" or first.dag != second.dag):
            edges[first.id, second.id] = "lineage" if "batch" in (first.kind, second.kind) else kind
    return edges
