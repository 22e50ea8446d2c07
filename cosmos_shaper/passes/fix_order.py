"""--fix-order: what cannot run in its own layer's turn, and what depends on that, moves to a last group.

Always safe for the UI: edges leave a layer only for a later one or for `late`, so the groups stay acyclic.
"""

from dataclasses import replace

from cosmos_shaper.errors import raise_all
from cosmos_shaper.model.group_order import earlier_groups, last_groups
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.model.specs import LATE, LATE_TOOLTIP, Group
from cosmos_shaper.predict.barriers import with_barriers


def fix_order(shape: Shape, project: Project) -> Shape:
    raise_all(_problems(project))
    lineage = project.lineage
    too_early = lineage.with_descendants(dependency.child for dependency in lineage.against_the_order(shape))
    late = {shape.unit_of[node].id for node in too_early if node.layer}
    late |= {downstream for upstream, downstream in shape.unit_edges if upstream in late}  # a layer's AFTER_ALL test
    if late:
        shape = replace(shape, groups={**shape.groups, LATE: Group(last_groups(shape.group_order), LATE_TOOLTIP)})
        shape = shape.with_units(shape.units[unit]._replace(groups=(LATE,)) for unit in late)
    inside_groups = lineage.dependencies(shape, earlier_groups(shape.group_order))
    shape = shape.with_edges((dependency.edge_in(shape) for dependency in inside_groups), "lineage")
    return with_barriers(shape, across_empty_groups=True)  # or on Airflow 2 an emptied layer would cut the order


def _problems(project: Project) -> list[str]:
    problems = [
        f"execution_mode {layer.spec.rendering.execution_mode} builds a whole layer in one task, "
        "so --fix-order and --wiring lineage cannot change the order. Drop them, or use another mode."
        for layer in project.layers.values()
        if layer.spec.rendering.watches
    ]
    if LATE in project.layers:
        problems.append(f"layer {LATE!r} has the name of the group that --fix-order adds. Rename it.")
    return problems
