"""Running the planner on nodes that a test has drawn."""

from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import LayerSpec, Rendering
from cosmos_shaper.passes.registry import switched_on
from cosmos_shaper.read.nodes import to_node
from tests.support.projects import LAYERS


def analysis_of(nodes, rendering=Rendering(), after=None, **passes):  # noqa: B008
    """In the layers bronze, silver and gold. `passes` are spelled as in the config."""
    graph = DbtGraph((to_node(each["unique_id"], each) for each in nodes), source="test", is_manifest=True)
    layers = tuple(
        LayerSpec(name, (f"path:models/{name}",), after=(after or {}).get(name), rendering=rendering) for name in LAYERS
    )
    return analyze(graph, Settings(layers, passes=switched_on(passes)))


def groups_of(analysis):
    """By node name, the path of groups in the shaped DAG."""
    return {node.split(".", 2)[2]: unit.groups for (_, node), unit in analysis.shaped.shape.unit_of.items()}
