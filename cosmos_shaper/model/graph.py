"""The dbt graph, as far as the shape of a DAG depends on it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from cosmos_shaper.errors import InputError

BUILDABLE = frozenset({"model", "seed", "snapshot"})
CAN_BE_TASKS = BUILDABLE | {"source", "test"}


class Node(NamedTuple):
    id: str
    kind: str
    parents: tuple[str, ...]  # as dbt listed them: repeats and unknown ids stay, because Cosmos counts them
    path: str  # with forward slashes; empty for another project's model
    package: str
    raw: Mapping[str, Any]  # dbt's own record

    @property
    def config(self) -> Mapping[str, Any]:
        return self.raw.get("config") or {}

    @property
    def tags(self) -> Sequence[str]:
        return self.raw.get("tags") or ()


class DbtGraph:
    """Enabled nodes, in order of id. Making one proves that they hold no cycle."""

    def __init__(
        self,
        nodes: Iterable[Node],
        *,
        source: str,
        is_manifest: bool = False,
        project: str | None = None,
        root: str | None = None,
        has_analyses: bool = False,
        other_files: Iterable[tuple[str, str]] = (),
        selectors: Mapping[str, Any] | None = None,
        files: Mapping[str, Sequence[Node]] | None = None,
    ) -> None:
        by_id = {node.id: node for node in nodes}
        self.nodes: Mapping[str, Node] = {key: by_id[key] for key in sorted(by_id)}
        self.source = source
        self.is_manifest = is_manifest
        self.project = project  # as the input states it
        self.root = project or root  # the root project's name, if anything tells it for sure
        self.has_analyses = has_analyses  # known to have some, though an ls file need not list them
        self.other_files = tuple(other_files)  # the package and path of files that hold no enabled node
        self.selectors = selectors or {}
        self.files = files or {}  # by layer name; empty unless each input file is a layer
        self.order = self._parents_first()

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        children: dict[str, list[str]] = {}
        for node in self.nodes.values():
            for parent in node.parents:
                children.setdefault(parent, []).append(node.id)
        return children

    @cached_property
    def tests(self) -> frozenset[str]:
        return frozenset(node.id for node in self.nodes.values() if node.kind == "test")

    def tests_on(self, ids: Iterable[str]) -> set[str]:
        children, tests = self.children, self.tests
        return {child for key in ids for child in children.get(key, ()) if child in tests}

    def unlisted_ancestors(self, with_a_task: Container[str]) -> dict[str, str]:
        """For each node that reads one, also through nodes without a task, a model whose own parents are unknown."""
        found: dict[str, str] = {}
        for key in self.order:
            for parent in self.nodes[key].parents:
                if parent not in self.nodes and parent.startswith(("model.", "snapshot.")):
                    found.setdefault(key, parent)
                elif parent in found and parent not in with_a_task:
                    found.setdefault(key, found[parent])
        return {key: parent for key, parent in found.items() if key in with_a_task}

    def _parents_first(self) -> tuple[str, ...]:
        # Only a node with both parents and children needs sorting, which leaves out most.
        nodes, children = self.nodes, self.children
        inner = {key: node.parents for key, node in nodes.items() if node.parents and key in children}
        try:
            middle = [key for key in TopologicalSorter(inner).static_order() if key in inner]
        except CycleError as error:
            cycle = error.args[1]
            shown = " -> ".join(cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]])
            raise InputError(f"{self.source}: the nodes form a cycle: {shown}. Remove one of these refs.") from None
        first = [key for key, node in nodes.items() if not node.parents]
        last = [key for key, node in nodes.items() if node.parents and key not in children]
        return (*first, *middle, *last)
