"""Which findings share a cause. A code with no rule here has a cause for each finding."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from cosmos_shaper.findings.grouping.backward import backward_causes
from cosmos_shaper.findings.grouping.cause import SharedCause, sharing
from cosmos_shaper.findings.grouping.folders import folders_in_no_dag, folders_in_no_layer
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.project import Project
from cosmos_shaper.phrases import counted, listed

Rule = Callable[[Sequence[Finding], Project | None], Iterable[SharedCause]]


def by_cause(findings: Sequence[Finding], project: Project | None = None) -> list[SharedCause]:
    """Codes keep their order. Within one, the cause of the most findings comes first."""
    causes: list[SharedCause] = []
    for same in sharing(findings, lambda finding: (finding.severity, finding.code)):
        rule = _RULES.get(same[0].code)
        found = rule(same, project) if rule else map(SharedCause.of, same)
        causes += sorted(found, key=lambda cause: -len(cause.findings))
    return causes


def _rule(key: Callable[[Finding], Hashable], problem: Callable[[Sequence[Finding]], str]) -> Rule:
    def causes(findings: Sequence[Finding], _: Project | None) -> Iterator[SharedCause]:
        for same in sharing(findings, lambda finding: (key(finding), finding.fix)):
            if len(same) == 1:
                yield SharedCause.of(same[0])
            else:
                yield SharedCause(problem(same), same[0].fix.replace("Exclude it", "Exclude them"), same)

    return causes


def _dropped_edges(same: Sequence[Finding]) -> str:
    first = same[0]
    return (
        f"{short(first.nodes[-1])} has no task in {first.groups[0]}, so Cosmos drops "
        f"{counted(len(same), 'edge')} through it, to {listed(short(finding.nodes[0]) for finding in same)}."
    )


def _early_tests(same: Sequence[Finding]) -> str:
    tests = dict.fromkeys(finding.nodes[0] for finding in same)
    layers = dict.fromkeys(finding.groups[0] for finding in same)
    where = f"the layer{'s' if len(layers) > 1 else ''} {listed(layers)}"
    return f"{counted(len(tests), 'test')} in {where} can start before all the tested models are built."


def _in_two_layers(same: Sequence[Finding]) -> str:
    layers, example = same[0].groups, short(same[0].nodes[0])
    return f"{listed(layers)} share {counted(len(same), 'node')}, such as {example}. Each runs {len(layers)} times."


def _in_two_dags(same: Sequence[Finding]) -> str:
    dags, example = same[0].groups, short(same[0].nodes[0])
    return (
        f"{listed(dags)} select the same {counted(len(same), 'node')}, such as {example}. "
        f"They run only in {dags[0]}, the first."
    )


def _tests_across_dags(same: Sequence[Finding]) -> str:
    return (
        f"{counted(len(same), 'test')}, such as {short(same[0].nodes[0])}, read nodes of {listed(same[0].groups)}, "
        "and may compare data of two ages."
    )


_RULES: dict[str, Rule] = {
    "backward-edge": backward_causes,
    "node-in-no-layer": folders_in_no_layer,
    "node-in-no-dag": folders_in_no_dag,
    "node-in-two-dags": _rule(lambda finding: finding.groups, _in_two_dags),
    "test-across-dags": _rule(lambda finding: frozenset(finding.groups), _tests_across_dags),
    "dropped-edge": _rule(lambda finding: (finding.nodes[-1], finding.groups), _dropped_edges),
    "early-test": _rule(lambda finding: None, _early_tests),
    "node-in-two-layers": _rule(lambda finding: finding.groups, _in_two_layers),
    "stale-plan": _rule(lambda finding: None, lambda same: " ".join(finding.problem for finding in same)),
}
