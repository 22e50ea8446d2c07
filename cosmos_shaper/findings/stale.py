"""Whether a plan is the one that `shape` would write now."""

from collections.abc import Iterator

from cosmos_shaper.findings.node_files import file_of
from cosmos_shaper.model.finding import COMMAND_FOLLOWS, Finding, short
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.phrases import counted
from cosmos_shaper.plan.header import Header
from cosmos_shaper.plan.read import Plan
from cosmos_shaper.plan.write import header_for, records_by_layer

_MOST_NAMED = 8
_KINDS = {"manifest": "a manifest", "ls": "one ls file", "files": "one ls file a layer"}


def stale_plan(plan: Plan, shape: Shape, project: Project, command: str) -> Iterator[Finding]:
    for problem, nodes in _problems(plan, shape, project):
        node = project.graph.nodes.get(nodes[0]) if nodes else None
        file = file_of(node, project.graph) if node else None
        yield Finding("stale-plan", "error", problem, COMMAND_FOLLOWS + command, nodes, file=file)


def _problems(plan: Plan, shape: Shape, project: Project) -> Iterator[tuple[str, tuple[str, ...]]]:
    old, new = plan.header, header_for(shape, project)
    if old.input_kind != new.input_kind:
        yield f"The plan was made from {_KINDS[old.input_kind]}, but this is {_KINDS[new.input_kind]}.", ()
        return
    changes = {verb: tuple(sorted(nodes)) for verb, nodes in _changed_nodes(plan, project).items() if nodes}
    for verb, nodes in changes.items():
        named = ", ".join(map(short, nodes[:_MOST_NAMED])) + (", ..." if len(nodes) > _MOST_NAMED else ".")
        yield f"{counted(len(nodes), 'node')} {verb} since the plan was made: {named}", nodes
    if settings := _changed_settings(old, new):
        yield f"The plan was made with other {' and '.join(settings)}: the config, a flag or the inputs differ.", ()
    elif changes:
        return
    elif _has_other_input(plan, project.graph):
        yield "Nodes in no layer, or selectors, changed since the plan was made.", ()
    elif plan.shape() != shape:
        yield "The plan's groups, buffers or edges are not those that its nodes give now.", ()


def _changed_nodes(plan: Plan, project: Project) -> dict[str, set[str]]:
    old = {(layer, entry.id): entry for layer, entries in plan.entries.items() for entry in entries}
    new = {(layer, key): record for layer, nodes in records_by_layer(project).items() for key, record in nodes.items()}
    old_nodes, new_nodes = {key for _, key in old}, {key for _, key in new}
    differing = old.keys() ^ new.keys()
    differing.update(place for place in old.keys() & new.keys() if not plan.has_record(old[place], new[place]))
    changed = {key for _, key in differing} & old_nodes & new_nodes
    return {"added": new_nodes - old_nodes, "removed": old_nodes - new_nodes, "changed": changed}


def _has_other_input(plan: Plan, graph: DbtGraph) -> bool:
    """A layer's file holds no node outside the layer."""
    return not graph.files and plan.is_made_from(graph) is False


def _changed_settings(old: Header, new: Header) -> list[str]:
    names = {"layers": "layer settings", "passes": "passes", "dags": "DAGs", "project": "project name"}
    changed = [words for field, words in names.items() if getattr(old, field) != getattr(new, field)]
    if old.deployment.releases != new.deployment.releases:
        changed.append(f"versions ({old.deployment})")
    return changed
