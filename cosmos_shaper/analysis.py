"""The planner from end to end: dbt's output and the settings in, the shapes and their findings out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cosmos_shaper.errors import raise_all
from cosmos_shaper.findings.finding import Subject
from cosmos_shaper.layers.assign import Layering, assign_layers
from cosmos_shaper.predict.lineage import trace_lineage
from cosmos_shaper.predict.measure import Boundary, measure
from cosmos_shaper.predict.support import rendering_problems
from cosmos_shaper.predict.tasks import predict
from cosmos_shaper.read.inputs import Project
from cosmos_shaper.settings import Settings


class Analysis(NamedTuple):
    plain: Subject  # the layers chained with `>>`
    shaped: Subject


def analyze(project: Project, settings: Settings) -> Analysis:
    layering = assign_layers(project, settings)
    renderings = dict.fromkeys(layer.spec.rendering for layer in layering.layers.values())
    raise_all([each for one in renderings for each in rendering_problems(one, settings.deployment, settings.passes)])
    return analyze_layers(layering, settings)


def analyze_layers(layering: Layering, settings: Settings) -> Analysis:
    shape = predict(layering, settings.deployment)
    plain = Subject(layering, trace_lineage(layering.graph, shape), shape, measure(shape), settings, buffered=False)
    return Analysis(plain, plain._replace(buffered=True))


def dbt_edges(subject: Subject) -> Counter[tuple[str, str]]:
    """The refs from a node of one group straight to a node of another."""
    groups, units, tests = subject.shape.groups, subject.shape.units, subject.layering.graph.tests
    return Counter(
        (groups[upstream], groups[downstream])
        for upstream, downstream, through in subject.lineage.needs
        if groups[upstream] != groups[downstream] and not through and units[downstream].node not in tests
    )


def boundaries_of(subject: Subject) -> Sequence[Boundary]:
    refs = dbt_edges(subject)
    return [each._replace(dbt_edges=refs[each.upstream, each.downstream]) for each in subject.measures.boundaries]
