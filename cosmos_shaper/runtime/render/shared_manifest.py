"""A manifest's nodes, built once, from which each group selects and copies its own."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from cosmos.constants import DbtResourceType
from cosmos.dbt import graph as cosmos_graph
from cosmos.dbt import selector

from cosmos_shaper.runtime.patches import registry

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import DbtNode, DbtNodes, SelectorConfig


class _Candidates(dict[str, "DbtNode"]):
    """To a loop, only the nodes that might match; to a look-up, all of them."""

    def __init__(self, candidates: DbtNodes, nodes: DbtNodes) -> None:
        super().__init__(candidates)
        vars(self)["get"] = nodes.get


class SharedManifest:
    def __init__(self, nodes: DbtNodes, selectors: object) -> None:
        self.nodes = nodes  # never handed to a group
        self.selectors = selectors
        self._position = {unique_id: position for position, unique_id in enumerate(nodes)}
        self._tests = [node for node in nodes.values() if node.resource_type == DbtResourceType.TEST]
        self._children: dict[str, list[str]] = {}
        for unique_id, node in nodes.items():
            for parent in node.depends_on:
                self._children.setdefault(parent, []).append(unique_id)

    def __deepcopy__(self, _: object) -> SharedManifest:
        return self

    @contextmanager
    def selecting(self) -> Iterator[None]:
        """Cosmos's selector may run on the shared nodes here. The tags that it gives to tests are taken back."""
        own_tags = [test.tags for test in self._tests]
        try:
            with registry.NODE_SELECTOR.swapped(selector, self._narrowing):
                yield
        finally:
            for test, tags in zip(self._tests, own_tags, strict=True):
                test.tags = tags

    def copies(self, unique_ids: Collection[str]) -> DbtNodes:
        copies = {key: _shallow_copy(self.nodes[key]) for key in sorted(unique_ids, key=self._position.__getitem__)}
        mutable = [
            {name: value for name, value in vars(node).items() if type(value) in (list, dict)}
            for node in copies.values()
        ]
        # The quickest deep copy of what came from JSON. In one piece, a test still shares its parent's tags.
        for node, fields in zip(copies.values(), marshal.loads(marshal.dumps(mutable)), strict=True):
            vars(node).update(fields)
        return copies

    def with_children(self, unique_ids: Collection[str]) -> set[str]:
        return {*unique_ids, *(child for unique_id in unique_ids for child in self._children.get(unique_id, ()))}

    def _narrowing(self, make_selector: Callable[..., object]) -> Callable[..., object]:
        def narrowed(nodes: DbtNodes, config: SelectorConfig) -> object:
            if nodes is self.nodes and not config.graph_selectors and (config.paths or config.tags):
                for test in self._tests:  # as the selector does to each test that it passes
                    if test.depends_on:
                        test.tags = getattr(nodes.get(test.depends_on[0]), "tags", [])
                nodes = _Candidates(self._candidates(config), nodes)
            return make_selector(nodes, config)

        return narrowed

    def _candidates(self, config: SelectorConfig) -> DbtNodes:
        """All that the statement can match, and more. The selector still decides, in the manifest's order."""
        if not config.paths:
            tag = next(iter(config.tags))
            return {unique_id: node for unique_id, node in self.nodes.items() if tag in node.tags}
        under = [unique_id for path in config.paths for unique_id in self._under.get(path.parts, ())]
        unique_ids = sorted(
            self.with_children(under), key=self._position.__getitem__
        )  # a test can match through its parent
        return {unique_id: self.nodes[unique_id] for unique_id in unique_ids}

    @cached_property
    def _under(self) -> Mapping[tuple[str, ...], list[str]]:
        index: dict[tuple[str, ...], list[str]] = {}
        for unique_id, node in self.nodes.items():
            parts = node.file_path.parts
            for length in range(len(parts) + 1):
                index.setdefault(parts[:length], []).append(unique_id)
        return index


def _shallow_copy(node: DbtNode) -> DbtNode:
    fields = vars(node)
    copy: DbtNode = cosmos_graph.DbtNode.__new__(cosmos_graph.DbtNode)
    vars(copy).update((name, fields[name]) for name in cosmos_graph.DbtNode.__dataclass_fields__)
    return copy
