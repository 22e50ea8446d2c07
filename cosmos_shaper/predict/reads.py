"""Which node reads the table of which, for the order among linked DAGs."""

from cosmos_shaper.model.lineage import Dependency
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import LayerNode, Shape
from cosmos_shaper.predict.operator_kwargs import is_no_op


def reads(shape: Shape, project: Project) -> list[Dependency]:
    """A task that builds nothing is not worth a wait, but for its tests. Its readers need what it reads."""
    graph, lineage = project.graph, project.lineage
    idle = frozenset(node for node, copies in lineage.copies.items() if _builds_nothing(copies[0], project))
    untested = frozenset(node for node in idle if not graph.tests_on([node]))
    found: dict[tuple[LayerNode, LayerNode], Dependency] = {}
    for hidden in dict.fromkeys([untested, idle]):
        for dependency in lineage.without(hidden).dependencies(shape, earlier={}):
            found.setdefault((dependency.parent, dependency.child), dependency)
    return sorted(found.values(), key=lambda dependency: (dependency.child, dependency.parent))


def reads_across_dags(shape: Shape, project: Project) -> dict[tuple[str, str], list[Dependency]]:
    """By the reading DAG and the one that it reads. Tests are left out."""
    found: dict[tuple[str, str], list[Dependency]] = {}
    for dependency in reads(shape, project):
        reader, upstream = shape.unit_of[dependency.child].dag, shape.unit_of[dependency.parent].dag
        if reader != upstream and dependency.child.node not in project.graph.tests:
            found.setdefault((reader, upstream), []).append(dependency)
    return found


def _builds_nothing(copy: LayerNode, project: Project) -> bool:
    node, rendering = project.graph.nodes[copy.node], project.layers[copy.layer].spec.rendering
    return node.config.get("materialized") == "ephemeral" or is_no_op(node, rendering, project.settings.deployment)
