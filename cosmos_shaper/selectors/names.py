"""The `fqn:` method, which is also what a bare name means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import splitext
from typing import NamedTuple

from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.selectors.paths import USUAL_FOLDERS, WILDCARDS, YAML, has_known_file
from cosmos_shaper.selectors.picked import Picked, lacks_key


class Fqn(NamedTuple):
    parts: Sequence[str]
    is_versioned: bool  # then the last part is the version

    def matches(self, value: str) -> bool:
        return any(_matches(parts, value, self.is_versioned) for parts in (self.parts, self.parts[1:]))


class NameMatcher:
    def __init__(self, graph: DbtGraph) -> None:
        self._graph = graph

    def match(self, value: str) -> Picked:
        sure, doubts = set(), {}
        for node in self._candidates(value):
            answers = {fqn.matches(value) for fqn in possible_fqns(node)}
            if answers == {True}:
                sure.add(node.id)
            elif True in answers or not ("fqn" in node.raw or has_known_file(node)):
                doubts[node.id] = lacks_key("fqn")
        return Picked(sure, doubts)

    def _candidates(self, value: str) -> Iterable[Node]:
        if not WILDCARDS.isdisjoint(value):
            return (node for node in self._graph.nodes.values() if node.kind != "source")
        last = value.rpartition(".")[2]
        by_folders, by_name, others = self._index
        in_folders = (node for folders, nodes in by_folders.items() if last in folders for node in nodes)
        return [*by_name.get(last, ()), *in_folders, *others]

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, ...], list[Node]], dict[str, list[Node]], list[Node]]:
        """By all but the last part of the fqn, and by the last. Others match in more ways, as orders_v2 does."""
        by_folders, by_name, others = defaultdict(list), defaultdict(list), []
        for node in self._graph.nodes.values():
            if node.kind == "source":
                continue
            fqn = node.raw.get("fqn") or (has_known_file(node) and possible_fqns(node)[0].parts)
            if not fqn or "." in "".join(fqn) or (node.kind == "model" and node.id.count(".") > 2):
                others.append(node)
            else:
                by_folders[tuple(fqn[:-1])].append(node)
                by_name[fqn[-1]].append(node)
        return by_folders, by_name, others


def name_of(node: Node) -> str:
    name = node.raw.get("name")
    if isinstance(name, str):
        return name
    tail = node.id.split(".", 2)[2]
    if node.kind == "test" and node.path.endswith(YAML):
        return tail.rsplit(".", 1)[0]  # a generic test's id ends in a hash
    return tail.rpartition(".")[2] if node.kind in ("source", "unit_test") else tail


def possible_fqns(node: Node) -> list[Fqn]:
    """The longest first. Plain `dbt ls` leaves the key out; dbt makes it from the package, the folders and the name."""
    tail = node.id.split(".", 2)[2]
    if fqn := node.raw.get("fqn"):
        return [Fqn(fqn, node.kind == "model" and fqn[-1] != tail and ".".join(fqn[-2:]) == tail)]
    *folders, file = node.path.split("/")
    name, stem = name_of(node), splitext(file)[0]
    ending, is_versioned = [name], False
    if node.kind == "snapshot" and not file.endswith(YAML):
        ending = [stem, name]
    elif node.kind == "unit_test":
        ending = [tail.rpartition(f".{name}")[0], name]
    elif node.kind == "model" and name != tail:
        ending, is_versioned = [name, tail.removeprefix(f"{name}.")], True
    elif node.kind == "model" and stem != tail and ".v" in tail:  # a model without versions has its file's name
        name, _, version = tail.rpartition(".v")
        ending, is_versioned = [name, f"v{version}"], True
    # The fqn leaves out the folder that `model-paths` names, which may be several deep.
    starts = [1] if not folders or folders[0] in USUAL_FOLDERS else range(1, len(folders) + 1)
    return [Fqn([node.package, *folders[start:], *ending], is_versioned) for start in starts]


def _matches(fqn: Sequence[str], value: str, is_versioned: bool) -> bool:
    if len(fqn) <= is_versioned:
        return False
    wanted = value.split(".")
    name = fqn[-2] if is_versioned else fqn[-1]
    if name == value or (is_versioned and "_".join(fqn[-2:]) == "_".join(wanted[-2:])):
        return True
    have = ".".join(fqn).split(".")
    if len(have) < len(wanted):
        return False
    literal = next((index for index, part in enumerate(wanted) if not WILDCARDS.isdisjoint(part)), len(wanted))
    if have[:literal] != wanted[:literal]:
        return False
    return (
        literal == len(wanted)
        or fnmatchcase(".".join(have[literal:]), ".".join(wanted[literal:]))
        or (len(wanted) == 1 and fnmatchcase(name, value))
    )
