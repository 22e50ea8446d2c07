"""Selectors with which the plan has the nodes that Cosmos picked. Cosmos reads some in another way than dbt does."""

from collections.abc import Container

from cosmos_shaper.dagfile.loaded import GroupCall
from cosmos_shaper.errors import UsageError
from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.layers.complete import with_nodes
from cosmos_shaper.model.finding import short
from cosmos_shaper.model.graph import BUILDABLE, DbtGraph
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.phrases import listed
from cosmos_shaper.selectors.select import Selector


def with_the_same_nodes(spec: LayerSpec, call: GroupCall, graph: DbtGraph) -> tuple[LayerSpec, str | None]:
    """The layer, and a note if its selection had to change."""
    kinds = BUILDABLE if spec.rendering.source_rendering_behavior == "none" else BUILDABLE | {"source"}
    known = [graph.nodes[key] for key in sorted(call.nodes) if key in graph.nodes]
    wanted = {node.id for node in known if node.kind in kinds and node.path}
    picked: set[str] | None
    try:
        picked = _picked_by(spec, graph, kinds)
    except UsageError as error:
        picked, why = None, f"The selection of {spec.name} cannot be used in a plan: {error}"
    else:
        if picked == wanted:
            return spec, None
        differences = [
            f"only {reader} picks {listed(map(short, sorted(nodes)), 3)}"
            for reader, nodes in (("Cosmos", wanted - picked), ("dbt", picked - wanted))
            if nodes
        ]
        why = f"Cosmos and dbt read the selection of {spec.name} in different ways: {', and '.join(differences)}."
    if picked and picked - wanted and spec.select and graph.root:
        # dbt's `path:` also finds a package's files. An exclude would do, but Cosmos adds that to the test commands.
        own = spec._replace(
            select=tuple(f"{term},package:{graph.root}" for terms in spec.select for term in terms.split())
        )
        if (own_nodes := _picked_by(own, graph, kinds)) and own_nodes <= wanted:
            spec, picked = own, own_nodes
    if picked is not None and picked <= wanted and spec.select and (picked == wanted or not spec.exclude):
        known = [node for node in known if node.id in wanted - picked]
    else:
        spec = spec._replace(select=(), selector=None)
        known = [node for node in known if node.kind != "test"]
    spec = with_nodes(spec, known, graph, Selector(graph), graph.root)
    if not wanted:
        spec = spec._replace(select=("tag:selects_nothing",))
    return spec, f"{why} The config selects what the DAG runs today."


def _picked_by(spec: LayerSpec, graph: DbtGraph, kinds: Container[str]) -> set[str]:
    layers, _ = assign_layers(graph, Settings(layers=(spec._replace(after=()),)))
    return {node.id for node in layers[spec.name].nodes.values() if node.kind in kinds and node.path}
