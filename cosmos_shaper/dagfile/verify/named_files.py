"""Files that differ between two checkouts, and that a task may open because one of its values has their name."""

import filecmp
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.loaded import Dag, Parse, Task
from cosmos_shaper.dagfile.verify.arguments import DIGEST
from cosmos_shaper.dagfile.verify.comparison import NotCompared

_WORD = re.compile(r"[\w.-]+")
_NOT_ENTERED = frozenset({".git", "__pycache__", "node_modules", "site-packages", "dbt_packages"})
# The dbt project is outside the comparison, and a plan is compared as the DAG that it makes.
_NAME_DBT_S_FILES = frozenset({"extra_context", "manifest_filepath"})
_ONLY_SHOWN = frozenset({"doc", "doc_md", "doc_rst", "doc_json", "doc_yaml", "description"})
_IGNORED = _NAME_DBT_S_FILES | _ONLY_SHOWN | {"template_ext", "templates_exts"}
_EXTENSIONS = re.compile(r"templates?_exts?(=|': )[\[(][^\])]*")  # these are the ends of no name in particular
_MOST_BYTES_SEARCHED = 2**20


def changed_named_files(parse: Parse, checkouts: list[Checkouts]) -> Iterator[NotCompared]:
    search = _Search(parse, checkouts)
    if not search.twins:
        return
    for dag in parse.dags:
        owners: list[tuple[str | None, Dag | Task]] = [(None, dag), *dag.tasks.items()]
        for task_id, owner in owners:
            for argument, text in owner.arguments.items():
                if argument not in _IGNORED and (name := search.changed_file_in(text)):
                    reason = f"may name the file {name}, which differs between the checkouts"
                    yield NotCompared(dag.dag_id, task_id, argument, reason)


class _Search:
    """By a file's name alone, since its folder may be put together at run time, or be the deployment's."""

    def __init__(self, parse: Parse, checkouts: list[Checkouts]) -> None:
        self._parts, modules = parse.parts, set(parse.modules)  # these are compared as code
        self.twins: dict[str, list[tuple[Path, Path]]] = {}
        for own, other in _files_in_both(checkouts):
            if modules.isdisjoint((str(own), str(other))):
                self.twins.setdefault(own.name, []).append((own, other))
        self._unchanged: set[str] = set()  # texts and files' names that lead to no changed file

    def changed_file_in(self, text: str) -> str | None:
        if text in self._unchanged or not ("." in text or "#" in text):
            return None
        pending, seen = [text], {text}
        for key in pending:
            twins = self.twins.get(key, ())
            if any(not filecmp.cmp(own, other, shallow=False) for own, other in twins):
                return key
            # A script or a template may name another.
            texts = [_start_of(own) for own, _ in twins] if twins else [self._parts.get(key, key)]
            more = {found for inner in texts for found in self._named_in(inner)} - seen - self._unchanged
            pending += sorted(more)
            seen |= more
        self._unchanged |= seen
        return None

    def _named_in(self, text: str) -> Iterator[str]:
        yield from self._parts.keys() & set(DIGEST.findall(text))
        for word in {word for word in _WORD.findall(_EXTENSIONS.sub("", text)) if "." in word[:-1]}:
            if word in self.twins:
                yield word
            elif word[0] in "._-" and not word.endswith(".py"):  # the end of a name, as in f"{table}.sql"
                yield from (name for name in self.twins if name.endswith(word) and name != "manifest.json")


def _files_in_both(checkouts: list[Checkouts]) -> Iterator[tuple[Path, Path]]:
    folders = [(Path(own), Path(other)) for own, other in checkouts]
    for own, other in folders:
        if not all(os.access(folder, os.R_OK | os.X_OK) for folder in (own, other)):
            continue
        for name in sorted(set(os.listdir(own)).intersection(os.listdir(other)) - _NOT_ENTERED):
            pair = own / name, other / name
            if all(path.is_dir() and not path.is_symlink() for path in pair):
                folders.append(pair)
            elif all(os.access(path, os.R_OK) and path.is_file() for path in pair):
                yield pair


def _start_of(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MOST_BYTES_SEARCHED)
