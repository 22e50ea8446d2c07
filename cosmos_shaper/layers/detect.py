"""Layers for a project that names none, from its folders and tags."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.graph import DbtGraph, Node
from cosmos_shaper.model.specs import LayerSpec
from cosmos_shaper.selectors.root import UNKNOWN_ROOT

_USUAL_ORDER = (
    *("landing", "raw", "source", "sources", "base", "bronze", "staging", "stage", "stg", "prep", "silver"),
    *("intermediate", "int", "core", "gold", "mart", "marts", "platinum", "reporting", "reports"),
)
_RANK = {name: rank for rank, name in enumerate(_USUAL_ORDER)}
_MOST_FOLDER_LAYERS = 30
_SELECTOR_SYNTAX = re.compile(r"[\s,*\[\]+]")

# A layer's name, to its selectors, to the models that each of them picks.
Candidate = dict[str, dict[str, list[Node]]]


def detect_layers(graph: DbtGraph, roots: Sequence[str]) -> tuple[list[LayerSpec], str]:
    """The layers, and how they were found. They must be the same whichever of `roots` is the root project."""
    models = [node for node in graph.nodes.values() if node.kind == "model" and node.path]
    first, *others = [_detect(models, root) for root in roots or [""]]
    if any(other != first for other in others):
        raise UsageError(f"Layers cannot be detected: {UNKNOWN_ROOT}, or name the layers with --layer.")
    return first


def as_pattern(name: str) -> str:
    """With a wildcard for each character that a selector cannot hold."""
    return _SELECTOR_SYNTAX.sub("?", name)


def _detect(models: list[Node], root: str) -> tuple[list[LayerSpec], str]:
    own = [node for node in models if node.package == root]  # dbt finds no folder that only a package has
    usual = [(_by_usual_folder(own, depth), "detected from folders") for depth in (1, 2, 3, 4)]
    usual.append((_by_usual_tag(own or models), "detected from tags"))
    candidate, how = max(usual, key=lambda pair: _coverage(pair[0]))
    if _coverage(candidate) * 2 > len(own or models):
        return _specs(candidate, sorted(candidate, key=lambda name: (_RANK[_plain(name)], name))), how
    candidate = _by_top_folder(own)
    if _coverage(candidate) * 2 > len(models) and len(candidate) <= _MOST_FOLDER_LAYERS:
        return _specs(candidate, _in_order_of_flow(candidate)), "detected from top-level folders and their refs"
    return [LayerSpec("dbt")], "none detected, so everything is one layer"


@cache
def _plain(name: str) -> str:
    return name.lower().lstrip("0123456789_-")  # 01_Staging is staging


def _coverage(candidate: Candidate) -> int:
    covered = {node.id for selectors in candidate.values() for nodes in selectors.values() for node in nodes}
    return len(covered) if len(candidate) > 1 else 0


def _add_folder(candidate: Candidate, folders: list[str], node: Node) -> None:
    name, selector = _name_and_selector("/".join(folders))
    candidate.setdefault(name, {}).setdefault(selector, []).append(node)


@cache
def _name_and_selector(folder: str) -> tuple[str, str]:
    return re.sub(r"[^\w-]", "_", folder.rpartition("/")[2])[:100], f"path:{as_pattern(folder)}"


def _by_usual_folder(models: list[Node], depth: int) -> Candidate:
    candidate: Candidate = {}
    for node in models:
        folders = node.path.split("/")[:-1]
        if len(folders) >= depth and _plain(folders[depth - 1]) in _RANK:
            _add_folder(candidate, folders[:depth], node)
    return candidate


def _by_usual_tag(models: list[Node]) -> Candidate:
    candidate: Candidate = {}
    for node in models:
        for tag in node.tags:
            if _plain(tag) in _RANK:
                candidate.setdefault(tag, {}).setdefault(f"tag:{tag}", []).append(node)
    return candidate


def _by_top_folder(models: list[Node]) -> Candidate:
    candidate: Candidate = {}
    for node in models:
        folders = node.path.split("/")[:-1]
        if len(folders) > 1 and folders[1]:
            _add_folder(candidate, folders[:2], node)
    return candidate


def _in_order_of_flow(candidate: Candidate) -> list[str]:
    """Take next the folder that reads least from the rest, against what the rest reads from it."""
    members = [(name, node) for name, picks in candidate.items() for nodes in picks.values() for node in nodes]
    home = {node.id: name for name, node in members}
    refs = Counter((home[parent], name) for name, node in members for parent in node.parents if parent in home)
    rest, order = sorted(candidate), []

    def share_read(name: str) -> float:
        reads = sum(refs[other, name] for other in rest if other != name)
        return reads / (1 + reads + sum(refs[name, other] for other in rest if other != name))

    while rest:
        order.append(min(rest, key=share_read))
        rest.remove(order[-1])
    for name in order * 3:  # then let each move to where the fewest refs run backwards
        place = order.index(name)
        order.remove(name)
        backward = list(accumulate((refs[name, other] - refs[other, name] for other in order), initial=0))
        order.insert(min(range(len(backward)), key=lambda slot: (backward[slot], abs(slot - place))), name)
    return order


def _specs(candidate: Mapping[str, Mapping[str, object]], order: list[str]) -> list[LayerSpec]:
    return [LayerSpec(name, select=tuple(sorted(candidate[name]))) for name in order]
