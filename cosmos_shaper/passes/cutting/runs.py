"""Cutting units into runs of a limited length, each of which waits only for runs before it.

The units are put in an order that keeps parents first and folders together, and neighbours are then joined, the
closest kin first, for as long as they fit. So any two runs side by side hold more than the limit, and there are fewer
than twice the least possible. All choices rest on paths: a new model moves others only where a run is full.
"""

from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix

Key = tuple[str, ...]  # a unit's folders, an empty string, and the letters of its name
Parents = Mapping[str, Sequence[str]]
_Gap = tuple[int, int]  # how far apart two neighbours are

_NEARLY_FULL = 0.7


def in_waves(units: Sequence[str], parents: Parents, ranks: Mapping[str, int]) -> list[tuple[int, list[str]]]:
    """The units of each rank in turn. Those that need one of a later rank wait for the next wave, which is given too.

    `units` come parents first, and so do those in each list.
    """
    place: dict[str, tuple[int, int]] = {}
    for unit in units:
        rank, wave = ranks[unit], 0
        for parent in parents.get(unit, ()):
            if parent in place:
                parent_wave, parent_rank = place[parent]
                wave = max(wave, parent_wave + (parent_rank > rank))
        place[unit] = (wave, rank)
    lists: dict[tuple[int, int], list[str]] = {}
    for unit in units:
        lists.setdefault(place[unit], []).append(unit)
    return [(wave, lists[wave, rank]) for wave, rank in sorted(lists)]


def cut_into_runs(units: Sequence[str], parents: Parents, keys: Mapping[str, Key], limit: int) -> list[list[str]]:
    """`units` come parents first."""
    gaps, pieces = zip(*_pieces(units, parents, keys, limit), strict=True)
    sizes = [len(piece) for piece in pieces]  # of each run, at its first piece
    first_of = list(range(len(pieces)))  # a run's first piece, at its last
    last_of = list(range(len(pieces)))  # and its last, at its first
    closest_first = sorted(range(1, len(pieces)), key=gaps.__getitem__)
    # Small runs join each other first. Topping up a nearly full one would leave it no room for a new model.
    for largest in (_NEARLY_FULL * limit, limit):
        apart = []
        for right in closest_first:
            left = first_of[right - 1]
            if sizes[left] + sizes[right] <= limit and max(sizes[left], sizes[right]) <= largest:
                sizes[left] += sizes[right]
                last_of[left] = last_of[right]
                first_of[last_of[right]] = left
            else:
                apart.append(right)
        closest_first = apart
    runs, first = [], 0
    while first < len(pieces):
        runs.append([unit for piece in pieces[first : last_of[first] + 1] for unit in piece])
        first = last_of[first] + 1
    return runs


def _pieces(
    units: Sequence[str], parents: Parents, keys: Mapping[str, Key], limit: int
) -> Iterator[tuple[_Gap, Sequence[str]]]:
    """The largest parts of the tree of paths that fit, in order, each with its gap to the one before."""
    stack: list[tuple[_Gap, Sequence[str]]] = [((0, 0), units)]
    while stack:
        gap, held = stack.pop()
        if len(held) <= limit:
            yield gap, held
            continue
        depth = len(commonprefix([keys[unit] for unit in held]))
        ranks = {name: rank for rank, name in enumerate(sorted({keys[unit][depth] for unit in held}))}
        below: list[tuple[_Gap, Sequence[str]]] = []
        previous = ""
        for wave, branch in in_waves(held, parents, {unit: ranks[keys[unit][depth]] for unit in held}):
            # By the leading bits that two neighbours share, a new branch between them leaves their gap as it was.
            bits = "".join(f"{number:021b}" for number in (wave, *map(ord, keys[branch[0]][depth])))
            below.append(((-depth, -len(commonprefix([previous, bits]))) if below else gap, branch))
            previous = bits
        stack += reversed(below)
