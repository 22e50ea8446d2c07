"""Which of a file's joins are costly, and whether a buffer there would keep the DAG's behaviour."""

from collections.abc import Iterable

from cosmos_shaper.dagfile.loaded import Join, Site
from cosmos_shaper.predict.buffers import MIN_EDGES_SAVED, buffer_pays


def costly(sites: Iterable[Site]) -> list[Site]:
    """A loop counts when, over all its rounds, it makes many more edges than it has ends."""
    found = (
        site
        for site in sites
        if any(map(pays, site.joins))
        or (site.calls > 1 and site.edges >= 4 * (site.leaves + site.roots) + MIN_EDGES_SAVED)
    )
    return sorted(found, key=lambda site: -site.edges)


def pays(join: Join) -> bool:
    return buffer_pays(join.ups.ends, join.downs.ends)


def obstacle(join: Join) -> str | None:
    """Why one buffer for the whole join would change what the DAG does."""
    if join.ups.misfit:
        return f"{join.ups.misfit} acts on its direct children or is mapped, so they must stay its children"
    if join.downs.misfit:
        return f"{join.downs.misfit} has a trigger rule or a role that no buffer can stand in for"
    if len(join.rules) > 1:
        return f"the tasks after it have different trigger rules ({', '.join(join.rules)})"
    if join.ups.has_empty_group or join.downs.has_empty_group:
        return "one of its groups is empty"
    return None


def sides(site: Site) -> tuple[list[str], list[str]]:
    ups = dict.fromkeys(node for join in site.joins for node in join.ups.nodes)
    return list(ups), list(dict.fromkeys(node for join in site.joins for node in join.downs.nodes))
