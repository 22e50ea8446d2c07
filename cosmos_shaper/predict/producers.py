"""Under WATCHER a node's task only watches. The layer's producer runs the SQL, so that is what must wait."""

from cosmos_shaper.model.shape import Shape


def with_waiting_producers(shape: Shape) -> Shape:
    """Each producer also waits for all that an edge of dbt's graph brings into its layer, such as a sensor.

    So do the layer's first nodes, which would watch for ever a producer that never starts.
    """
    awaited: dict[str, list[str]] = {unit.layer: [] for unit in shape.units.values() if unit.kind == "producer"}
    if not awaited:
        return shape
    followers = set()
    for upstream, downstream in shape.unit_edges:
        layer = shape.units[downstream].layer
        if shape.units[upstream].layer == layer:
            followers.add(downstream)
        elif layer in awaited and shape.units[downstream].nodes and upstream not in awaited[layer]:
            awaited[layer].append(upstream)
    first = (unit for unit in shape.units.values() if unit.kind in ("node", "producer") and unit.id not in followers)
    return shape.with_edges(((other, unit.id) for unit in first for other in awaited.get(unit.layer, ())), "lineage")
