"""What each selector method matches, before graph operators."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, splitext
from typing import Any

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.model.graph import CAN_BE_TASKS, DbtGraph, Node
from cosmos_shaper.selectors.names import NameMatcher, name_of
from cosmos_shaper.selectors.paths import YAML, PathMatcher, check_path, has_known_file
from cosmos_shaper.selectors.picked import Picked, lacks_key

_BY_KIND = ("exposure", "metric", "saved_query", "semantic_model", "source", "unit_test")
METHODS = sorted(
    (
        *_BY_KIND,
        *("access", "config", "file", "fqn", "group", "package", "path"),
        *("resource_type", "tag", "test_name", "test_type", "version"),
    )
)
_TEST_TYPES = {
    "data": ("generic", "singular"),
    "generic": ("generic",),
    "schema": ("generic",),
    "singular": ("singular",),
    "unit": ("unit",),
}
_CHOICES = {
    "resource_type": (*_BY_KIND, "analysis", "function", "model", "operation", "seed", "snapshot", "test"),
    "test_type": tuple(_TEST_TYPES),
    "version": ("latest", "none", "old", "prerelease"),
}
_CONFIGURABLE = CAN_BE_TASKS | {"analysis", "operation"}
_GROUPABLE = _CONFIGURABLE - {"source"} | {"metric"}
_UNSET = object()


class _MissingKey(Exception):
    """An ls line lacks the key that would tell."""


def check_method(method: str, value: Any) -> None:
    name, _, argument = method.partition(".")
    if name not in METHODS or bool(argument) != (name == "config"):
        raise UsageError(
            f"the selector method {method!r} is not supported.{did_you_mean(name, set(METHODS) - {name})} "
            f"Use {', '.join(METHODS).replace('config', 'config.KEY')}; "
            "or let dbt select, and pass one `dbt ls` file a layer."
        )
    if name == "config" and not isinstance(value, list | dict):
        return
    if not isinstance(value, str):
        raise UsageError(f"the value of a {method} selector must be text, not {value!r}. Put it in quotes.")
    if name in _CHOICES and value not in _CHOICES[name]:
        raise UsageError(f"{value!r} is not a {name.replace('_', ' ')}.{did_you_mean(value, _CHOICES[name])}")
    if name in _BY_KIND and value.count(".") > (2 if name == "source" else 1):
        raise UsageError(f"the selector {name}:{value} has too many dots.")
    if name == "path":
        check_path(value)


class Matcher:
    """Holds the indexes that make many layers cost little more than one."""

    def __init__(self, graph: DbtGraph, assumptions: set[str]) -> None:
        self._graph = graph
        self._paths = PathMatcher(graph, assumptions)
        self._names = NameMatcher(graph)

    def match(self, method: str, value: Any) -> Picked:
        if method == "path":
            return self._paths.match(value)
        if method == "fqn":
            return self._names.match(value)
        if method == "tag":
            tagged = {key for tag, ids in self._by_tag.items() if fnmatchcase(tag, value) for key in ids}
            return Picked(tagged).doubting(self._without_tags, lacks_key("tags"))
        matches = self._predicate(method, value)
        sure, doubts = set(), {}
        for node in self._graph.nodes.values():
            try:
                if matches(node):
                    sure.add(node.id)
            except _MissingKey as missing:
                doubts[node.id] = lacks_key(str(missing))
        return Picked(sure, doubts)

    def _predicate(self, method: str, value: Any) -> Callable[[Node], bool]:
        if method in _BY_KIND:
            return lambda node: node.kind == method and _qualified_name_matches(node, value)
        if method == "package":
            pattern = self._graph.root if value == "this" else value
            if pattern is None:
                raise UsageError("package:this needs the root project's name, which this input lacks. Name it.")
            return lambda node: fnmatchcase(node.package, pattern)
        if method == "resource_type":
            return lambda node: node.kind == value
        if method == "file":
            return lambda node: any(fnmatchcase(name, value) for name in self._file_names(node))
        if method == "group":
            return lambda node: node.kind in _GROUPABLE and _is_text_like(self._setting(node, ["group"]), value)
        if method == "access":
            return lambda node: node.kind == "model" and self._read(node, "access") == value
        if method == "version":
            return lambda node: node.kind == "model" and self._version_type(node) == value
        if method == "test_type":
            return lambda node: self._test_type(node) in _TEST_TYPES[value]
        if method == "test_name":
            return lambda node: _is_text_like(self._test_name(node), value)
        keys = method.split(".")[1:]
        return lambda node: node.kind in _CONFIGURABLE and _setting_matches(self._setting(node, keys), value, keys)

    def _read(self, node: Node, key: str) -> Any:
        """A manifest lacks only the keys that its dbt did not know."""
        if key not in node.raw and not self._graph.is_manifest:
            raise _MissingKey(key)
        return node.raw.get(key)

    def _file_names(self, node: Node) -> tuple[str, str]:
        if not (self._graph.is_manifest or has_known_file(node)):
            raise _MissingKey("original_file_path")
        return basename(node.path), splitext(basename(node.path))[0]

    def _setting(self, node: Node, keys: list[str]) -> Any:
        setting = self._read(node, "config")
        for key in keys:
            setting = setting.get(key, _UNSET) if isinstance(setting, dict) else _UNSET
        return setting

    def _version_type(self, node: Node) -> str | None:
        version = self._read(node, "version") if node.id.count(".") > 2 else None
        if version is None:
            return "none"
        latest = self._read(node, "latest_version")
        if version == latest:
            return "latest"
        if not (version and latest):
            return None
        try:
            return "old" if float(version) < float(latest) else "prerelease"
        except (TypeError, ValueError):
            return "old" if str(version) < str(latest) else "prerelease"

    def _test_type(self, node: Node) -> str | None:
        if node.kind == "test":
            return "generic" if self._file_names(node)[0].endswith(YAML) else "singular"
        return "unit" if node.kind == "unit_test" else None

    def _test_name(self, node: Node) -> Any:
        if self._test_type(node) == "generic":
            metadata = self._read(node, "test_metadata")
            return metadata.get("name") if isinstance(metadata, dict) else None
        return name_of(node) if node.kind == "unit_test" else None

    @cached_property
    def _by_tag(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node in self._graph.nodes.values():
            tags = node.config.get("tags") if node.kind == "unit_test" else node.tags
            for tag in tags if isinstance(tags, list) else [tags] if tags else ():
                index.setdefault(str(tag), []).append(node.id)
        return index

    @cached_property
    def _without_tags(self) -> list[str]:
        if self._graph.is_manifest:
            return []
        keys = {"unit_test": "config", **dict.fromkeys((*_CONFIGURABLE, "exposure", "function", "metric"), "tags")}
        return [node.id for node in self._graph.nodes.values() if node.kind in keys and keys[node.kind] not in node.raw]


def _qualified_name_matches(node: Node, value: str) -> bool:
    if "name" not in node.raw and node.id.count(".") > 3:  # the id does not show where the name starts
        raise _MissingKey("name")
    patterns, names = value.split("."), [node.package, name_of(node)]
    if node.kind == "source":
        names.insert(1, node.id.split(".", 2)[2].removesuffix(f".{names[1]}"))
        if len(patterns) == 1:
            patterns.append("*")
    return all(map(fnmatchcase, reversed(names), reversed(patterns)))


def _is_text_like(text: Any, pattern: str) -> bool:
    return bool(text) and isinstance(text, str) and fnmatchcase(text, pattern)


def _setting_matches(setting: Any, value: Any, keys: list[str]) -> bool:
    """The text "1" is not the number 1, but "true" in any case is True."""
    if keys == ["severity"] and isinstance(setting, str):
        return setting.upper() == str(value).upper()
    truth = {"true": True, "false": False}.get(str(value).lower(), _UNSET)
    if isinstance(setting, list):
        return value in setting or truth in setting
    return setting is not _UNSET and (setting == value or setting is truth)
