"""Adding to detected layers the models, seeds and snapshots that they read."""

from collections.abc import Iterator, Sequence

from cosmos_shaper.layers.detect import as_pattern
from cosmos_shaper.model.graph import BUILDABLE, DbtGraph, Node
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.selectors.names import possible_fqns
from cosmos_shaper.selectors.picked import intersection
from cosmos_shaper.selectors.select import Selector


def read_from_outside(graph: DbtGraph, layers: Sequence[set[str]], excluded: set[str]) -> list[list[Node]]:
    """For each layer, the nodes in no layer that it is the first to read. There they run before all their readers."""
    seen = excluded.union(*layers)
    outside: list[list[Node]] = []
    for layer in layers:
        found = []
        stack = [node for key in layer if (node := graph.nodes[key]).kind in BUILDABLE]
        while stack:
            for parent in stack.pop().parents:
                if parent not in seen and parent in graph.nodes:
                    seen.add(parent)
                    stack.append(graph.nodes[parent])
                    found.append(parent)
        nodes = (graph.nodes[key] for key in sorted(found))
        outside.append([node for node in nodes if node.kind in BUILDABLE and node.path])  # else another project's
    return outside


def with_nodes(
    spec: LayerSpec, nodes: Sequence[Node], graph: DbtGraph, selector: Selector, root: str | None
) -> LayerSpec:
    """With the widest selectors that add these nodes and no other. A node that none can single out stays outside."""
    wanted = {node.id for node in nodes}
    allowed = wanted | graph.tests_on(wanted)
    tried: set[str] = set()
    added = []
    for node in nodes:
        for term in _terms_for(node, root):
            if node.id not in wanted:
                break
            if term in tried:
                continue
            tried.add(term)
            picked = intersection([selector.matcher.match(*part.split(":", 1)) for part in term.split(",")])
            if node.id in picked.sure and picked.sure <= allowed and not picked.doubts:
                added.append(term)
                wanted -= picked.sure
    return spec._replace(select=(*spec.select, *sorted(added)))


def _terms_for(node: Node, root: str | None) -> Iterator[str]:
    """From the widest to the narrowest. dbt finds a path only in the root project."""
    places = [as_pattern(place) for place in node.path.split("/")]
    if node.package == root and places[0]:
        yield from (f"path:{'/'.join(places[:depth])}" for depth in range(1, len(places) + 1))
    parts = [as_pattern(part) for part in possible_fqns(node)[0].parts]
    yield from (f"fqn:{'.'.join(parts[:depth])}" for depth in range(1, len(parts) + 1))
    yield f"fqn:{parts[-1]},package:{as_pattern(node.package)},file:{places[-1]},resource_type:{node.kind}"
