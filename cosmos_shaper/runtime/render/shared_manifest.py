"""A manifest's nodes, built once, from which each group selects and copies its own."""

import marshal
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from cosmos.constants import DbtResourceType
from cosmos.dbt import selector
from cosmos.dbt.graph import DbtNode

from cosmos_shaper.runtime.patches.swap import swapped

Nodes = dict[str, Any]


class _SharedNode(DbtNode):
    """Cosmos 1.14 joins a node's path anew at each use."""

    @cached_property
    def file_path(self) -> Any:
        return self.path_base / self.original_file_path


class _Candidates(Nodes):
    """To a loop, only the nodes that might match; to a look-up, all of them."""

    def __init__(self, candidates: Nodes, nodes: Nodes) -> None:
        super().__init__(candidates)
        vars(self)["get"] = nodes.get


class SharedManifest:
    def __init__(self, nodes: Nodes, selectors: Any) -> None:
        self.nodes = nodes  # never handed to a group
        self.selectors = selectors
        self.checksum: str | None = None
        self._place = {key: at for at, key in enumerate(nodes)}
        self._tests = [node for node in nodes.values() if node.resource_type == DbtResourceType.TEST]
        self._children: dict[str, list[str]] = {}
        for key, node in nodes.items():
            node.__class__ = _SharedNode
            for parent in node.depends_on:
                self._children.setdefault(parent, []).append(key)

    def __deepcopy__(self, _: object) -> "SharedManifest":
        return self

    @contextmanager
    def selecting(self) -> Iterator[None]:
        """Cosmos's selector may run on the shared nodes here. The tags that it gives to tests are taken back."""
        own_tags = [test.tags for test in self._tests]
        try:
            with swapped(selector, "NodeSelector", self._narrowing):
                yield
        finally:
            for test, tags in zip(self._tests, own_tags, strict=True):
                test.tags = tags

    def copies(self, keys: Collection[str]) -> Nodes:
        return {key: _copy(self.nodes[key]) for key in sorted(keys, key=self._place.__getitem__)}

    def with_children(self, keys: Collection[str]) -> set[str]:
        return {*keys, *(child for key in keys for child in self._children.get(key, ()))}

    def _narrowing(self, make_selector: Callable[..., Any]) -> Callable[..., Any]:
        def narrowed(nodes: Nodes, config: Any) -> Any:
            if nodes is self.nodes and not config.graph_selectors and (config.paths or config.tags):
                for test in self._tests:  # as the selector does to each test that it passes
                    if test.depends_on:
                        test.tags = getattr(nodes.get(test.depends_on[0]), "tags", [])
                nodes = _Candidates(self._candidates(config), nodes)
            return make_selector(nodes, config)

        return narrowed

    def _candidates(self, config: Any) -> Nodes:
        """All that the statement can match, and more. The selector still decides, in the manifest's order."""
        if not config.paths:
            tag = next(iter(config.tags))
            return {key: node for key, node in self.nodes.items() if tag in node.tags}
        under = [key for path in config.paths for key in self._under.get(path.parts, ())]
        keys = sorted(self.with_children(under), key=self._place.__getitem__)  # a test can match through its parent
        return {key: self.nodes[key] for key in keys}

    @cached_property
    def _under(self) -> Mapping[tuple[str, ...], list[str]]:
        index: dict[tuple[str, ...], list[str]] = {}
        for key, node in self.nodes.items():
            parts = node.file_path.parts
            for length in range(len(parts) + 1):
                index.setdefault(parts[:length], []).append(key)
        return index


def _copy(node: Any) -> Any:
    fields = vars(node)
    copy = DbtNode.__new__(DbtNode)
    vars(copy).update((name, fields[name]) for name in DbtNode.__dataclass_fields__)
    mutable = {name: value for name, value in vars(copy).items() if type(value) in (list, dict)}
    vars(copy).update(marshal.loads(marshal.dumps(mutable)))  # the quickest deep copy of what came from JSON
    return copy
