"""What each selector method matches, before graph operators."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, normpath, splitext
from typing import Any

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.model.graph import DbtGraph, Node

METHODS = ("config", "exposure", "file", "fqn", "group", "package", "path", "resource_type", "source", "tag")
_RESOURCE_TYPES = (
    *("analysis", "exposure", "function", "metric", "model", "operation", "saved_query"),
    *("seed", "semantic_model", "snapshot", "source", "test", "unit_test"),
)
_WILDCARDS = frozenset("*?[]")


def check_method(method: str, value: str) -> None:
    name, _, argument = method.partition(".")
    if name not in METHODS or bool(argument) != (name == "config"):
        raise UsageError(
            f"the selector method {method!r} is not supported.{did_you_mean(name, set(METHODS) - {name})} "
            f"Use {', '.join(METHODS).replace('config', 'config.KEY')}; "
            "or let dbt select, and pass one `dbt ls` file a layer."
        )
    if name == "resource_type" and value not in _RESOURCE_TYPES:
        raise UsageError(f"{value!r} is not a resource type.{did_you_mean(value, _RESOURCE_TYPES)}")
    if value.count(".") > {"source": 2, "exposure": 1}.get(name, len(value)):
        raise UsageError(f"the selector {name}:{value} has too many dots.")


class Matcher:
    """Holds the indexes that make many layers cost little more than one."""

    def __init__(self, graph: DbtGraph) -> None:
        self._graph = graph

    def match(self, method: str, value: str) -> set[str]:
        if method == "path":
            return self._match_path(value)
        if method == "tag":
            return {key for tag, ids in self._by_tag.items() if fnmatchcase(tag, value) for key in ids}
        if method == "fqn":
            return self._match_fqn(value)
        matches = self._predicate(method, value)
        return {node.id for node in self._graph.nodes.values() if matches(node)}

    def _predicate(self, method: str, value: str) -> Callable[[Node], bool]:
        if method == "package":
            if value == "this" and not self._graph.project:
                raise UsageError("package:this needs the project's name, which this input lacks. Name the package.")
            pattern = self._graph.project if value == "this" else value
            return lambda node: fnmatchcase(node.package, pattern or "")
        if method == "resource_type":
            return lambda node: node.kind == value
        if method == "file":
            return lambda node: any(
                fnmatchcase(name, value) for name in (basename(node.path), splitext(basename(node.path))[0])
            )
        if method == "group":
            return lambda node: (group := _setting(node, ["group"])) and fnmatchcase(str(group), value)
        if method in ("source", "exposure"):
            parts = value.split(".")
            if method == "source" and len(parts) == 1:
                parts.append("*")
            patterns = ["*", *parts][-3 if method == "source" else -2 :]
            return lambda node: (
                node.kind == method and all(map(fnmatchcase, node.id.split(".", len(patterns))[1:], patterns))
            )
        keys = method.split(".")[1:]
        return lambda node: _setting_matches(_setting(node, keys), value, ignore_case=keys == ["severity"])

    @cached_property
    def _by_tag(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node in self._graph.nodes.values():
            for tag in node.raw.get("tags") or ():
                index.setdefault(tag, []).append(node.id)
        return index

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
        for place, files in by_folder.items():
            while place:
                index.setdefault(place, []).extend(files)
                place = place.rpartition("/")[0]
        index["."] = [file for file in self._by_file if file]
        return index

    @cached_property
    def _by_properties_file(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node in self._graph.nodes.values():
            if patch := node.raw.get("patch_path"):
                index.setdefault(str(patch).partition("://")[2].replace("\\", "/"), []).append(node.id)
        return index

    def _match_path(self, value: str) -> set[str]:
        pattern = normpath(value.replace("\\", "/"))
        project = self._graph.project
        found: set[str] = set()
        for place in _glob(pattern, self._files_under):
            nodes = [node for file in self._files_under[place] for node in self._by_file[file]]
            # dbt looks the path up in the root project, so one that only packages have matches nothing.
            if not project or any(node.package == project for node in nodes):
                found.update(node.id for node in nodes)
        if not _WILDCARDS.isdisjoint(pattern) or pattern.endswith((".yml", ".yaml")):
            for file in _glob(pattern, self._by_properties_file):
                found.update(self._by_properties_file[file])
        return found

    @cached_property
    def _by_fqn_part(self) -> dict[str, list[Node]]:
        index: dict[str, list[Node]] = {}
        for node in self._graph.nodes.values():
            for part in ".".join(_fqn(node)).split("."):
                index.setdefault(part, []).append(node)
        return index

    def _match_fqn(self, value: str) -> set[str]:
        candidates: Iterable[Node] = self._graph.nodes.values()
        if _WILDCARDS.isdisjoint(value):
            last = value.rpartition(".")[2]
            index = self._by_fqn_part
            candidates = [*index.get(last, ()), *index.get(last.rpartition("_")[2], ())]  # orders_v2 is orders.v2
        found = set()
        for node in candidates:
            fqn, versioned = _fqn(node), _is_versioned(node)
            if node.kind != "source" and any(_fqn_matches(form, value, versioned) for form in (fqn, fqn[1:])):
                found.add(node.id)
        return found


def _glob(pattern: str, places: dict[str, list[str]]) -> list[str]:
    if _WILDCARDS.isdisjoint(pattern):
        return [pattern] if pattern in places else []
    segments = pattern.split("/")
    return [place for place in places if place != "." and _segments_match(segments, place.split("/"))]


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


def _is_versioned(node: Node) -> bool:
    if "version" in node.raw:
        return node.raw["version"] is not None
    return node.kind == "model" and ".v" in node.id.split(".", 2)[2]


def _fqn(node: Node) -> list[str]:
    fqn: list[str] | None = node.raw.get("fqn")
    if fqn:
        return fqn
    # Plain `dbt ls` leaves it out; dbt makes it from the package, the folders and the name.
    name = node.id.split(".", 2)[2]
    leaf = name.split(".", 1) if _is_versioned(node) else [name.partition(".")[0]]
    return [node.package, *node.path.split("/")[1:-1], *leaf]


def _fqn_matches(fqn: list[str], value: str, versioned: bool) -> bool:
    if len(fqn) <= versioned:
        return False
    wanted = value.split(".")
    name = fqn[-2] if versioned else fqn[-1]
    if name == value or (versioned and "_".join(fqn[-2:]) == "_".join(wanted[-2:])):
        return True
    have = ".".join(fqn).split(".")
    if len(have) < len(wanted):
        return False
    literal = next((index for index, part in enumerate(wanted) if not _WILDCARDS.isdisjoint(part)), len(wanted))
    if have[:literal] != wanted[:literal]:
        return False
    return (
        literal == len(wanted)
        or fnmatchcase(".".join(have[literal:]), ".".join(wanted[literal:]))
        or (len(wanted) == 1 and fnmatchcase(name, value))
    )


def _setting(node: Node, keys: list[str]) -> Any:
    value = node.raw.get("config")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _setting_matches(setting: Any, value: str, *, ignore_case: bool) -> bool:
    for item in setting if isinstance(setting, list) else [setting]:
        loose = isinstance(item, bool) or (ignore_case and isinstance(item, str))
        if item == value or (loose and str(item).lower() == value.lower()):
            return True
    return False
