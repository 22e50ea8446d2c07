"""The result of `profile`."""

from collections.abc import Collection

from cosmos_shaper.dagfile.as_shape import graph_of, subject_of
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.profile.advice import advice
from cosmos_shaper.dagfile.profile.costs import Profile, profile_of
from cosmos_shaper.estimate.run_time import critical_path, in_tasks
from cosmos_shaper.findings.pipeline import run_checks
from cosmos_shaper.findings.verdicts import Key, judge
from cosmos_shaper.model.finding import Finding, Subject
from cosmos_shaper.model.settings import Deployment, Settings
from cosmos_shaper.phrases import duration
from cosmos_shaper.predict.measure import Size
from cosmos_shaper.predict.reach import steps_of
from cosmos_shaper.report.build.picture import Picture, boundaries_of, picture_of
from cosmos_shaper.report.result import Comparison, PathStep, Result, sized


def profile_result(loaded: Loaded, file: str, settings: Settings, baseline: Collection[Key]) -> Result:
    measured = Deployment(_version(loaded.airflow), _version(loaded.cosmos or "0.0"))
    graph = graph_of(loaded.full, file)
    subjects = [subject_of(dag, graph, settings._replace(deployment=measured)) for dag in loaded.full.dags]
    size = Size(sum(each.size.tasks for each in subjects), sum(each.size.edges for each in subjects))
    profile = profile_of(loaded, file, size.edges, settings.budgets.import_timeout)
    judged = judge([*advice(profile, loaded, settings), *_findings(subjects)], settings, baseline)
    fixable = [join for join in profile.joins if not join.obstacle and join.times == 1]
    saved = sum(join.edges - join.leaves - join.roots for join in fixable)
    largest = max(subjects, key=lambda subject: subject.size.tasks)
    picture = picture_of("The groups' order", largest._replace(buffered=False))
    real = [arrow if arrow.kind == "backward" else arrow._replace(edges=0) for arrow in picture.arrows]
    return Result(
        "profile",
        file,
        _verdict(profile, size, is_clean=not judged.findings),
        measured,
        largest.layering.origin,
        [
            group._replace(name=f"{dag.dag_id}/{name}") if len(subjects) > 1 and name != dag.dag_id else group
            for dag, subject in zip(loaded.full.dags, subjects, strict=True)
            for name, group in subject.measures.groups.items()
        ],
        boundaries_of(largest),
        size,
        Size(size.tasks + len(fixable), max(size.edges - saved, 0)),
        *judged,
        pictures=[_with_real_edges(picture._replace(arrows=real), profile)] if picture.boxes else [],
        comparison=Comparison(critical_path=_path(largest)),
        profile=profile,
    )


def _version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(".")[:3] if part.isdecimal())


def _findings(subjects: list[Subject]) -> list[Finding]:
    """A node that another DAG of the file runs is not missing."""
    held = {key for subject in subjects for layer in subject.layering.layers.values() for key in layer.nodes}
    found = (finding for subject in subjects for finding in run_checks(subject))
    return list(dict.fromkeys(each for each in found if each.code != "node-in-no-layer" or each.nodes[0] not in held))


def _with_real_edges(picture: Picture, profile: Profile) -> Picture:
    """Only a costly join's edges are known; the other arrows show the order alone."""
    edges = {(*join.upstream, *join.downstream): join.edges for join in profile.joins}
    arrows = [arrow._replace(edges=arrow.edges or edges.get(arrow[:2], 0)) for arrow in picture.arrows]
    return picture._replace(arrows=arrows)


def _path(subject: Subject) -> list[PathStep]:
    shape, lengths = subject.shape, in_tasks(subject.shape).by_unit
    path = critical_path(steps_of(shape), lengths)
    return [PathStep(shape.groups[at], shape.units[at].task_ids[0], lengths[at]) for at in path]


def _verdict(profile: Profile, size: Size, *, is_clean: bool) -> str:
    takes = f"{'would take about' if profile.is_estimate else 'takes'} {duration(profile.import_seconds)}"
    limit = f"the import timeout is {profile.import_timeout:g} s" if profile.import_timeout > 0 else "no timeout is set"
    return f"{profile.file} {takes} to load {sized(size)}; {limit}." + " It needs nothing." * is_clean
