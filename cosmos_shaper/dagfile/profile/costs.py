"""Where a DAG file's time goes, and what that costs a run."""

import os
from collections.abc import Iterator

from cosmos_shaper.analysis.profile import CAUSES, Cost, CostlyJoin, GroupCost, Profile, WorkerCost
from cosmos_shaper.dagfile import joins
from cosmos_shaper.dagfile.loaded import Dag, Loaded, Parse, Site


def profile_of(loaded: Loaded, file: str, edges: int, import_timeout: float | None) -> Profile:
    parse = loaded.full
    seconds = {
        **parse.seconds,
        "imports": parse.seconds.get("imports", 0) + loaded.cosmos_seconds,
        "recorded_wiring": parse.recorded_seconds,
        "serialization": sum(dag.serialize_seconds for dag in parse.dags),
    }
    importing = parse.total_seconds + loaded.cosmos_seconds
    recorded = edges - sum(len(task.downstream) for dag in parse.dags for task in dag.tasks.values())
    groups = (
        GroupCost(dag.dag_id, group.name, group.load_mode, group.load_seconds)
        for dag in parse.dags
        for group in dag.groups
    )
    return Profile(
        file,
        loaded.airflow,
        loaded.cosmos,
        [dag.dag_id for dag in parse.dags],
        [Cost(cause, seconds[cause], cause == "recorded_wiring") for cause in CAUSES if seconds.get(cause)],
        sorted(groups, key=lambda group: -group.seconds),
        [join for site in joins.costly(parse.sites) for join in _costly_joins(site)],
        importing,
        import_timeout or loaded.import_timeout,
        importing + seconds["serialization"],
        loaded.processor_timeout,
        sum(dag.serialized_bytes + sum(_recorded_bytes(dag)) for dag in parse.dags),
        parse.peak_mb,
        recorded,
        parse.recorded_seconds > 0,
        _worker_cost(loaded),
        loaded.cold.total_seconds + loaded.cosmos_seconds if loaded.cold else None,
        _cpu_seconds(parse, loaded),
        _cpu_seconds(loaded.cold, loaded) if loaded.cold else None,
    )


def _cpu_seconds(parse: Parse, loaded: Loaded) -> float:
    return parse.cpu_seconds + parse.recorded_seconds + loaded.cosmos_cpu_seconds


def shown_path(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative


def _costly_joins(site: Site) -> Iterator[CostlyJoin]:
    """Each wide join of a line on its own, with its share of the time; or a loop of narrow ones as a whole."""
    upstream, downstream = joins.sides(site)
    whole_line = CostlyJoin(
        file=shown_path(site.file),
        line=site.line,
        upstream=upstream,
        downstream=downstream,
        times=site.calls,
        leaves=site.leaves,
        roots=site.roots,
        edges=site.edges,
        seconds=site.seconds + site.recorded_seconds,
        is_estimate=site.recorded_seconds > 0,
        obstacle=joins.first_obstacle(site.joins),
    )
    wide_joins = [join for join in site.joins if joins.pays(join)]
    if not wide_joins:
        yield whole_line
    for join in wide_joins:
        edges = join.upstream.task_count * join.downstream.task_count
        yield whole_line._replace(
            upstream=join.upstream.nodes,
            downstream=join.downstream.nodes,
            times=1,
            leaves=join.upstream.task_count,
            roots=join.downstream.task_count,
            edges=edges,
            seconds=whole_line.seconds * edges / site.edges,
            obstacle=joins.obstacle(join),
        )


def _recorded_bytes(dag: Dag) -> Iterator[int]:
    for upstream, downstream in dag.products:
        yield len(upstream) * sum(len(key) + len('"", ') for key in downstream)


def _worker_cost(loaded: Loaded) -> WorkerCost:
    tasks = sum(task.takes_worker for dag in loaded.full.dags for task in dag.tasks.values())
    parse = next((worker.parse for worker in loaded.workers if not worker.parse.error), loaded.full)
    seconds = parse.total_seconds + loaded.cosmos_seconds
    return WorkerCost(tasks, seconds, parse.recorded_seconds > 0, tasks * seconds, max(len(parse.dags) - 1, 0))
