"""Searching the templates and the user's code that a value reaches. It goes by their words, so it errs towards yes."""

from __future__ import annotations

import gc
import re
import sys
import weakref
from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import attrgetter, methodcaller
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from cosmos_shaper.runtime.compat import DAG, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.slicing.watched import Watched
from cosmos_shaper.runtime.templates import (
    files_named_by,
    is_notifier_class,
    is_rendering_method,
    notifier_files,
    template_files,
)
from cosmos_shaper.runtime.user_modules import FINDS_CODE, is_installed, module_of

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import Dag, Task

    _Known = dict[int, tuple[object, set[str]]]

GIVEN_TO_A_PLUGIN = (
    r"macros\.\w+\.\w+\((?:[^}]|\{[^{}]*\})*\b(dag|dag_run|task|ti|task_instance)\b(?!\.)"  # to one of its macros
)
_UNREADABLE = object()  # it may hold any word
_PLAIN = frozenset({int, float, bool, bytes, type(None)})
_QUICK_TO_SEARCH = 50  # values
_MOST_REPEATS = 20  # of a search from the start, or many tasks that share a config would take quadratic time
_SKIPPING = ("Branch", "BaseBranch", "ShortCircuit")  # how those operators' names begin
_READS_A_FILE = r"^( \.\S+)* \.(open|read_text|read_bytes)( |$)"  # among the words of code
_HOLD_PARAMS = ("ParamsDict", "Param")
_METHODS = ("pre_execute", "execute", "post_execute")
_TASKS_OF_A_DAG = frozenset({"task_dict", "task_group", "_task_group", "tasks_map", "edge_info"})
_ATTRIBUTES = ("task_", "tasks_", "get_", "upstream_", "downstream_", "priority_")  # how those about other tasks begin
_PLACEHOLDER = r"""\{(?:[^{}'"]|'[^{}']*'|"[^{}"]*")*\}"""  # most workers never compile it


class _IndirectReads:
    """A `getattr` and its name, or a template and its file. The two may lie in different functions."""

    def __init__(self) -> None:
        self.halves: set[str] = set()
        self.possible_halves: set[str] = set()  # of what an earlier search has been through
        self._words: list[str] = []

    def note_string(self, text: str) -> None:
        if text.replace(".", "").replace(",", "").isidentifier():  # also a path of attributes, or a list of them
            self._words.append(text.replace(",", " ."))

    @property
    def words(self) -> str:
        return " .".join(("", *self._words))


def _has_a_pair(halves: set[str]) -> bool:
    return halves >= {"getattr", "name"} or halves >= {"template", "file"}


