"""Findings about how linked DAGs share a project."""

from collections.abc import Iterator

from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.schedule import cron_of, pace_of, runs_a_year
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.model.specs import DagSpec
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.precedence import unordered
from cosmos_shaper.predict.reads import reads_across_dags
from cosmos_shaper.predict.test_runs import runs_of_tests


def empty_dags(dag: CheckedDag) -> Iterator[Finding]:
    for name, linked in dag.project.dags.items():
        if not linked.nodes:
            reason = "an earlier DAG takes all that it selects" if linked.selected else "nothing is left for it"
            if linked.spec.select and not linked.selected:
                reason = "it selects none that is in a layer"
            problem = f"The DAG {name} has no node: {reason}."
            yield Finding("empty-dag", "error", problem, "Correct its selection, or remove it.", groups=(name,))


def nodes_in_no_dag(dag: CheckedDag) -> Iterator[Finding]:
    for key in sorted(dag.project.in_no_dag):
        yield Finding(
            "node-in-no-dag",
            "error",
            f"The {dag.project.graph.nodes[key].kind} {short(key)} is in no DAG, so it never runs.",
            "Add it to a DAG's `select`, or add a DAG without one, which takes the rest.",
            (key,),
            file=dag.file_of(key),
        )


def nodes_in_two_dags(dag: CheckedDag) -> Iterator[Finding]:
    dags = dag.project.dags
    others: dict[str, list[str]] = {}
    for name, linked in dags.items():
        for node in linked.selected - linked.nodes - dag.project.graph.tests:
            others.setdefault(node, []).append(name)
    for node, names in sorted(others.items()):
        owner = next(name for name, linked in dags.items() if node in linked.nodes)
        yield Finding(
            "node-in-two-dags",
            "warning",
            f"{short(node)} is selected by {' and '.join([owner, *names])}. It runs only in {owner}, the first.",
            "Exclude it from all but one.",
            (node,),
            (owner, *names),
            dag.file_of(node),
        )


def tests_across_dags(dag: CheckedDag) -> Iterator[Finding]:
    project, shape = dag.project, dag.shape
    if not project.dags:
        return
    runners: dict[str, list[Unit]] = {}
    for test, unit in runs_of_tests(shape, project, least_parents=2):
        runners.setdefault(test, []).append(unit)
    tested = {
        test: {
            parent: shape.unit_of[project.lineage.copy_for(parent, units[0].layer)]
            for parent in sorted(project.lineage.copies.keys() & project.graph.nodes[test].parents)
        }
        for test, units in runners.items()
    }
    tested = {test: units for test, units in tested.items() if len({unit.dag for unit in units.values()}) > 1}
    needs = {test: [(one.id, unit.id) for one in tested[test].values() for unit in runners[test]] for test in tested}
    loose = unordered(shape, [edge for edges in needs.values() for edge in edges])
    for test, parents in sorted(tested.items()):
        places = " and ".join(f"{short(node)} ({unit.dag})" for node, unit in parents.items())
        hosts = " and ".join(dict.fromkeys(unit.dag for unit in runners[test]))
        effect = "after all of them" if loose.isdisjoint(needs[test]) else "not always after all of them"
        yield Finding(
            "test-across-dags",
            "warning",
            f"The test {short(test)} reads {places}. It runs in {hosts}, {effect}, and may compare data of two ages.",
            "Put these nodes in one DAG, or waive this if the test allows for that.",
            (test, *parents),
            tuple(dict.fromkeys(unit.dag for unit in parents.values())),
            dag.file_of(test),
        )


def slower_upstreams(dag: CheckedDag) -> Iterator[Finding]:
    project = dag.project
    if not project.dags:
        return
    for (reader, upstream), found in sorted(reads_across_dags(dag.shape, project).items()):
        fast, slow = project.dags[reader].spec, project.dags[upstream].spec
        if runs_a_year(fast.schedule) <= runs_a_year(slow.schedule):
            continue
        child, parent = found[0].child.node, found[0].parent.node
        others = len({dependency.parent.node for dependency in found}) - 1
        more = f", one of {others + 1:,} such nodes" if others else ""
        yield Finding(
            "slower-upstream",
            "warning" if project.may_wait(reader, upstream) else "info",
            f"{reader} runs more often than {upstream}, but its {short(child)} reads {short(parent)} from there"
            f"{more}. That data can be {_age(slow)}.",
            f"If that is too old, move {'these nodes' if others else short(parent)} to {reader}.",
            groups=(reader, upstream),
            file=dag.file_of(child),
        )


def _age(spec: DagSpec) -> str:
    cron = cron_of(spec.schedule)
    if cron is None:
        return f"of any age, as {spec.id} has no regular runs"
    minutes = int(pace_of(cron).longest_gap.total_seconds()) // 60
    if minutes % 60:
        return f"{counted(minutes, 'minute')} old"
    days, hours = divmod(minutes // 60, 24)
    return f"{counted(days, 'day') if days > 1 and not hours else counted(minutes // 60, 'hour')} old"
