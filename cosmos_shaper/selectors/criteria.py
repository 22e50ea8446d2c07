"""The other way round: few criteria with which dbt picks given nodes. dbt scans the whole project for each one."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from os.path import commonprefix

from cosmos_shaper.errors import UsageError
from cosmos_shaper.model.graph import BUILDABLE, DbtGraph

_BUILT_KINDS = BUILDABLE | {"function"}
_TEST_KINDS = frozenset({"test", "unit_test"})
_Named = tuple[str, str]  # a dotted fqn, with or without its package, and the node's id


def as_pattern(text: str) -> str:
    """With a wildcard for whatever dbt's syntax, or Airflow's templates, would take for their own."""
    return re.sub(r"[^\w.-]", "?", text)


def whole_name_pattern(fqn: Sequence[str]) -> str:
    """As a wildcard, the last letter makes dbt match the whole fqn, and not also a folder of that name."""
    pattern = as_pattern(".".join(fqn))
    return pattern if pattern.endswith("?") else f"{pattern[:-1]}[{pattern[-1]}]"


class Criteria:
    """Each criterion comes with the nodes that it picks by itself, before any test is added to them."""

    def __init__(self, graph: DbtGraph) -> None:
        self._graph = graph
        self._names: list[_Named] = []
        for node in graph.nodes.values():
            if fqn := node.raw.get("fqn") if node.kind != "source" else None:
                self._names += [(".".join(fqn), node.id), (".".join(fqn[1:]), node.id)]
        self._names.sort()
        self._versions = {
            key.split(".", 2)[2].replace(".", "_")
            for key, node in graph.nodes.items()
            if node.raw.get("version") is not None
        }
        self._built = self._of_kinds(_BUILT_KINDS)
        self._built_and_tests = self._of_kinds(_BUILT_KINDS | _TEST_KINDS)

    def exact(self, key: str) -> str:
        node, fqn = self._graph.nodes[key], self._fqn(key)
        plain, pattern = ".".join(fqn), whole_name_pattern(fqn)
        picked = self._matching(pattern)
        # Only a manifest shows that no folder has the node's name. dbt finds a version by its last two parts alone.
        is_plain = self._graph.is_manifest and plain == as_pattern(plain) and "_".join(fqn[-2:]) not in self._versions
        if picked == {key}:
            return f"fqn:{plain if is_plain and not self._matching(f'{plain}.*') else pattern}"
        others = [self._graph.nodes[other] for other in picked - {key}]
        if any((other.package, other.kind) == (node.package, node.kind) for other in others):
            raise UsageError(f"No selector tells {key} from {others[0].id}, so they cannot be batched. Rename one.")
        return f"fqn:{pattern},package:{node.package},resource_type:{node.kind}"

    def one_by_one(self, nodes: Iterable[str]) -> dict[str, set[str]]:
        return {self.exact(node): {node} for node in nodes}

    def by_prefix(self, nodes: Collection[str], tests: Collection[str], *, avoids_tests: bool) -> dict[str, set[str]]:
        """Folders and starts of names that hold no other node, and if asked, no other test either."""
        by_start: dict[str, dict[str, str]] = {}
        names = self._built_and_tests if avoids_tests else self._built
        for node, name, shared in _shared_with_others(self._full_names(nodes), names, {*nodes, *tests}):
            package_end = name.index(".") + 1
            start = name[: max(shared + 1, package_end)] if shared < len(name) else f"{name} alone"
            by_start.setdefault(start, {})[node] = name
        found: dict[str, set[str]] = {}
        for start, members in by_start.items():
            # The longest start that they share, so that a later model elsewhere is unlikely to match it too.
            common = commonprefix(list(members.values()))
            folder = common[: common.rindex(".") + 1]
            pattern = f"{as_pattern(folder if len(folder) >= len(start) else common)}*"
            picked = self._matching(pattern) if len(members) > 1 or len(folder) >= len(start) else set()
            built = {key for key in picked if self._graph.nodes[key].kind in _BUILT_KINDS}
            found |= {f"fqn:{pattern}": picked} if built and built.issubset(nodes) else self.one_by_one(members)
        return found

    def _full_names(self, nodes: Iterable[str]) -> list[_Named]:
        return sorted((".".join(self._fqn(node)), node) for node in nodes)

    def _fqn(self, key: str) -> list[str]:
        fqn: list[str] = self._graph.nodes[key].raw.get("fqn") or []
        if len(fqn) < 2:
            raise UsageError(f"Batches select by 'fqn', which {key} lacks. Add it to dbt's --output-keys.")
        return fqn

    def _of_kinds(self, kinds: Collection[str]) -> list[_Named]:
        return [named for named in self._names if self._graph.nodes[named[1]].kind in kinds]

    def _matching(self, pattern: str) -> set[str]:
        start = re.split(r"[*?\[]", pattern, maxsplit=1)[0]
        following = (self._names[place] for place in range(bisect_left(self._names, (start,)), len(self._names)))
        candidates = takewhile(lambda named: named[0].startswith(start), following)
        if pattern == f"{start}*":
            return {key for _, key in candidates}
        if "?" not in pattern:  # a whole name, for which a compiled pattern would be the main cost
            return {key for name, key in candidates if name == start + pattern[-2]}
        return {key for name, key in candidates if fnmatchcase(name, pattern)}


def _shared_with_others(
    wanted: Sequence[_Named], names: Sequence[_Named], allowed: Collection[str]
) -> Iterator[tuple[str, str, int]]:
    """Each wanted node and its name, with the longest start that it shares with a node that is not allowed."""
    before, after = "", ""
    end = -1  # of the stretch of allowed names in which the last one lay
    for name, node in wanted:
        place = bisect_left(names, (name, node))
        if place > end:
            start = end = place
            while start and names[start - 1][1] in allowed:
                start -= 1
            while end + 1 < len(names) and names[end + 1][1] in allowed:
                end += 1
            before, after = names[start - 1][0] if start else "", names[end + 1][0] if end + 1 < len(names) else ""
        yield node, name, max(len(commonprefix([name, before])), len(commonprefix([name, after])))
