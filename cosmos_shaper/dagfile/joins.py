"""Which of a file's joins are costly, and whether a buffer there would keep the DAG's behaviour."""

from collections.abc import Iterable

from cosmos_shaper.dagfile.loaded import Join, Site
from cosmos_shaper.predict.buffers import MIN_EDGES_SAVED, buffer_pays


def costly(sites: Iterable[Site]) -> list[Site]:
    """A loop counts when, over all its rounds, it makes many more edges than it has leaves and roots."""
    found = (
        site
        for site in sites
        if any(map(pays, site.joins))
        or (site.calls > 1 and site.edges >= 4 * (site.leaves + site.roots) + MIN_EDGES_SAVED)
    )
    return sorted(found, key=lambda site: -site.edges)


def pays(join: Join) -> bool:
    return buffer_pays(join.upstream.task_count, join.downstream.task_count)


def obstacle(join: Join) -> str | None:
    """Why one buffer for the whole join would change what the DAG does."""
    if leaf := join.upstream.unbufferable_task:
        return f"{leaf} acts on its direct children or is mapped, so they must stay its children"
    if root := join.downstream.unbufferable_task:
        return f"{root} has a trigger rule or a role that no buffer can stand in for"
    if len(join.rules) > 1:
        return f"the tasks after it have different trigger rules ({', '.join(join.rules)})"
    if join.upstream.has_empty_group or join.downstream.has_empty_group:
        return "one of its groups is empty"
    return None


def first_obstacle(joins: Iterable[Join]) -> str | None:
    for join in joins:
        if found := obstacle(join):
            return found
    return None


def sides(site: Site) -> tuple[list[str], list[str]]:
    upstream = dict.fromkeys(node for join in site.joins for node in join.upstream.nodes)
    downstream = dict.fromkeys(node for join in site.joins for node in join.downstream.nodes)
    return list(upstream), list(downstream)
