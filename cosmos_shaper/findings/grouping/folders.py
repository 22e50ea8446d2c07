"""Nodes in no layer, or in no DAG, by folder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from os.path import commonprefix

from cosmos_shaper.findings.grouping.cause import SharedCause, sharing
from cosmos_shaper.layers.detect import as_pattern
from cosmos_shaper.model.finding import Finding, short
from cosmos_shaper.model.graph import BUILDABLE, Node
from cosmos_shaper.model.project import Project
from cosmos_shaper.phrases import counted, listed

Folder = tuple[str, str]  # a package, and a path in it; empty for all of it


def folders_in_no_layer(findings: Sequence[Finding], project: Project | None) -> Iterator[SharedCause]:
    held = (node for layer in project.layers.values() for node in layer.nodes.values()) if project else ()
    return _by_folder(findings, project.graph.nodes if project else {}, held, "layer", "They get no task.")


def folders_in_no_dag(findings: Sequence[Finding], project: Project | None) -> Iterator[SharedCause]:
    nodes = project.graph.nodes if project else {}
    held = (nodes[key] for dag in project.dags.values() for key in dag.nodes) if project else ()
    return _by_folder(findings, nodes, held, "DAG", "They never run.")


def _by_folder(
    findings: Sequence[Finding], nodes: Mapping[str, Node], held: Iterable[Node], holder: str, effect: str
) -> Iterator[SharedCause]:
    """Each goes to the widest folder of which no node is held, or else to its own."""
    folders = {(node.package, _folder(node.path)) for node in held if node.kind in BUILDABLE}
    touched = {(package, outer) for package, folder in folders for outer in _outermost_first(folder)}

    @cache
    def widest(package: str, folder: str) -> Folder:
        return package, next((outer for outer in _outermost_first(folder) if (package, outer) not in touched), folder)

    def home(finding: Finding) -> Folder:
        node = nodes.get(finding.nodes[0])
        if not node:
            return "", _folder(finding.file or "")
        package, folder = widest(node.package, _folder(node.path))
        return package, folder or (node.path.partition("/")[0] if finding.file == node.path else "")

    for same in sharing(findings, home):
        first = same[0]
        if len(same) == 1:
            yield SharedCause.of(first)
            continue
        folder = "/".join(commonprefix([_folder(finding.file or "").split("/") for finding in same]))
        kinds = Counter(finding.nodes[0].partition(".")[0] for finding in same)
        what = listed(counted(number, kind) for kind, number in kinds.items())
        problem = f"{folder}/ has {what} in no {holder}, such as {short(first.nodes[0])}. {effect}"
        fix = re.sub(r"\bit\b", "them", first.fix)
        if first.fix.startswith("Add it") and first.nodes[0] in nodes:
            package, inside = home(first)
            selector = f"path:{as_pattern(folder)}" if first.file == nodes[first.nodes[0]].path else ""
            selector = selector or ("" if inside else f"package:{package}")
            if selector and (package, inside) not in touched:
                fix = fix.replace("them", selector, 1)
        yield SharedCause(problem, fix, same)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _outermost_first(folder: str) -> list[str]:
    return ["", *accumulate(folder.split("/"), lambda outer, name: f"{outer}/{name}")]
