"""Which package is the root project, in which dbt looks a path up. An ls file does not say."""

from collections import Counter

from cosmos_shaper.model.graph import DbtGraph

UNKNOWN_ROOT = (
    "the input does not say which package is the root project, in which dbt looks a path up. "
    "Pass manifest.json, or keep the file beside dbt_project.yml"
)
# These watch a project, and can have more nodes than it has.
_ADD_ONS = frozenset({"dbt_artifacts", "dbt_project_evaluator", "dbt_snowflake_monitoring", "elementary", "re_data"})


def possible_roots(graph: DbtGraph) -> list[str]:
    """One package, unless neither their sizes nor their refs point to one."""
    if graph.root:
        return [graph.root]
    own = [node for node in graph.nodes.values() if node.path]
    sizes = Counter(node.package for node in own if node.package not in _ADD_ONS)
    if len(sizes) < 2:
        return list(sizes) or sorted({node.package for node in own})
    refs = {(node.package, graph.nodes[key].package) for node in own for key in node.parents if key in graph.nodes}
    (largest, size), *others = sizes.most_common()
    reads = {other for other, _ in others if (largest, other) in refs}
    read_by = {other for other, _ in others if (other, largest) in refs}
    rest = sizes.total() - size
    if not read_by <= reads:  # a small project that reads a large package looks the same
        lead = 10
    elif len(reads) == len(others) and not read_by:
        lead = 1
    else:
        lead = 2
    return [largest] if size > lead * rest else sorted(sizes)


def root_assumption(graph: DbtGraph, root: str) -> str | None:
    """None if the root is known, or the other packages are a small extra with no ref to or from it."""
    others = set() if graph.root else {node.id for node in graph.nodes.values() if node.path and node.package != root}
    joined = (other for key in others for other in (*graph.nodes[key].parents, *graph.children.get(key, ())))
    if len(others) * 10 < len(graph.nodes) and others.issuperset(joined):
        return None
    return f"does not say which package is the root project, so paths were looked up in {root}"
