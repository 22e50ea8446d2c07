"""The planner from end to end: dbt's output and the settings in, the shapes out."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cosmos_shaper.errors import raise_all
from cosmos_shaper.layers.assign import assign_layers
from cosmos_shaper.layers.order import LATE
from cosmos_shaper.model.finding import Subject
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.passes.fix_order import fix_order
from cosmos_shaper.passes.split_groups import split_groups
from cosmos_shaper.passes.wire_by_lineage import wire_by_lineage
from cosmos_shaper.predict.lineage import trace_lineage
from cosmos_shaper.predict.measure import measure
from cosmos_shaper.predict.support import rendering_problems
from cosmos_shaper.predict.tasks import predict
from cosmos_shaper.read.inputs import Project


class Analysis(NamedTuple):
    plain: Subject  # the layers chained with `>>`
    shaped: Subject
    stages: Mapping[str, Shape]  # by flag, the shape after each pass


def analyze(project: Project, settings: Settings) -> Analysis:
    layering = assign_layers(project, settings)
    renderings = dict.fromkeys(layer.spec.rendering for layer in layering.layers.values())
    problems = [each for one in renderings for each in rendering_problems(one, settings.deployment, settings.passes)]
    if settings.passes.reorders and LATE in layering.layers:
        problems.append(f"layer {LATE!r} has the name of the group that --fix-order adds. Rename it.")
    raise_all(problems)
    shape = predict(layering, settings.deployment)
    plain = Subject(layering, trace_lineage(layering.graph, shape), shape, measure(shape), settings, buffered=False)
    shaped = plain._replace(buffered=True)
    if stages := dict(_passes(plain)):
        shape = list(stages.values())[-1]
        shaped = shaped._replace(shape=shape, measures=measure(shape))
    return Analysis(plain, shaped, stages)


def _passes(plain: Subject) -> Iterator[tuple[str, Shape]]:
    shape, passes = plain.shape, plain.settings.passes
    if passes.reorders:
        yield "--fix-order", (shape := fix_order(shape, plain.lineage))
    if passes.wiring == "lineage":
        yield "--wiring lineage", (shape := wire_by_lineage(shape, plain.lineage))
    if passes.max_group_size:
        yield "--max-group-size", split_groups(shape, plain.layering.graph, passes.max_group_size)
