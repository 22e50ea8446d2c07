"""dbt's output and the settings in, the shapes out."""

from collections.abc import Mapping
from typing import NamedTuple

from cosmos_shaper.errors import raise_all
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.layers.dags import assign_dags
from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.lineage import Lineage
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.passes.registry import run_passes
from cosmos_shaper.predict.barriers import with_buffers
from cosmos_shaper.predict.cosmos_selection import selection_problems
from cosmos_shaper.predict.measure import measure
from cosmos_shaper.predict.sensors import with_sensors
from cosmos_shaper.predict.support import rendering_problems
from cosmos_shaper.predict.tasks import predict


class Analysis(NamedTuple):
    project: Project
    plain: CheckedDag  # the layers chained with `>>`
    shaped: CheckedDag  # what a plan states
    stages: Mapping[str, Shape]  # by flag, the shape after each pass, still without buffers and sensors


def analyze(graph: DbtGraph, settings: Settings) -> Analysis:
    layers, layers_from = assign_layers(graph, settings)
    renderings = dict.fromkeys(layer.spec.rendering for layer in layers.values())
    problems = [problem for options in renderings for problem in rendering_problems(options, settings.deployment)]
    raise_all([*problems, *(problem for layer in layers.values() for problem in selection_problems(layer.spec))])
    plain = predict(graph, layers, settings.deployment)
    project = Project(graph, layers, layers_from, Lineage(graph, plain), settings)
    if settings.dags:
        project = _with_dags(project)
    stages = dict(run_passes(plain, project))
    shaped = completed([plain, *stages.values()][-1], project)
    measures = measure(shaped)
    only_buffered = measure(with_buffers(plain)) if stages else measures
    return Analysis(
        project,
        CheckedDag(plain, project, measure(plain), only_buffered),
        CheckedDag(shaped, project, measures, measures, from_plan=True),
        stages,
    )


def completed(shape: Shape, project: Project) -> Shape:
    return with_buffers(with_sensors(shape) if project.dags else shape)


def _with_dags(project: Project) -> Project:
    graph, lineage = project.graph, project.lineage
    dags = assign_dags(graph, project.settings.dags, lineage.copies)
    in_no_dag = frozenset(lineage.copies).difference(graph.tests, *(dag.nodes for dag in dags.values()))
    return project._replace(dags=dags, in_no_dag=in_no_dag, lineage=lineage.without(in_no_dag))
