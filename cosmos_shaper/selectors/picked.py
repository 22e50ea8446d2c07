"""A set of nodes, of which the input may leave some in doubt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple


class Picked(NamedTuple):
    sure: set[str]
    doubts: Mapping[str, str] = {}  # nodes that dbt may or may not pick, each with what the input fails to tell

    def may_hold(self, key: str) -> bool:
        return key in self.sure or key in self.doubts

    def widened(self, widen: Callable[[set[str]], set[str]]) -> "Picked":
        """`widen` must give no less for a larger set."""
        sure = widen(self.sure)
        if not self.doubts:
            return Picked(sure)
        reason = self.doubts[min(self.doubts)]
        return Picked(sure, {key: self.doubts.get(key, reason) for key in widen({*self.sure, *self.doubts}) - sure})

    def doubting(self, keys: Iterable[str], reason: str) -> "Picked":
        return Picked(self.sure, {**{key: reason for key in keys if key not in self.sure}, **self.doubts})


def union(parts: Sequence[Picked]) -> Picked:
    if len(parts) == 1:
        return parts[0]
    sure = set[str]().union(*(part.sure for part in parts))
    return Picked(sure, {key: reason for key, reason in _doubts(parts).items() if key not in sure})


def intersection(parts: Sequence[Picked]) -> Picked:
    if len(parts) < 2:
        return parts[0] if parts else Picked(set())
    doubts = {key: reason for key, reason in _doubts(parts).items() if all(part.may_hold(key) for part in parts)}
    return Picked(set.intersection(*(part.sure for part in parts)), doubts)


def difference(parts: Sequence[Picked]) -> Picked:
    kept, dropped = parts[0], union(parts[1:])
    if not (dropped.sure or dropped.doubts):
        return kept
    doubts = {key: reason for key, reason in _doubts(parts).items() if kept.may_hold(key) and key not in dropped.sure}
    return Picked(kept.sure.difference(dropped.sure, doubts), doubts)


def _doubts(parts: Sequence[Picked]) -> dict[str, str]:
    return {key: reason for part in parts for key, reason in part.doubts.items()}


def lacks_key(key: str) -> str:
    return f"the input lacks the key {key!r}. Add it to the --output-keys of `dbt ls`, or pass manifest.json"
