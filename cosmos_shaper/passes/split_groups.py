"""--max-group-size: a big group's units go into parts nested inside it. No edge changes, so it is always safe.

Parts follow folders, and wait for each other in one direction only. Every choice rests on names, not on counts or
positions, so that a new model seldom moves another.
"""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from zlib import crc32

from cosmos_shaper.model.naming import node_name, unused_id
from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape, Unit, own_name
from cosmos_shaper.passes.cutting.acyclic import made_acyclic
from cosmos_shaper.predict.precedence import parents_first

_SMALLEST_FOLDER = 4  # in nodes; a smaller one joins the loose files beside it


def split_groups(shape: Shape, project: Project) -> Shape:
    limit = project.settings.passes["max_group_size"]
    members: dict[tuple[str, ...], list[Unit]] = {unit.groups: [] for unit in shape.units.values()}
    for unit in parents_first(shape):
        members[unit.groups].append(unit)
    parents: dict[str, list[str]] = {}
    for upstream, downstream in shape.unit_edges:
        parents.setdefault(downstream, []).append(upstream)
    names = {own_name(name) for path in (shape.groups, *members) for name in path}
    names.update(unit.tasks[0].split(".")[1] for unit in shape.units.values())  # a part's id lies beside theirs
    taken = {dag: set(names) for dag in project.dags or [""]}
    moved = []
    for path, units in members.items():
        if _task_count(units) <= limit:
            continue
        for bucket, held in _buckets([unit for unit in units if unit.nodes], parents, project, limit):
            for number, piece in enumerate(_pieces(_by_depth(held, parents), limit)):
                words = [own_name(path[-1]), bucket.rstrip("/"), f"from_{_name(piece[0])}" if number else ""]
                part = unused_id("_".join(filter(None, words)), taken[piece[0].dag])
                moved += [unit._replace(groups=(*path, part)) for unit in piece]
    return shape.with_units(moved)


def _task_count(units: list[Unit]) -> int:
    return sum(len(unit.tasks) for unit in units)


def _name(unit: Unit) -> str:
    return node_name(unit.nodes[0])


def _buckets(
    units: list[Unit], parents: Mapping[str, list[str]], project: Project, limit: int
) -> list[tuple[str, list[Unit]]]:
    folders = {unit.id: project.graph.nodes[unit.nodes[0]].path.split("/")[:-1] for unit in units}
    bucket_of = made_acyclic(dict(_by_folder(units, folders, limit)), list(folders), parents)
    buckets: dict[str, list[Unit]] = {}
    for unit in units:
        buckets.setdefault(bucket_of[unit.id], []).append(unit)
    return sorted(buckets.items())


def _by_folder(units: list[Unit], folders: Mapping[str, list[str]], limit: int) -> Iterator[tuple[str, str]]:
    """Each unit's id with its bucket: the outermost folder that fits, named without the folders that all share."""
    stack = [(units, 0, "")]
    while stack:
        held, depth, name = stack.pop()
        if _task_count(held) <= limit:
            yield from ((unit.id, name or "all") for unit in held)
            continue
        below: dict[str, list[Unit]] = {}
        for unit in held:
            path = folders[unit.id]
            below.setdefault(path[depth] if depth < len(path) else "", []).append(unit)
        loose = below.pop("", [])
        for folder in [folder for folder, inside in below.items() if len(inside) < min(_SMALLEST_FOLDER, limit // 2)]:
            loose += below.pop(folder)
        for folder, inside in below.items():
            holds_nearly_all = len(below) == 1 and len(inside) > 0.9 * len(held)  # as models/ does, beside a few seeds
            stack.append((inside, depth + 1, name if holds_nearly_all else f"{name}_{folder}".strip("_")))
        yield from ((unit.id, name or "other") for unit in loose)


def _by_depth(units: list[Unit], parents: Mapping[str, list[str]]) -> list[Unit]:
    depth: dict[str, int] = {}
    for unit in units:
        depth[unit.id] = 1 + max((depth.get(parent, 0) for parent in parents.get(unit.id, ())), default=0)
    return sorted(units, key=lambda unit: (depth[unit.id], _name(unit), unit.id))


def _pieces(units: list[Unit], limit: int) -> Iterator[list[Unit]]:
    """Cut before the name with the lowest hash, again and again, but not close to an end."""
    tasks_before = [0, *accumulate(len(unit.tasks) for unit in units)]
    ranks = [crc32(_name(unit).encode()) * 2654435761 % 2**32 for unit in units]
    stack = [(0, len(units))]
    while stack:
        start, end = stack.pop()
        if tasks_before[end] - tasks_before[start] <= limit:
            yield units[start:end]
            continue
        margin = max(1, min(limit // 3, (end - start) // 3))
        cut = min(range(start + margin, end - margin + 1), key=ranks.__getitem__)
        stack += [(cut, end), (start, cut)]
