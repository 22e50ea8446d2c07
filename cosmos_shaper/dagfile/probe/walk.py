"""One walk over all that a value reaches, to a text that is the same in two processes when the values are."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from cosmos_shaper.dagfile.probe.contents import contents_of
from cosmos_shaper.dagfile.probe.fields import LITERALS, Contents
from cosmos_shaper.dagfile.probe.markers import marker_names
from cosmos_shaper.dagfile.probe.marks import RUNS_ON_IMPORT
from cosmos_shaper.dagfile.probe.sharing import Sharing
from cosmos_shaper.dagfile.probe.words import marks_in

_LONGEST_PART = 200
_MOST_REPEATS = 500_000  # a cycle is walked again from each value by which it is entered
_TANGLED = "holds objects that refer to each other in too many ways to compare"


class Described(NamedTuple):
    text: str
    doubts: frozenset[str]  # why the text does not say everything, and the marks that it carries


class _Visit:
    def __init__(self, value: Any, contents: Contents, position: int) -> None:
        self.value, self.contents, self.position = value, contents, position
        self.members = iter(contents.members)
        self.texts: list[str] = []
        self.doubts = frozenset(contents.doubts)
        self.earliest_reached = position

    def add(self, member: Described) -> None:
        self.texts.append(member.text)
        if member.doubts:
            self.doubts |= member.doubts


class Walk:
    """A long text is kept in `parts` and stands as its digest, so a shared value is written once."""

    def __init__(
        self, stand_ins: Mapping[str, str] | None = None, dags: Iterable[Any] = (), running: str | None = None
    ) -> None:
        """`stand_ins` name each path that differs between two loads and means the same.

        `dags` are compared apart. On a worker, only the one that is `running` is.
        """
        self._dags, self._running = {id(dag) for dag in dags}, running
        self._marker_names: dict[int, str] = {}
        self._modules_searched = 0
        self.sharing = Sharing()
        self.parts: dict[str, str] = {}
        self.rendered: dict[object, tuple[dict[str, str | None], list[str]]] = {}  # the template files found so far
        self._stand_ins = sorted((stand_ins or {}).items(), key=lambda pair: -len(pair[0]))  # one may hold another
        self._known: dict[int, tuple[Any, Described]] = {}  # holding the value keeps its id from being used again
        self._in_cycles: dict[int, _Visit] = {}
        self._cycle_of: dict[int, int] = {}
        self._most_repeats = _MOST_REPEATS
        self._marked = lru_cache(maxsize=1024)(self._with_marks)  # most of a task's texts are also the last one's

    def describe(self, value: Any) -> Described:
        if type(value) in LITERALS or (type(value) in (list, dict, tuple) and not value):  # most arguments are
            return self._plain(repr(value), frozenset())
        modules = len(sys.modules)
        described = self._search(value)
        if len(sys.modules) == modules or not any(doubt.startswith(RUNS_ON_IMPORT) for doubt in described.doubts):
            return described
        # It has imported a module that may have changed what was described before, as by filling a registry.
        self._forget_texts()
        return self._search(value)

    def forget_values(self) -> None:
        self._forget_texts()
        self.sharing, self.rendered = Sharing(), {}

    def _forget_texts(self) -> None:
        self._known, self._in_cycles, self._cycle_of = {}, {}, {}

    def _search(self, value: Any) -> Described:
        """Tarjan's search for cycles, without recursion.

        A cycle is written from the value by which it is entered, so no text depends on what was described before.
        """
        path = [_Visit(None, Contents("", [value]), -1)]
        unfinished: list[_Visit] = []
        positions: dict[int, int] = {}
        repeats = 0
        while True:
            visit = path[-1]
            for member in visit.members:
                key = id(member)
                if type(member) in LITERALS:
                    visit.texts.append(repr(member))
                elif key in positions:
                    visit.earliest_reached = min(visit.earliest_reached, positions[key])
                    visit.texts.append(f"<cycle {positions[key] - visit.position}>")
                elif key in self._known and self._cycle_of.get(key, 0) != self._cycle_of.get(id(visit.value)):
                    visit.add(self._known[key][1])
                else:
                    repeats += key in self._in_cycles
                    if repeats > self._most_repeats:
                        self._most_repeats = _MOST_REPEATS // 100  # every other task may hold the same
                        return Described("<objects>", frozenset({_TANGLED}))
                    contents = self._in_cycles[key].contents if key in self._in_cycles else self._contents_of(member)
                    positions[key] = len(unfinished)
                    unfinished.append(_Visit(member, contents, len(unfinished)))
                    path.append(unfinished[-1])
                    break
            else:
                path.pop()
                if not path:
                    return self._plain(visit.texts[0], visit.doubts)
                described = self._shortened(self._plain(visit.contents.text(visit.texts), visit.doubts))
                path[-1].add(described)
                path[-1].earliest_reached = min(path[-1].earliest_reached, visit.earliest_reached)
                if visit.earliest_reached == visit.position:
                    self._known[id(visit.value)] = (visit.value, described)
                    self._close(unfinished[visit.position :], positions)
                    del unfinished[visit.position :]

    def _contents_of(self, value: Any) -> Contents:
        contents = contents_of(value)
        if contents.dag is not None and id(contents.dag) not in self._dags:
            return contents._replace(doubts=[f"reaches the DAG {contents.dag.dag_id}, which Airflow does not load"])
        if contents.dag is not None and self._running not in (None, contents.dag.dag_id):
            return contents._replace(
                doubts=[f"reaches the DAG {contents.dag.dag_id}, which a worker may build in part"]
            )
        if contents.is_marker:
            if self._modules_searched != len(sys.modules):
                self._marker_names, self._modules_searched = marker_names(), len(sys.modules)
            if name := self._marker_names.get(id(value)):
                return contents._replace(opening=f"{name} = {contents.opening}")
        return contents

    def _close(self, visits: list[_Visit], positions: dict[int, int]) -> None:
        for visit in visits:
            del positions[id(visit.value)]
            if len(visits) > 1:
                self._in_cycles[id(visit.value)] = visit
                self._cycle_of[id(visit.value)] = id(visits[0].value)

    def _plain(self, text: str, doubts: frozenset[str]) -> Described:
        described = self._marked(text)
        return Described(described.text, doubts | described.doubts) if doubts else described

    def _with_marks(self, text: str) -> Described:
        for path, name in self._stand_ins:
            if path in text:
                text = re.sub(re.escape(path) + r"(?![\w.-])", name, text)
        return Described(text, frozenset(marks_in(text)))

    def _shortened(self, described: Described) -> Described:
        if len(described.text) <= _LONGEST_PART:
            return described
        digest = "#" + sha256(described.text.encode(errors="backslashreplace")).hexdigest()[:24]
        self.parts[digest] = described.text
        return Described(digest, described.doubts)
