"""Findings that only a loaded file can show."""

from collections.abc import Iterator

from cosmos_shaper.analysis.profile import CAUSES, CostlyJoin, Profile
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.findings.size import explosion
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.model.specs import dotted
from cosmos_shaper.phrases import counted, duration

_NOTICEABLE_SECONDS = 2
_NOTICEABLE_SECONDS_A_RUN = 600
_NOTICEABLE_ALIASES = 500
_NO_BUFFER = "A buffer does not help with that."


def advice(profile: Profile, loaded: Loaded, settings: Settings) -> Iterator[Finding]:
    for join in profile.joins:
        found = explosion(join.upstream, join.downstream, join.edges, _fix_for(join), settings.budgets)
        yield from (finding._replace(file=join.file, line=join.line) for finding in found)
    checks = (
        _versions(profile, settings),
        _timeouts(profile),
        _cosmos_costs(profile, loaded),
        _workers(profile, loaded),
    )
    yield from (finding._replace(file=profile.file, line=1) for check in checks for finding in check)


def _fix_for(join: CostlyJoin) -> str:
    if join.obstacle:
        return (
            f"One buffer would change the DAG, because {join.obstacle}. "
            "cosmos_shaper's connect() gives a buffer to those tasks that can take one."
        )
    if join.times > 1:
        return "It runs in a loop. If all should wait for all, join the two lists once, with cosmos_shaper's connect()."
    return f"A buffer makes it {join.leaves + join.roots:,}: run `cosmos-shaper rewrite`."


def _versions(profile: Profile, settings: Settings) -> Iterator[Finding]:
    for key, measured in (("airflow", profile.airflow), ("cosmos", profile.cosmos or "none")):
        wanted = dotted(getattr(settings.deployment, key))
        if key in settings.given and not f"{measured}.".startswith(f"{wanted}."):
            problem = f"This measured {key.title()} {measured}, but the deployment has {wanted}."
            yield Finding("version-mismatch", "warning", problem, "Give --python an environment like the deployment's.")


def _timeouts(profile: Profile) -> Iterator[Finding]:
    about = "about " if profile.is_estimate else ""
    worst = max((cost for cost in profile.costs if cost.cause != "serialization"), key=lambda cost: cost.seconds)
    cause = CAUSES["wiring" if worst.is_estimate else worst.cause]
    if 0 < profile.import_timeout < profile.import_seconds:
        problem = (
            f"Loading takes {about}{duration(profile.import_seconds)}; the timeout is {profile.import_timeout:g} s."
        )
        yield Finding("slow-import", "error", problem, f"Start with the largest cost: {cause[0].lower()}{cause[1:]}.")
    elif 0 < profile.import_timeout < (cold := profile.cold_import_seconds or 0):
        problem = (
            f"When the dbt project changes, loading takes {about}{duration(cold)}; "
            f"the timeout is {profile.import_timeout:g} s."
        )
        yield Finding("slow-import", "error", problem, "Run dbt in CI, and load a plan from `cosmos-shaper shape`.")
    elif profile.processor_timeout < profile.processing_seconds:
        problem = (
            f"Loading and serializing take {about}{duration(profile.processing_seconds)}; "
            f"the DAG processor's timeout is {profile.processor_timeout:g} s."
        )
        yield Finding("slow-processing", "error", problem, "Cut the largest cost, or raise dag_file_processor_timeout.")


def _cosmos_costs(profile: Profile, loaded: Loaded) -> Iterator[Finding]:
    seconds, dags = loaded.full.seconds, loaded.full.dags
    groups = [group for dag in dags for group in dag.groups]
    if (loading := seconds.get("dbt_loading", 0)) > _NOTICEABLE_SECONDS:
        problem = f"Loading the dbt project takes {duration(loading)} for {counted(len(groups), 'group')}. {_NO_BUFFER}"
        fix = "Run dbt in CI, and load a plan from `cosmos-shaper shape`."
        if len(groups) > 1 and all(group.load_mode == "DBT_MANIFEST" and not group.is_ours for group in groups):
            fix = "Run `cosmos-shaper rewrite`: its DbtTaskGroup reads the manifest once."
        yield Finding("slow-dbt-loading", "warning", problem, fix)
    if (hashing := seconds.get("project_hashing", 0)) > _NOTICEABLE_SECONDS:
        problem = f"Hashing the dbt project takes {duration(hashing)}. {_NO_BUFFER}"
        fix = "Leave out dag= inside `with DAG(...)`, or set [cosmos] enable_dag_versioning = False."
        yield Finding("slow-project-hashing", "warning", problem, fix)
    aliases = sum(task.aliases for dag in dags for task in dag.tasks.values())
    if aliases >= _NOTICEABLE_ALIASES and profile.airflow.startswith("2."):
        problem = f"Serializing makes {aliases:,} database queries, one for each dataset alias. {_NO_BUFFER}"
        fix = "If nothing is scheduled on these datasets, set RenderConfig(emit_datasets=False)."
        yield Finding("alias-queries", "warning", problem, fix)


def _workers(profile: Profile, loaded: Loaded) -> Iterator[Finding]:
    worker = profile.worker
    if worker.unneeded_dags:
        problem = f"To run one task, a worker builds {counted(worker.unneeded_dags, 'other DAG')}. {_NO_BUFFER}"
        yield Finding(
            "unneeded-dags", "warning", problem, "Loop over needed_dags(...); `cosmos-shaper rewrite` tries to."
        )
    avoidable = worker.tasks * (worker.parse_seconds - loaded.cosmos_seconds)
    if (
        avoidable > _NOTICEABLE_SECONDS_A_RUN
        and worker.parse_seconds > profile.import_seconds / 2
        and profile.dbt_loading
    ):
        problem = (
            f"{worker.tasks:,} tasks each parse the whole file again, which takes {duration(worker.run_seconds)} a run."
        )
        yield Finding("repeated-parse", "warning", problem, "Pass slice_workers=True to cosmos_shaper's classes.")