class WordSearch:
    def __init__(self, pattern: str, dag: Dag, extensions: tuple[str, ...] = ()) -> None:
        self._pattern, self._dag, self._extensions = pattern, dag, extensions
        self._has_own_marks = any(name.endswith(("_string", "_prefix")) for name in dag.jinja_environment_kwargs or ())
        self._with_files: dict[tuple[str, ...], WordSearch] = {}
        self._starts: dict[int, object] = {}  # values that have been searched in vain
        self._known: _Known = {}  # and all that those reach, with the halves that each may add to another search
        self._repeats = 0

    def with_files(self, extensions: tuple[str, ...]) -> WordSearch:
        """For a function whose result is rendered: any string may be part of that, or name it, as may a file's text."""
        if extensions not in self._with_files:
            self._with_files[extensions] = WordSearch(f"{self._pattern}|{_READS_A_FILE}", self._dag, extensions)
        return self._with_files[extensions]

    def finds_in(self, value: object) -> bool:
        if type(value) in _PLAIN or id(value) in self._starts:
            return False
        found = self._search(value, self._known)
        if found is None:
            self._repeats += 1
            found = self._repeats > _MOST_REPEATS or self._search(value, {})
        if not found:
            self._starts[id(value)] = value
        return bool(found)

    def _search(self, value: object, known: _Known) -> bool | None:
        """None if that depends on which of the known values have the halves."""
        seen: dict[int, object] = {}
        indirect = _IndirectReads()
        if self._is_in(self._texts(value, seen, indirect, known)):
            return True
        is_worth_keeping = len(seen) > _QUICK_TO_SEARCH
        if (is_worth_keeping or indirect.halves or indirect.possible_halves) and self._is_in([indirect.words]):
            indirect.halves.add("name")
        halves = indirect.halves | indirect.possible_halves
        if is_worth_keeping:
            known.update((key, (member, halves)) for key, member in seen.items())
        if _has_a_pair(indirect.halves):
            return True
        return None if _has_a_pair(halves) else False

    def _is_in(self, texts: Iterable[str | None]) -> bool:
        return any(text is None or re.search(self._pattern, text) for text in texts)

    def _texts(
        self, start: object, seen: dict[int, object], indirect: _IndirectReads, known: _Known
    ) -> Iterator[str | None]:
        pending = [start]
        while pending:
            value = pending.pop()
            if type(value) in _PLAIN or id(value) in seen:
                continue
            if id(value) in known:
                indirect.possible_halves |= known[id(value)][1]
                continue
            seen[id(value)] = value
            if value is _UNREADABLE:
                yield None
            elif isinstance(value, str):
                indirect.note_string(value)
                if self._extensions and (value.endswith(self._extensions) or "{%" in value):
                    sources, doubts = files_named_by([value], self._extensions, self._dag)
                    pending += [_UNREADABLE] if doubts or None in sources.values() else sources.values()
                if self._has_own_marks or self._extensions or "}}" in value.partition("{")[0]:  # as in an f-string
                    yield value
                elif "{" in value:  # a template, of Jinja or for `format`
                    yield _placeholders_in(value)
                elif value.startswith(_ATTRIBUTES) and value.isidentifier():  # for `getattr`
                    yield value
            elif isinstance(value, CodeType):
                from cosmos_shaper.runtime.code_words import halves_in, words_of

                indirect.halves |= halves_in(value)
                yield words_of(value)
                pending += value.co_consts
            elif isinstance(value, (attrgetter, methodcaller)):
                yield repr(value).replace("'", ".")
            elif _holds_tasks(value):
                yield "task_group"  # a loop over it needs no such word
                pending += [] if isinstance(value, TaskGroup) else own_members(value.__class__)  # as of a DbtLayers
            else:
                for key in value if type(value) is dict else ():
                    indirect.note_string(key if type(key) is str else "")
                pending += _members(value)
                if is_notifier_class(type(value)):
                    sources, doubts = notifier_files(value, self._dag)
                    pending += [_UNREADABLE] if doubts else sources.values()


def search_in_dag(pattern: str, dag: Dag) -> WordSearch:
    """For the pattern, and for the names of the DAG's macros, filters, attributes and methods that lead to it."""
    search = WordSearch(pattern, dag)
    macros = [*(dag.user_defined_macros or {}).items(), *(dag.user_defined_filters or {}).items()]
    names = [rf"\b{re.escape(name)}\b" for name, macro in macros if search.finds_in(macro)]
    attributes = [name for name, value in vars(dag).items() if name not in _TASKS_OF_A_DAG and search.finds_in(value)]
    if search.finds_in(type(dag)):  # all that the user's class adds, since they may call each other
        own_classes = [base for base in type(dag).__mro__ if not is_installed(module_of(base))]
        attributes += [name for base in own_classes for name in vars(base) if not name.startswith("__")]
    names += [rf"\.{name.lstrip('_')}\b|\.{name}\b" for name in attributes]
    extends_jinja = dag.jinja_environment_kwargs and search.finds_in(_with_extensions(dag.jinja_environment_kwargs))
    if extends_jinja or "get_template_env" in attributes:
        names.append(r"\{")  # any template may call what those add
    return WordSearch("|".join([pattern, *names]), dag) if names else search


def _with_extensions(jinja_arguments: dict[str, Any]) -> list[object]:
    from cosmos_shaper.runtime.imported_modules import named_by

    paths = (path for path in jinja_arguments.get("extensions", ()) if isinstance(path, str))
    return [jinja_arguments, *(found for path in paths for found in named_by(path.replace(":", ".")))]


