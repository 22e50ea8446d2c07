"""Tasks that name a folder in which the checkouts differ, and so may open a file without holding its name."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from cosmos_shaper.dagfile.child import Checkouts
from cosmos_shaper.dagfile.loaded import Parse
from cosmos_shaper.dagfile.verify.arguments import Texts
from cosmos_shaper.dagfile.verify.comparison import NotCompared, owners_in
from cosmos_shaper.dagfile.verify.mentions import data_in, strings_in, words_in
from cosmos_shaper.dagfile.verify.twin_files import Twins, changed_files

UNSORTED_LISTINGS = ("glob", "iglob", "rglob", "iterdir", "listdir", "scandir")
_LISTINGS = (*UNSORTED_LISTINGS, "walk", "iter_modules", "list_templates", "copytree", "make_archive")
_LISTS = re.compile(
    rf"(LOAD_\w+ |=glob\.|=posix\.)({'|'.join(_LISTINGS)})\b"
    r"|[\w\"}]/\w*\*|\bin \*|\b(ls|find) [^']*([/$|]| -\w)"  # in a shell
)
_URL = re.compile(r"\w://[^\s']*")


def _lists(text: str) -> bool:
    return bool(_LISTS.search(text) and _LISTS.search(_URL.sub("", text)))


def listed_folders(parse: Parse, checkouts: list[Checkouts], files: list[Twins]) -> Iterator[NotCompared]:
    if not files:
        return
    texts = Texts(parse.parts)
    lists = texts.search(_lists)
    roots = set(map(Path, checkouts[-1]))

    @cache
    def changed_by_folder() -> dict[str, str]:
        """For each folder's name, a file in or below it."""
        changed = changed_files(files, parse.modules)
        return {name: twins.own.name for twins in changed for name in _folders_of(twins.own, roots)}

    @cache
    def changed_file(text: str) -> str | None:
        return next(filter(None, map(changed_by_folder().get, _folder_names_in(texts.in_full(text)))), None)

    for dag in parse.dags:
        for task_id, owner in owners_in(dag):
            listers = [argument for argument, text in owner.arguments.items() if lists(text)]
            if listers and (name := next(filter(None, map(changed_file, owner.arguments.values())), None)):
                reason = f"may list the folder of {name}, which differs between the checkouts"
                yield NotCompared(dag.dag_id, task_id, listers[0], reason)


def in_named_folders(parse: Parse, checkouts: list[Checkouts], files: list[Twins]) -> list[Twins]:
    """A task may hand such a folder to a program, as to `zip` or `spark-submit`."""
    if not files:
        return []
    arguments = {text for dag in parse.dags for _, owner in owners_in(dag) for text in owner.arguments.values()}
    named = {word for text in (*arguments, *parse.parts.values()) for word in words_in(data_in(text))}
    roots = set(map(Path, checkouts[-1]))
    return [twins for twins in files if not named.isdisjoint(_folders_of(twins.own, roots))]


def _folders_of(file: Path, roots: set[Path]) -> Iterator[str]:
    """Not the folder of DAGs, which the path of every module names."""
    for folder in file.parents:
        if folder in roots or folder.name == "dags":
            return
        yield folder.name


def _folder_names_in(described: str) -> Iterator[str]:
    for word in words_in(strings_in(_URL.sub("", described))):
        yield from (word, word.rpartition(".")[2])  # it may be a package
