"""Files that differ between two checkouts, and that a task may open because one of its values has their name."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from cosmos_shaper.dagfile.child import THIS_FILE, Checkouts, stand_in_for
from cosmos_shaper.dagfile.loaded import Dag, Parse
from cosmos_shaper.dagfile.verify.arguments import DIGEST
from cosmos_shaper.dagfile.verify.comparison import NotCompared, owners_in
from cosmos_shaper.dagfile.verify.mentions import (
    data_in,
    imported_in,
    is_an_ending,
    names_in,
    strings_in,
    with_parents,
    words_in,
)
from cosmos_shaper.dagfile.verify.twin_files import READ_BY_DBT, Twins, twin_files
from cosmos_shaper.runtime.found_by_name import IMPORTERS

# The dbt project is outside the comparison, and a plan is compared as the DAG that it makes.
_NAME_DBT_S_FILES = frozenset({"extra_context", "manifest_filepath"})
_ONLY_SHOWN = frozenset({"doc", "doc_md", "doc_rst", "doc_json", "doc_yaml"})
_IGNORED = _NAME_DBT_S_FILES | _ONLY_SHOWN | {"template_ext", "templates_exts", "template_fields"}
_IGNORED_OF_A_DBT_TASK = _IGNORED | {"select", "exclude", "models", "its class's settings"}
_IGNORED_OF_A_DAG = _IGNORED | {"description", "tags"}
# An operator's extensions and fields, and a module's own path.
_NO_FILE_TO_OPEN = re.compile(r"'?templates?_(exts?|fields)(=|': )[\[(][^\])]*|(?<!\.)__file__='[^']*'")
_IN_A_CHECKOUT = re.compile(r"(<checkout\.*>)/?([\w./-]*)")
_FOLDERS = "|".join(sorted(READ_BY_DBT))
# In a path that is no selector, or as a string inside a value. A bare one is more often a task's id.
_A_FOLDER_OF_DBT = re.compile(
    rf"""(?<![\w.])(?<!path:)({_FOLDERS})\}}?/|/({_FOLDERS})(?![\w.-])|(?<=.['"])({_FOLDERS})['"](?!:)"""
)
_TAKE_A_FOLDER = frozenset({"cd", "pushd", "find", "ls", "cp", "sync", "rsync", "tar", "zip"})
_RUNS_A_MODULE = re.compile(r"-[a-zA-Z]{0,3}m")  # among Python's options
# As in `$PYTHON -m "$JOB"`.
_OF_A_VARYING_MODULE = r"""(?<![\w%-])(?<!commit )-[a-zA-Z]{0,3}m((\s|\\n?)+["']?[${%]| *["'](?![\w$]))"""
_STARTS_PYTHON_ON_A_MODULE = re.compile(  # or on a program in the command, which may import one
    rf"python[\w.]*['\", ]+(-\w+['\", ]+)*(-[a-zA-Z]{{0,3}}[cm]|-? *<<)|{_OF_A_VARYING_MODULE}"
)
_IMPORTS_BY_NAME = re.compile(
    rf"\b({'|'.join(sorted(IMPORTERS))}|runpy|spec_from_file_location|pydoc|find_spec)\b"
    rf"|\b(exec|eval)\(|{_OF_A_VARYING_MODULE}"
)
_MOST_CHARACTERS_SEARCHED = 2**20
_MOST_PARTS_OF_A_MODULE = 8
_DIFFERS = "differs between the checkouts"


def changed_named_files(
    parse: Parse, checkouts: list[Checkouts], dag_files: Sequence[str], files: list[Twins]
) -> Iterator[NotCompared]:
    """`dag_files` are BEFORE, then AFTER's."""
    search = _Search(parse, checkouts, dag_files, files)
    of_calls = [(call, search.doubt_about(given)) for call, given in dict.fromkeys(parse.library_calls)]
    for dag in parse.dags:
        if any(twins.differ() for twins in search.by_name.get(".airflowignore", ())):
            yield NotCompared(dag.dag_id, None, ".airflowignore", f"{_DIFFERS}, and may hide the file")
        yield from (NotCompared(dag.dag_id, None, call, reason) for call, reason in of_calls if reason)
        for task_id, argument, text in _arguments_in(dag):
            if reason := search.doubt_about(text):
                yield NotCompared(dag.dag_id, task_id, argument, reason)


def _arguments_in(dag: Dag) -> Iterator[tuple[str | None, str, str]]:
    """Those that may name a file: each with its task's id, its name and its text."""
    for task_id, owner in owners_in(dag):
        of_a_task = _IGNORED_OF_A_DBT_TASK if _is_dbt_s(owner.arguments) else _IGNORED
        ignored = of_a_task if task_id else _IGNORED_OF_A_DAG
        yield from ((task_id, name, text) for name, text in owner.arguments.items() if name not in ignored)


def _is_dbt_s(arguments: dict[str, str]) -> bool:
    return "extra_context" in arguments or arguments.get("operator_class", "").startswith("cosmos.")


class _Search:
    """By a file's name alone, since its folder may be put together at run time, or be the deployment's."""

    def __init__(self, parse: Parse, checkouts: list[Checkouts], dag_files: Sequence[str], files: list[Twins]) -> None:
        self._parts, self._imported, self._files = parse.parts, set(map(Path, parse.modules)), files
        self._dag_files = Twins(*(Path(os.path.abspath(file)) for file in dag_files[:2]))
        self._roots = {stand_in_for(number): pair for number, pair in enumerate(checkouts)}
        is_renamed = self._dag_files.own.name != self._dag_files.other.name
        self._moved = [THIS_FILE] if checkouts and is_renamed else []
        if len(checkouts) > 1:  # it has another place in its `dags` folder
            self._moved = [THIS_FILE, f"{stand_in_for(0)}'"]
        self.by_name: dict[str, list[Twins]] = {}  # by its last word
        self._by_module = {self._dag_files.other.stem: [self._dag_files]}
        # These change in most pull requests, so an ending alone names none.
        self._of_dbt = set(twin_files(checkouts, dag_files, of_dbt=True) if files else ())
        for twins in [*files, *sorted(self._of_dbt)]:
            for word in words_in(twins.own.name)[-1:]:
                self.by_name.setdefault(word, []).append(twins)
            if twins.own.name == "__main__.py":  # Python runs it when it is given the folder
                self.by_name.setdefault(twins.own.parent.name, []).append(twins)
            for module in _module_names(twins.own):
                self._by_module.setdefault(module, []).append(twins)
        # The module's name may then stand in any other value.
        self._runs_a_module = bool(checkouts) and any(map(_STARTS_PYTHON_ON_A_MODULE.search, _texts_in(parse)))
        self._unchanged: set[str | Twins] = set()  # texts and files that lead to no changed file

    def doubt_about(self, text: str) -> str | None:
        if text in self._unchanged:
            return None
        pending: list[str | Twins] = [text]
        seen = set(pending)
        for source in pending:
            if isinstance(source, str):
                described = self._parts.get(source, source)
                if any(stand_in in described for stand_in in self._moved):
                    return "has the path of the DAG file, which has moved"
                found = self._named_by_value(described)
            elif source.differ():
                return f"may name the file {source.own.name}, which {_DIFFERS}"
            else:  # a script or a template may name another
                found = self._named_by_file(source.own)
            more = [named for named in dict.fromkeys(found) if named not in seen and named not in self._unchanged]
            pending += more
            seen.update(more)
        self._unchanged |= seen
        return None

    def _named_by_value(self, described: str) -> Iterator[str | Twins]:
        yield from (digest for digest in DIGEST.findall(described) if digest in self._parts)
        if not (self._roots or THIS_FILE in described):
            return
        described = _NO_FILE_TO_OPEN.sub(" ", described)
        text = strings_in(described)
        if THIS_FILE in text:
            yield self._dag_files
        for stand_in, path in _IN_A_CHECKOUT.findall(text):
            own, other = (Path(root, path) for root in self._roots.get(stand_in, ("", "")))
            if os.path.exists(own) != os.path.exists(other):
                yield Twins(own, other)
        yield from self._named_in(text)
        data = data_in(described) if self._of_dbt or self._runs_a_module else ""
        if self._of_dbt:
            yield from self._in_dbt_s_folders(described, data)
        for word in words_in(data) if self._runs_a_module else ():
            named = (twins for name in (word, word.removeprefix("-m")) for twins in self._by_module.get(name, ()))
            yield from (twins for twins in named if twins != self._dag_files)  # its name is often the DAG's id

    def _named_by_file(self, path: Path) -> Iterator[Twins]:
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS_SEARCHED)
        yield from self._named_in(text)
        yield from self._in_dbt_s_folders("", text)
        if _IMPORTS_BY_NAME.search(text):
            yield from self._changed_modules

    @cached_property
    def _changed_modules(self) -> list[Twins]:
        return [twins for twins in self._files if twins.own.suffix == ".py" and twins.differ_in_code()]

    def _in_dbt_s_folders(self, source: str, text: str) -> Iterator[Twins]:
        """`text` has the strings of `source`, without their quotes and escapes."""
        folders = {name for match in _A_FOLDER_OF_DBT.findall(f"{source}\n{text}") for name in match if name}
        words = words_in(text.replace("path:models", ""))
        if any(is_an_ending(word) or word in _TAKE_A_FOLDER for word in words):
            folders |= READ_BY_DBT.intersection(words)
        for folder in sorted(folders):
            yield from (twins for twins in self._changed_for_dbt if folder in twins.own.parts)

    @cached_property
    def _changed_for_dbt(self) -> list[Twins]:
        return sorted(filter(Twins.differ, self._of_dbt))

    def _named_in(self, text: str) -> Iterator[Twins]:
        words = words_in(text)
        for word in words:
            yield from (twins for name in names_in(word) for twins in self.by_name.get(name, ()))
            if is_an_ending(word):
                names = (name for name in self.by_name if name.endswith(word) and name != "manifest.json")
                yield from (twins for name in names for twins in self.by_name[name] if twins not in self._of_dbt)
            elif "." in word:  # a module that the DAG file has imported is compared as code
                yield from (twins for twins in self._by_module.get(word, ()) if self._imported.isdisjoint(twins))
        for module in [*imported_in(text), *(words if any(map(_RUNS_A_MODULE.fullmatch, words)) else ())]:
            yield from (twins for name in with_parents(module) for twins in self._by_module.get(name, ()))


def _texts_in(parse: Parse) -> set[str]:
    arguments = (text for dag in parse.dags for task in dag.tasks.values() for text in task.arguments.values())
    return {text for text in (*arguments, *parse.parts.values()) if "-" in text or "<<" in text}


def _module_names(file: Path) -> Iterator[str]:
    """From each folder that may be on the import path. `jobs.` stands for any module in `jobs`."""
    if file.suffix == ".py":
        parts = file.parent.parts if file.stem in ("__init__", "__main__") else (*file.parent.parts, file.stem)
        for length in range(1, _MOST_PARTS_OF_A_MODULE + 1):
            yield ".".join(parts[-length:])
            yield ".".join(file.parent.parts[-length:]) + "."