def work_of(task: Task) -> list[object]:
    """Its class and main methods. The file may have replaced those, on the task or on a library's class."""
    return [task.__class__, *(vars(task).get(name) or getattr(task.__class__, name, None) for name in _METHODS)]


def rendering_parts(task: Task) -> dict[str, object]:
    """By name, what Jinja reads when it renders the task."""
    sources, doubts = template_files(task)
    parts = {field: getattr(task, field, None) for field in task.template_fields}
    return {**parts, **sources, "an included file": _UNREADABLE if doubts else None}


def _placeholders_in(template: str) -> str:
    """Where braces are nested or quoted, all from the first to the last."""
    single = template.replace("{{", "{").replace("}}", "}")
    if {"{", "}"}.isdisjoint(re.sub(_PLACEHOLDER, "", single)):
        return " ".join(re.findall(_PLACEHOLDER, single))
    return template[template.index("{") : template.rfind("}")]


def _holds_tasks(value: object) -> bool:
    if isinstance(value, DependencyMixin):
        return isinstance(value, TaskGroup) or hasattr(value, "tasks_map")
    return issubclass(type(value), Watched)


def own_members(kind: type) -> list[tuple[str, object]]:
    """What the user's classes add to a library's."""
    return [member for base in kind.__mro__ if not is_installed(module_of(base)) for member in vars(base).items()]


def _members(value: object) -> list[object]:
    if type(value) is dict:
        return [*value.values(), *(key for key in value if type(key) is not str)]
    if isinstance(value, FunctionType):
        # The last is searched first, and a find in code spares the search of a big config.
        return sorted(_read_by(value), key=lambda read: isinstance(read, (CodeType, FunctionType)))
    if isinstance(value, ModuleType):
        return [] if is_installed(value.__name__) else list(vars(value).values())
    if isinstance(value, type):
        if is_installed(module_of(value)):  # of a library's, only that it skips tasks
            return [attrgetter(base.__name__) for base in value.__mro__ if base.__name__.startswith(_SKIPPING)]
        return [*vars(value).values(), *value.__bases__, type(value)]
    if isinstance(value, MethodType):
        name = getattr(value, "__name__", "call")
        return [_UNREADABLE] if is_rendering_method(name) else [attrgetter(name), value.__func__, value.__self__]
    if isinstance(value, DependencyMixin):  # another task, whose code may be borrowed
        fields = getattr(value, "__dict__", {}).items()
        return [type(value), *(field for name, field in fields if callable(field) or name.endswith("_callback"))]
    if type(value).__name__ == "Template" and hasattr(value, "root_render_func"):  # Jinja's, which has lost its text
        return [_UNREADABLE]
    if isinstance(value, weakref.ref):
        return [value()]
    if isinstance(value, DAG) or _is_a_library_s_own(value):
        return []
    return [type(value), *gc.get_referents(value)]  # a container, a `partial`, a notifier, or any object of the user's


def _is_a_library_s_own(value: object) -> bool:
    """Such as a client or a logger, which lead to much of the process and call none of the user's code."""
    module = module_of(type(value))
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return package in ("logging", "_abc")  # an ABC remembers each class that was tested against it
    is_rendered = hasattr(type(value), "openapi_types") or hasattr(type(value), "template_fields")  # as in a pod
    is_container = isinstance(value, (dict, list, tuple, set, ChainMap)) or type(value).__name__ in _HOLD_PARAMS
    return is_installed(module) and not (callable(value) or is_container or is_rendered)


def _read_by(function: FunctionType) -> list[object]:
    read: list[object] = []
    for cell in function.__closure__ or ():  # a library's decorator holds the user's function there
        with suppress(ValueError):
            read.append(cell.cell_contents)
    if is_installed(home := function.__globals__.get("__name__", "")):
        acts_on_a_run = home.startswith("airflow.api.")
        return [_UNREADABLE] if acts_on_a_run or not FINDS_CODE.isdisjoint((home, function.__name__)) else read
    from cosmos_shaper.runtime.code_words import read_by_own_code  # many a worker has none

    return read_by_own_code(function, read)
