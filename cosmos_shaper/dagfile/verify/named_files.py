"""Files that differ between two checkouts, and that a task may open because one of its values has their name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cosmos_shaper.dagfile.loaded import Dag, Parse, Task
from cosmos_shaper.dagfile.verify.arguments import DIGEST
from cosmos_shaper.dagfile.verify.comparison import NotCompared
from cosmos_shaper.dagfile.verify.twin_files import Twins

# The dbt project is outside the comparison, and a plan is compared as the DAG that it makes.
_NAME_DBT_S_FILES = frozenset({"extra_context", "manifest_filepath"})
_ONLY_SHOWN = frozenset({"doc", "doc_md", "doc_rst", "doc_json", "doc_yaml", "description"})
_IGNORED = _NAME_DBT_S_FILES | _ONLY_SHOWN | {"template_ext", "templates_exts"}
# An operator's extensions, a module's own path, and the placeholders of `%` and the shell.
_NO_PART_OF_A_NAME = re.compile(r"templates?_exts?(=|': )[\[(][^\])]*|__file__='[^']*|%(\(\w+\))?\w|\$\w+")
_WORD = re.compile(r"[\w.-]+")
_RUN_AS_A_MODULE = re.compile(r"""(?:(?<![\w-])-m['", ]+|import of )([\w.]+)""")
_IMPORT = re.compile(r"^\s*(?:from|import)\s+(.*\([^)]*|.*)", re.MULTILINE)
_MOST_CHARACTERS_SEARCHED = 2**20
_DIFFERS = "differs between the checkouts"


def changed_named_files(parse: Parse, files: Iterable[Twins]) -> Iterator[NotCompared]:
    search = _Search(parse.parts, files)
    for dag in parse.dags if search.twins else ():
        if any(twins.differ() for twins in search.twins.get(".airflowignore", ())):
            yield NotCompared(dag.dag_id, None, ".airflowignore", f"{_DIFFERS}, and may hide the file")
        owners: list[tuple[str | None, Dag | Task]] = [(None, dag), *dag.tasks.items()]
        for task_id, owner in owners:
            for argument, text in owner.arguments.items():
                if argument not in _IGNORED and (name := search.changed_file_in(text)):
                    yield NotCompared(dag.dag_id, task_id, argument, f"may name the file {name}, which {_DIFFERS}")


class _Search:
    """By a file's name alone, since its folder may be put together at run time, or be the deployment's."""

    def __init__(self, parts: Mapping[str, str], files: Iterable[Twins]) -> None:
        self._parts = parts
        self.twins: dict[str, list[Twins]] = {}  # by the last word of the name
        for twins in files:
            name = f"{twins.own.parent.name}.py" if twins.own.name == "__init__.py" else twins.own.name
            for word in _WORD.findall(name)[-1:]:
                self.twins.setdefault(word, []).append(twins)
        self._unchanged: set[str | Twins] = set()  # texts and files that lead to no changed file

    def changed_file_in(self, text: str) -> str | None:
        if text in self._unchanged:
            return None
        pending: list[str | Twins] = [text]
        seen = set(pending)
        for source in pending:
            if isinstance(source, str):
                found = self._named_in(self._parts.get(source, source))
            elif source.differ():
                return source.own.name
            else:
                found = self._named_in_file(source.own)
            more = [named for named in dict.fromkeys(found) if named not in seen and named not in self._unchanged]
            pending += more
            seen.update(more)
        self._unchanged |= seen
        return None

    def _named_in_file(self, path: Path) -> Iterator[str | Twins]:
        """A script or a template may name another."""
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS_SEARCHED)
        yield from self._named_in(text)
        if path.suffix == ".py":
            yield from self._modules(_IMPORT.findall(text))

    def _named_in(self, text: str) -> Iterator[str | Twins]:
        yield from (digest for digest in DIGEST.findall(text) if digest in self._parts)
        yield from self._modules(_RUN_AS_A_MODULE.findall(text))
        for word in dict.fromkeys(_WORD.findall(_NO_PART_OF_A_NAME.sub(" ", text))):
            yield from self.twins.get(word, ())
            if word[0] in "._-" and os.path.splitext(f"a{word}")[1][1:]:  # the end of a name, as in f"{table}.sql"
                names = (name for name in self.twins if name.endswith(word) and name != "manifest.json")
                yield from (twins for name in names for twins in self.twins[name])

    def _modules(self, dotted_names: list[str]) -> Iterator[Twins]:
        for name in re.findall(r"\w+", " ".join(dotted_names)):
            yield from self.twins.get(f"{name}.py", ())
