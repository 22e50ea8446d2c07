"""The tables that only `profile` has."""

from collections.abc import Iterator

from cosmos_shaper.analysis.profile import CAUSES, CostlyJoin, Profile
from cosmos_shaper.findings.size import side
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.table import Table


def profile_tables(profile: Profile) -> Iterator[Table]:
    total = profile.processing_seconds
    costs = [
        (CAUSES[cost.cause], duration(cost.seconds), f"{cost.seconds / total:.0%}", _how(cost.is_estimate))
        for cost in profile.costs
    ]
    yield Table("Time by cause", ("Cause", "Time", "Share", "How"), costs)
    how = _how(profile.is_estimate)
    totals = [
        ("Loading the file", duration(profile.import_seconds), f"{profile.import_timeout:g} s", how),
        ("CPU in loading", duration(profile.cpu_seconds), "", how),
        ("Loading and serializing", duration(total), f"{profile.processor_timeout:g} s", how),
        ("Serialized size", f"{profile.serialized_bytes / 1e6:,.1f} MB", "", how),
        ("Peak memory", f"{profile.peak_mb:,.0f} MB", "", "measured"),
    ]
    if profile.cold_import_seconds:
        cold = duration(profile.cold_import_seconds)
        totals.insert(2, ("Loading when the dbt project changes", cold, f"{profile.import_timeout:g} s", how))
    yield Table("Totals", ("Total", "Cost", "Timeout", "How"), totals, list(_notes(profile)))
    joins = [(_place(join), f"{join.leaves:,} × {join.roots:,}", join.edges, _time(join)) for join in profile.joins]
    yield Table("Costly joins", ("Costly join", "Leaves × roots", "Edges", "Time"), joins)
    loads = [
        (
            f"{load.dag_id}/{load.group}" if len(profile.dags) > 1 else load.group,
            load.load_mode.lower(),
            duration(load.seconds),
        )
        for load in profile.dbt_loading
    ]
    yield Table("Loading dbt, by group", ("Loading dbt for", "Load mode", "Time"), loads)


def _how(is_estimate: bool) -> str:
    return "estimated" if is_estimate else "measured"


def _place(join: CostlyJoin) -> str:
    times = f", {join.times:,} times" if join.times > 1 else ""
    return f"{join.file}:{join.line} {side(join.upstream)} >> {side(join.downstream)}{times}"


def _time(join: CostlyJoin) -> str:
    return f"about {duration(join.seconds)}" if join.is_estimate else duration(join.seconds)


def _notes(profile: Profile) -> Iterator[str]:
    if profile.recorded_edges:
        yield (
            f"{profile.recorded_edges:,} edges were recorded, not made. Their time is scaled from that of the "
            "first ones, and may be off by 2×. "
            "Memory and serialization time leave them out."
        )
    if profile.cold_import_seconds:
        yield "Cosmos fills its cache again only when the project changes. The other figures are with it filled."
    worker = profile.worker
    others = f", building {counted(worker.unneeded_dags, 'other DAG')} for nothing" if worker.unneeded_dags else ""
    yield (
        f"Each of {counted(worker.tasks, 'task')} parses the file again for {'about ' if worker.is_estimate else ''}"
        f"{duration(worker.parse_seconds)}{others}: an estimated {duration(worker.run_seconds)} a run."
    )
