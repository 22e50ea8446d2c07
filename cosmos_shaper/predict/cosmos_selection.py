"""Where Cosmos reads a layer's selectors itself: it validates them always, and selects with them from a manifest."""

import re
from collections.abc import Iterable, Iterator
from posixpath import normpath

from cosmos_shaper.model.project import Layer, Project
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.predict.tasks import is_detached

_TAG = re.compile(r"tag:[^*?\[\]+]+")
_PATH = re.compile(r"(path:|(?=[^:@]*/))[^:*?\[\]+\\]+(?<!\.yml)(?<!\.yaml)")


def selection_problems(layer: LayerSpec) -> Iterator[str]:
    where = f"layer {layer.name!r}: Cosmos rejects"
    for criterion in sorted(_tags_and_paths(layer.select) & _tags_and_paths(layer.exclude)):
        yield f"{where} {criterion} in both select and exclude. Take it out of select."
    for criterion in _criteria((*layer.select, *layer.exclude)):
        if criterion.startswith("config.") and "+" not in criterion and criterion.count(":") != 1:
            yield f"{where} {criterion}, which has a colon in its value. Select by a tag instead."


def read_otherwise(project: Project) -> Iterator[tuple[str, str]]:
    """Each layer for which Cosmos's own selector may pick other nodes than dbt, with the selector in question."""
    graph = project.graph
    if graph.files:
        return
    package_paths = [node.path for node in graph.nodes.values() if node.package != graph.project and graph.project]
    for name, layer in project.layers.items():
        spec = layer.spec
        if spec.selector:
            yield name, f"selector:{spec.selector}"
            continue
        doubtful = (term for term in (*spec.select, *spec.exclude) if not _is_read_alike(term, layer, package_paths))
        if term := next(doubtful, None):
            yield name, term


def _is_read_alike(term: str, layer: Layer, package_paths: list[str]) -> bool:
    """Tags and at most one path, all without wildcards and graph operators. Cosmos joins two paths by union."""
    criteria = term.split(",")
    paths = [_path_in(criterion) for criterion in criteria if _PATH.fullmatch(criterion)]
    tags = {criterion.removeprefix("tag:") for criterion in criteria if _TAG.fullmatch(criterion)}
    if len(paths) > 1 or not all(_PATH.fullmatch(criterion) or _TAG.fullmatch(criterion) for criterion in criteria):
        return False
    # The two look for a package's files in different places, and Cosmos replaces a test's own tags.
    if paths and any(paths[0] == "." or f"{path}/".startswith(f"{paths[0]}/") for path in package_paths):
        return False
    rendering = layer.spec.rendering
    if tags and rendering.detaches:
        return not any(is_detached(node, rendering) and tags.intersection(node.tags) for node in layer.nodes.values())
    return True


def _criteria(terms: Iterable[str]) -> list[str]:
    return [criterion for term in terms for criterion in term.split(",")]


def _path_in(criterion: str) -> str:
    return normpath(criterion.removeprefix("path:"))


def _tags_and_paths(terms: Iterable[str]) -> set[str]:
    found = set()
    for criterion in _criteria(terms):
        if "+" in criterion or criterion.startswith("@"):
            continue
        if criterion.startswith("tag:"):
            found.add(criterion)
        elif criterion.startswith("path:") or ("/" in criterion and ":" not in criterion):
            found.add(f"path:{_path_in(criterion)}")
    return found
