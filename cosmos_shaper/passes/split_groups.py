"""--max-group-size: a big group's nodes go into parts nested inside it. No edge changes, so it is always safe.

Parts follow folders, and wait for each other in one direction only. Every choice rests on names, not on counts or
positions, so that a new model seldom moves another.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from zlib import crc32

from cosmos_shaper.model.graph import DbtGraph
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.passes.untangle import untangle
from cosmos_shaper.predict.naming import node_name
from cosmos_shaper.predict.reach import steps_of

_SMALLEST_FOLDER = 4  # in nodes; a smaller one joins the loose files beside it
_LONGEST_NAME = 120


def split_groups(shape: Shape, graph: DbtGraph, limit: int) -> Shape:
    sizes = [len(unit.tasks) for unit in shape.units]
    totals: Counter[str] = Counter()
    for group, size in zip(shape.groups, sizes, strict=True):
        totals[group] += size
    members: dict[str, list[int]] = {group: [] for group, total in totals.items() if total > limit}
    if not members:
        return shape
    parents: dict[int, list[int]] = {}
    for upstream, downstream in shape.edges | shape.added_edges:
        if shape.groups[upstream] == shape.groups[downstream]:
            parents.setdefault(downstream, []).append(upstream)
    for at in steps_of(shape).order:
        if at < len(sizes) and shape.units[at].node and shape.groups[at] in members:
            members[shape.groups[at]].append(at)
    names = {at: node_name(shape.units[at].node) for units in members.values() for at in units}
    taken = {*shape.after, *(unit.tasks[0].partition(".")[0] for unit in shape.units)}
    parts: dict[int, str] = {}
    for group, units in members.items():
        folders = {at: graph.nodes[shape.units[at].node].path.split("/")[:-1] for at in units}
        homes = untangle(dict(_by_folder(units, folders, sizes, limit)), units, parents)
        buckets: dict[str, list[int]] = {}
        for at in units:
            buckets.setdefault(homes[at], []).append(at)
        for bucket, held in sorted(buckets.items()):
            for number, piece in enumerate(_pieces(_parents_first(held, parents, names), names, sizes, limit)):
                words = [group, bucket.rstrip("/"), f"from_{names[piece[0]]}" if number else ""]
                parts |= dict.fromkeys(piece, _new_name("_".join(filter(None, words)), taken))
    return shape._replace(parts=parts)


def _by_folder(
    units: list[int], folders: Mapping[int, list[str]], sizes: Sequence[int], limit: int
) -> Iterator[tuple[int, str]]:
    """Each unit with its bucket: the outermost folder that fits, named without the folders that all share."""
    stack = [(units, 0, "")]
    while stack:
        held, depth, name = stack.pop()
        if sum(sizes[at] for at in held) <= limit:
            yield from ((at, name or "all") for at in held)
            continue
        below: dict[str, list[int]] = {}
        for at in held:
            below.setdefault(folders[at][depth] if depth < len(folders[at]) else "", []).append(at)
        loose = below.pop("", [])
        for folder in [folder for folder, inside in below.items() if len(inside) < min(_SMALLEST_FOLDER, limit // 2)]:
            loose += below.pop(folder)
        for folder, inside in below.items():
            holds_nearly_all = len(inside) > 0.9 * len(held)  # as models/ does, beside a few seeds and tests
            stack.append(
                (inside, depth + 1, name if holds_nearly_all and len(below) == 1 else f"{name}_{folder}".strip("_"))
            )
        yield from ((at, name or "other") for at in loose)


def _parents_first(held: list[int], parents: Mapping[int, list[int]], names: Mapping[int, str]) -> list[int]:
    depth: dict[int, int] = {}
    for at in held:
        depth[at] = 1 + max((depth.get(parent, 0) for parent in parents.get(at, ())), default=0)
    return sorted(held, key=lambda at: (depth[at], names[at], at))


def _pieces(held: list[int], names: Mapping[int, str], sizes: Sequence[int], limit: int) -> Iterator[list[int]]:
    """Cut before the name with the lowest hash, again and again, but not close to an end."""
    before = [0, *accumulate(sizes[at] for at in held)]
    ranks = [crc32(names[at].encode()) * 2654435761 % 2**32 for at in held] if before[-1] > limit else []
    stack = [(0, len(held))]
    while stack:
        start, end = stack.pop()
        if before[end] - before[start] <= limit:
            yield held[start:end]
            continue
        margin = max(1, min(limit // 3, (end - start) // 3))
        cut = min(range(start + margin, end - margin + 1), key=ranks.__getitem__)
        stack += [(cut, end), (start, cut)]


def _new_name(words: str, taken: set[str]) -> str:
    name = stem = re.sub(r"[^\w-]", "_", words)[:_LONGEST_NAME]
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name
