"""The `path:` method. dbt expands the pattern in the root project's folder, then takes any package's nodes there."""

import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.graph import BUILDABLE, DbtGraph, Node
from cosmos_shaper.selectors.picked import Picked, lacks_key
from cosmos_shaper.selectors.root import UNKNOWN_ROOT, possible_roots, root_assumption

WILDCARDS = frozenset("*?[]")
YAML = (".yml", ".yaml")
USUAL_FOLDERS = frozenset({"analyses", "analysis", "data", "functions", "models", "seeds", "snapshots", "tests"})
_ONE_CHARACTER = re.compile(r"\[!?\]?[^\]]*\]|.")
_PACKAGES_ONLY = (
    "only packages have that path here, and an ls file does not say whether the root project has it too, "
    "which dbt requires. Pass manifest.json, or select by package: or fqn:"
)


def check_path(value: str) -> None:
    segments = _segments(value)
    if "\\" in value:
        raise UsageError(f"the selector {value!r} has a backslash, which dbt reads as '/' only on Windows. Use '/'.")
    if value.startswith("/") or not segments or any("**" in segment and segment != "**" for segment in segments):
        raise UsageError(f"dbt rejects the path {value!r}. Give a folder or file within the project, as in models/a.")


def has_known_file(node: Node) -> bool:
    """dbt Core's `path`, unlike `original_file_path`, leaves out the first folder."""
    return "original_file_path" in node.raw or node.path.partition("/")[0] in USUAL_FOLDERS


class PathMatcher:
    def __init__(self, graph: DbtGraph, assumptions: set[str]) -> None:
        self._graph = graph
        self._assumptions = assumptions

    @cached_property
    def roots(self) -> list[str]:
        return possible_roots(self._graph)

    def match(self, value: str) -> Picked:
        pattern = _segments(value)
        if set(pattern) == {"**"}:
            return Picked(set(self._graph.nodes))
        only_folders = value.endswith("/") or pattern[-1] == "**"
        sure: set[str] = set()
        in_packages: set[str] = set()
        for place in _glob(pattern, self._files_under):
            if not (only_folders and place in self._by_file):
                files = self._files_under[place]
                found = sure if self._root_has(place, files) else in_packages
                found.update(node.id for file in files for node in self._by_file[file])
        may_be_yaml = not only_folders and _may_name_yaml(pattern[-1])
        if may_be_yaml:
            for file in _glob(pattern, self._by_properties_file):
                found = sure if self._root_has(file, self._files_under.get(file, ())) else in_packages
                found.update(self._by_properties_file[file])
        picked = Picked(sure)
        if len(self.roots) > 1:
            picked = picked.doubting(in_packages, UNKNOWN_ROOT)
        elif not self._graph.is_manifest:
            picked = picked.doubting(in_packages, _PACKAGES_ONLY)
        if sure and self._root_assumption:
            self._assumptions.add(self._root_assumption)
        if may_be_yaml and not self._graph.is_manifest:
            picked = picked.doubting(self._maybe_described(pattern, sure), lacks_key("patch_path"))
        return picked.doubting(self._without_file, lacks_key("original_file_path"))

    def _root_has(self, place: str, files: Collection[str]) -> bool:
        return all(
            any(node.package == root for file in files for node in self._by_file[file])
            or (root, place) in self._places_without_nodes
            for root in self.roots
        )

    def _maybe_described(self, pattern: list[str], sure: set[str]) -> Iterator[str]:
        """Nodes whose properties file the pattern may name. One that a wildcard names is looked for near the node."""
        graph = self._graph
        for node in graph.nodes.values():
            if node.id in sure or "patch_path" in node.raw or not _can_be_described(node):
                continue
            folders = node.path.split("/")[:-1]
            test_files = (graph.nodes[test].path for test in graph.tests_on([node.id]))
            if (
                pattern[-1].endswith("ml")
                or any(_segments_match(pattern[:-1], folders[:depth]) for depth in range(1, len(folders) + 1))
                or any(file.endswith(YAML) and _segments_match(pattern, file.split("/")) for file in test_files)
            ):
                yield node.id
            else:
                self._assumptions.add(
                    "lacks the key 'patch_path', so each node was taken to be described in its own folder or above"
                )

    @cached_property
    def _root_assumption(self) -> str | None:
        return root_assumption(self._graph, self.roots[0]) if len(self.roots) == 1 else None

    @cached_property
    def _without_file(self) -> list[str]:
        if self._graph.is_manifest:
            return []
        return [node.id for node in self._graph.nodes.values() if not has_known_file(node)]

    @cached_property
    def _by_file(self) -> dict[str, list[Node]]:
        index: dict[str, list[Node]] = {}
        for node in self._graph.nodes.values():
            index.setdefault(node.path, []).append(node)
        return index

    @cached_property
    def _files_under(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        by_folder: dict[str, list[str]] = {}
        for file in filter(None, self._by_file):
            index[file] = [file]
            by_folder.setdefault(file.rpartition("/")[0], []).append(file)
        for folder, files in by_folder.items():
            for place in _with_folders(folder):
                index.setdefault(place, []).extend(files)
        return index

    @cached_property
    def _by_properties_file(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node, _, file in self._properties_files():
            index.setdefault(file, []).append(node)
        return index

    @cached_property
    def _places_without_nodes(self) -> set[tuple[str, str]]:
        """By package, the files and folders that properties, macros, docs and disabled nodes show to exist."""
        files = {(package, file) for _, package, file in self._properties_files()}.union(self._graph.other_files)
        return {(package, place) for package, file in files for place in _with_folders(file)}

    def _properties_files(self) -> Iterator[tuple[str, str, str]]:
        for node in self._graph.nodes.values():
            if patch := node.raw.get("patch_path"):
                package, _, file = str(patch).replace("\\", "/").rpartition("://")
                yield node.id, package or node.package, file


def _can_be_described(node: Node) -> bool:
    return node.kind in BUILDABLE or (node.kind in ("function", "test") and not node.path.endswith(YAML))


def _segments(value: str) -> list[str]:
    return [segment for segment in value.split("/") if segment not in ("", ".")]


def _with_folders(place: str) -> Iterator[str]:
    while place:
        yield place
        place = place.rpartition("/")[0]


def _may_name_yaml(segment: str) -> bool:
    ending = _ONE_CHARACTER.findall(segment.rpartition("*")[2])
    return any(
        ("*" in segment or len(ending) > len(suffix)) and all(map(fnmatchcase, reversed(suffix), reversed(ending)))
        for suffix in YAML
    )


def _glob(pattern: list[str], places: Collection[str]) -> Iterable[str]:
    text = "/".join(pattern)
    if WILDCARDS.isdisjoint(text):
        return [text] if text in places else []
    return [place for place in places if _segments_match(pattern, place.split("/"))]


def _segments_match(pattern: list[str], path: list[str]) -> bool:
    reached = {0}
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {index + 1 for index in reached if index < len(path) and fnmatchcase(path[index], segment)}
        if not reached:
            return False
    return len(path) in reached
