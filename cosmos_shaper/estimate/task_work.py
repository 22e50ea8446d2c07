"""What each task does when it runs: nothing, take a worker, or also start dbt on some nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from cosmos_shaper.model.graph import BUILDABLE
from cosmos_shaper.model.project import Layer, Project
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.predict.operator_kwargs import is_no_op
from cosmos_shaper.predict.tasks import is_detached

Starts = Literal["nothing", "worker", "dbt"]  # Airflow's scheduler finishes an EmptyOperator itself
KnownStarts = Mapping[str, Starts]  # by task id, where a loaded DAG shows more than its shape


def starts_of(unit: Unit, project: Project, known: KnownStarts) -> Sequence[Starts]:
    """For each of the unit's tasks."""
    predicted = _predicted_starts(unit, project)
    if not known:
        return predicted
    return [known.get(task, starts) for task, starts in zip(unit.tasks, predicted, strict=True)]


def _predicted_starts(unit: Unit, project: Project) -> list[Starts]:
    if unit.kind in ("buffer", "sensor", "other"):
        return ["nothing" if unit.kind == "buffer" else "worker" for _ in unit.tasks]
    if unit.kind != "node":  # a producer's second task only marks it done
        return ["nothing" if number else "dbt" for number in range(len(unit.tasks))]
    rendering = project.layers[unit.layer].spec.rendering
    starts: list[Starts] = ["worker" if rendering.watches else "dbt"] * len(unit.tasks)
    if is_no_op(project.graph.nodes[unit.nodes[0]], rendering, project.settings.deployment):
        starts[0] = "nothing"
    return starts


def commands_of(unit: Unit, project: Project) -> list[Sequence[str]]:
    """For each of the unit's tasks, the nodes and tests that dbt runs if that task starts it."""
    commands: list[Sequence[str]] = [()] * len(unit.tasks)
    if not unit.layer:
        return commands
    layer = project.layers[unit.layer]
    behavior = layer.spec.rendering.test_behavior
    if unit.kind == "batch":
        commands[0] = [*unit.nodes, *unit.tests]
    elif unit.kind == "after_all_test":
        commands[0] = _all_tests(layer, project)
    elif unit.kind == "producer":
        built = [key for key, node in layer.nodes.items() if node.kind in BUILDABLE]
        commands[0] = built + _all_tests(layer, project) if behavior == "after_each" else built
    elif len(unit.tasks) > 1:
        commands[0], commands[-1] = unit.nodes, list(tests_with(unit, project))
    elif behavior == "build" and project.graph.nodes[unit.nodes[0]].kind in BUILDABLE:
        commands[0] = [*unit.nodes, *tests_with(unit, project)]
    else:
        commands[0] = unit.nodes
    return commands


def tests_with(unit: Unit, project: Project) -> Iterator[str]:
    """Those that dbt adds to the unit's nodes, by its default of eager selection."""
    graph, rendering = project.graph, project.layers[unit.layer].spec.rendering
    for child in dict.fromkeys([child for node in unit.nodes for child in graph.children.get(node, ())]):
        test = graph.nodes[child]
        if test.kind in ("test", "unit_test") and child not in unit.skipped_tests and not is_detached(test, rendering):
            yield child


def _all_tests(layer: Layer, project: Project) -> list[str]:
    graph = project.graph
    children = {child for key in layer.nodes for child in graph.children.get(key, ())}
    unit_tests = {child for child in children if graph.nodes[child].kind == "unit_test"}
    return sorted(unit_tests | (layer.nodes.keys() & graph.tests))
