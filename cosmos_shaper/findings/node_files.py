"""Where a node's file is, from the root project's folder. dbt gives it from the node's own package."""

from functools import lru_cache

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.selectors.root import possible_roots

PACKAGES_FOLDER = "dbt_packages"


def file_of(node: Node, graph: DbtGraph) -> str | None:
    if not node.path or node.package in _roots(graph) or node.path.startswith(f"{PACKAGES_FOLDER}/"):
        return node.path or None
    return f"{PACKAGES_FOLDER}/{node.package}/{node.path}"


@lru_cache(maxsize=1)
def _roots(graph: DbtGraph) -> list[str]:
    return possible_roots(graph)
