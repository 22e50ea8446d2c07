"""The result of `profile`."""

from collections.abc import Collection

from cosmos_shaper.analysis.comparison import path_steps
from cosmos_shaper.analysis.profile import Profile
from cosmos_shaper.analysis.result import Comparison, Result, sized
from cosmos_shaper.analysis.summary import boundaries_of
from cosmos_shaper.dagfile.as_shape import checked_dag_of, graph_of
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.profile.advice import advice
from cosmos_shaper.dagfile.profile.costs import profile_of
from cosmos_shaper.dagfile.profile.run_cost import estimate_runs
from cosmos_shaper.estimate.run_time import Run
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.findings.pipeline import PREDICTIONS, run_advice, run_checks
from cosmos_shaper.findings.verdicts import Key, judge
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import Deployment, version_in
from cosmos_shaper.phrases import duration
from cosmos_shaper.predict.barriers import with_buffers
from cosmos_shaper.predict.measure import Size, measure
from cosmos_shaper.read.run_results import RunResults


def profile_result(
    loaded: Loaded, file: str, settings: Settings, baseline: Collection[Key], results: RunResults | None = None
) -> Result:
    measured = Deployment(version_in(loaded.airflow), version_in(loaded.cosmos or "0.0"))
    graph = graph_of(loaded.full, file)
    as_measured = settings._replace(deployment=measured, passes={})
    dags = {dag.dag_id: checked_dag_of(dag, graph, as_measured) for dag in loaded.full.dags}
    sizes = [dag.measures.size for dag in dags.values()]
    size = Size(sum(tasks for tasks, _ in sizes), sum(edges for _, edges in sizes))
    profile = profile_of(loaded, file, size.edges, settings.budgets.import_timeout)
    judged = judge([*advice(profile, loaded, settings), *_findings(dags.values())], settings, baseline)
    fixable = [join for join in profile.joins if not join.obstacle and join.times == 1]
    saved = sum(join.edges - join.leaves - join.roots for join in fixable)
    largest = max(dags.values(), key=lambda dag: dag.measures.size.tasks)
    return Result(
        "profile",
        file,
        _verdict(profile, size, is_clean=not judged.findings),
        measured,
        largest.project.layers_from,
        [
            group._replace(name=f"{dag_id}/{name}") if len(dags) > 1 and name != dag_id else group
            for dag_id, dag in dags.items()
            for name, group in dag.measures.groups.items()
        ],
        boundaries_of(largest, measure(with_buffers(largest.shape))),
        size,
        Size(size.tasks + len(fixable), max(size.edges - saved, 0)),
        *judged,
        dags={"The groups' order": largest} if largest.shape.groups else {},
        comparison=Comparison(critical_path=path_steps(Run(largest.shape))),
        profile=profile,
        run_cost=estimate_runs(dags, results, profile.worker.parse_seconds - loaded.cosmos_seconds),
    )


def _findings(dags: Collection[CheckedDag]) -> list[Finding]:
    """A node that another DAG of the file runs is not missing."""
    held = {node for dag in dags for layer in dag.project.layers.values() for node in layer.nodes}
    findings = dict.fromkeys(
        finding for dag in dags for finding in (*run_checks(dag, without=PREDICTIONS), *run_advice(dag))
    )
    return [finding for finding in findings if finding.code != "node-in-no-layer" or finding.nodes[0] not in held]


def _verdict(profile: Profile, size: Size, *, is_clean: bool) -> str:
    takes = f"{'would take about' if profile.is_estimate else 'takes'} {duration(profile.import_seconds)}"
    limit = f"the import timeout is {profile.import_timeout:g} s" if profile.import_timeout > 0 else "no timeout is set"
    cold = (
        f", and {duration(profile.cold_import_seconds)} when the dbt project changes"
        if profile.cold_import_seconds
        else ""
    )
    verdict = f"{profile.file} {takes} to load {sized(size)}{cold}; {limit}."
    return f"{verdict} It needs nothing." if is_clean else verdict
