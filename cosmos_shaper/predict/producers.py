"""Under WATCHER a node's task only watches. The layer's producer runs the SQL, so that is what must wait."""

from cosmos_shaper.model.shape import Shape


def with_waiting_producers(shape: Shape) -> Shape:
    """Each producer also waits for all that an edge of dbt's graph brings into its layer, such as a sensor."""
    producers = {unit.layer: unit.id for unit in shape.units.values() if unit.kind == "producer"}
    if not producers:
        return shape
    edges = []
    for (upstream, downstream), kind in shape.edges.items():
        if kind == "lineage":
            read, reader = shape.units[upstream], shape.units[downstream]
            if reader.nodes and reader.layer in producers and read.layer != reader.layer:
                edges.append((upstream, producers[reader.layer]))
    return shape.with_edges(edges, "lineage")
