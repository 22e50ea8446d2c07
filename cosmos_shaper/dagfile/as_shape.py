"""A loaded DAG in the planner's terms, so that the same checks judge its real groups and its real order."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import orjson

from cosmos_shaper.dagfile.loaded import Dag, Parse, RenderedGroup
from cosmos_shaper.dagfile.topology import Topology
from cosmos_shaper.estimate.task_work import Starts
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.project import Layer, Project
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Edge, EdgeKind, Shape, Unit, UnitKind, unit_id
from cosmos_shaper.model.specs import Group, LayerSpec, Rendering
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.predict.barriers import with_barriers
from cosmos_shaper.predict.measure import Size, measure


def graph_of(parse: Parse, source: str) -> DbtGraph:
    nodes = (
        Node(key, kind, tuple(parents), path, "", {})
        for key, (kind, parents, path) in parse.nodes.items()
        if key.count(".") >= 2 and kind != "batch"
    )
    return DbtGraph([*_planned_nodes(parse), *nodes], source=source)


def _planned_nodes(parse: Parse) -> Iterator[Node]:
    """Those of each plan with batches."""
    for path in {batch.plan for dag in parse.dags for group in dag.groups for batch in group.batches}:
        for entry in chain.from_iterable(open_plan(path).entries.values()):
            record = orjson.loads(entry.record_json)
            parents = tuple(record["depends_on"]["nodes"])
            yield Node(entry.id, record["resource_type"], parents, record["original_file_path"], "", {})


def checked_dag_of(dag: Dag, graph: DbtGraph, settings: Settings) -> CheckedDag:
    topology = Topology(dag)
    shape = shape_of(dag, graph, topology)
    layers = {}
    for group in dag.groups:
        options: Mapping[str, Any] = group.options
        spec = LayerSpec(group.name, after=shape.groups[group.name].after, rendering=Rendering(**options))
        held = [*group.nodes, *(key for batch in group.batches for key in (*batch.nodes, *batch.tests))]
        layers[group.name] = Layer(spec, {key: graph.nodes[key] for key in sorted(held) if key in graph.nodes})
    project = Project(graph, layers, "the DAG file's own groups", Lineage(graph, shape), settings)
    # Its barriers only sum up edges that it has anyway, so the size is counted from those.
    measures = measure(shape)._replace(size=Size(len(dag.tasks), topology.edges))
    return CheckedDag(shape, project, measures, measures, known_starts=dict(_known_starts(dag, shape)))


def _known_starts(dag: Dag, shape: Shape) -> Iterator[tuple[str, Starts]]:
    """The no-op tasks, whose nodes' config the probe does not bring; and Cosmos's operators outside its groups."""
    for unit in shape.units.values():
        for task_id in unit.tasks:
            task = dag.tasks[task_id]
            if task.is_empty:
                yield task_id, "worker" if task.takes_worker else "nothing"
            elif unit.kind == "other" and task.operator.startswith("cosmos.") and "watcher" not in task.operator:
                yield task_id, "dbt"


def shape_of(dag: Dag, graph: DbtGraph, topology: Topology) -> Shape:
    units = list(_rendered_units(dag, graph))
    rendered = {task for unit in units for task in unit.tasks}
    units += [_own_unit(dag, task, (task,)) for task in dag.tasks if task not in rendered]
    # A join that was only recorded is a unit without tasks, in place of the product of its sides.
    joins = [_own_unit(dag, f"recorded join {number}", ()) for number in range(len(dag.products))]
    by_task = {task: unit for unit in units for task in unit.tasks}
    by_step = [*(by_task[task] for task in topology.ids), *joins]
    later_tasks = {topology.place[task] for unit in units for task in unit.tasks[1:]}
    edges: dict[Edge, EdgeKind] = {}
    for upstream, children in zip(by_step, topology.steps.children, strict=True):
        for child in children:
            if child not in later_tasks:  # what only a node's test waits for, the node does not
                is_inside = upstream.layer and upstream.layer == by_step[child].layer
                edges[upstream.id, by_step[child].id] = "cosmos" if is_inside else "dag_file"
    shape = Shape({unit.id: unit for unit in (*units, *joins)}, edges, _groups(dag, units, topology))
    return with_barriers(shape, across_empty_groups=False)


def _rendered_units(dag: Dag, graph: DbtGraph) -> Iterator[Unit]:
    batched_tests = {test for group in dag.groups for batch in group.batches for test in batch.tests}
    for group in dag.groups:
        batched = {node for batch in group.batches for node in batch.nodes}
        yield from _batch_units(group, dag, graph)
        for key, tasks in sorted(group.tasks.items()):
            if key not in batched and tasks and all(task in dag.tasks for task in tasks):
                nodes = (key,) if key in graph.nodes else ()
                kind: UnitKind = "node" if nodes else "after_all_test" if tasks[0].endswith("_test") else "producer"
                unit = Unit(unit_id(group.name, key), kind, group.name, nodes, tuple(tasks), (group.name,), dag.dag_id)
                yield unit._replace(skipped_tests=tuple(sorted(graph.tests_on(nodes) & batched_tests)))


def _batch_units(group: RenderedGroup, dag: Dag, graph: DbtGraph) -> Iterator[Unit]:
    for batch in group.batches:
        (task,) = group.tasks[batch.nodes[0]]
        if task in dag.tasks:
            unit = Unit(unit_id(group.name, task), "batch", group.name, tuple(batch.nodes), (task,), (group.name,))
            yield unit._replace(dag=dag.dag_id, tests=tuple(test for test in batch.tests if test in graph.nodes))


def _own_unit(dag: Dag, name: str, tasks: tuple[str, ...]) -> Unit:
    return Unit(unit_id("", name), "other", "", (), tasks, (), dag.dag_id)


def _groups(dag: Dag, units: list[Unit], topology: Topology) -> dict[str, Group]:
    """A group comes after another if each of its tasks waits for each of the other's, by whatever route."""
    tasks: dict[str, list[str]] = {group.name: [] for group in dag.groups}
    for unit in units:
        if unit.layer:
            tasks[unit.layer] += unit.tasks
    masks = {name: topology.mask(ids) for name, ids in tasks.items() if ids}
    earlier = {}
    for name, ids in tasks.items():
        waited_for = topology.waited_for_by_all(ids)
        earlier[name] = [other for other, mask in masks.items() if mask & waited_for == mask]
    groups = {}
    for name in sorted(earlier, key=lambda name: len(earlier[name])):
        implied = {first for other in earlier[name] for first in earlier[other]}
        groups[name] = Group(tuple(other for other in earlier[name] if other not in implied))
    return groups
