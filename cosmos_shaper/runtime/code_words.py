"""The words in a function of the user's, and the values that it reads."""

import re
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING

from cosmos_shaper.runtime.bytecode import attributes_by_name, formats_the_context, is_indexed, owners_of, with_nested
from cosmos_shaper.runtime.imported_modules import imported_by
from cosmos_shaper.runtime.templates import is_rendering_method
from cosmos_shaper.runtime.user_modules import FINDS_CODE, is_installed

if TYPE_CHECKING:
    from cosmos_shaper.runtime.used_names import Names

_READS_EVERY_FIELD = frozenset({"vars", "__dict__"})


def words_of(code: CodeType) -> str | None:
    """None if it renders a template or finds code by name, either of which may come from anywhere."""
    names = set(code.co_names)
    if "vars" in names and all(use[0] != "vars" for use in _names_in(code).global_uses):
        names.remove("vars")  # those of a dbt task
    if names & (FINDS_CODE | _READS_EVERY_FIELD) or any(map(is_rendering_method, names)):
        return None
    if any(names >= {"sys", table} and "sys" in owners_of(table, code) for table in ("path", "modules")):
        return None
    constants = [part for given in code.co_consts for part in (given if type(given) is tuple else [given])]
    by_name = {name for inner in with_nested(code) for name in attributes_by_name(inner)}
    is_by_name = None in by_name
    for_getattr = r"[\w.]+" if is_by_name else r"\w+_\w+"
    words = [*code.co_names, *(text for text in constants if type(text) is str and re.fullmatch(for_getattr, text))]
    if "xcom_pull" in names and "task_ids" in words and not (is_by_name or "task_ids" in names):
        words = [word for word in words if word != "task_ids"]  # its keyword
    if "owner" in code.co_names and owners_of("owner", code).isdisjoint(("dag", None)):
        words.remove("owner")
    if "dag" in (*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_consts) and is_indexed("dag", code):
        words.append("get_task")
    return " .".join(("", *words, *filter(None, by_name)))


def halves_in(code: CodeType) -> set[str]:
    """What it has of a read that only shows with other code's help."""
    names = set(code.co_names)
    streams_jinja = names & {"Template", "from_string"} and names & {"stream", "generate"}
    halves = {
        "getattr": None in attributes_by_name(code),  # whose name comes from elsewhere
        "file": names & {"open", "read_text", "read_bytes"},
        "template": streams_jinja or formats_the_context(code),
    }
    return {half for half, is_there in halves.items() if is_there}


def read_by_own_code(function: FunctionType, closure: list[object]) -> list[object]:
    names = {name for code in with_nested(function.__code__) for name in code.co_names}
    read = [*closure, *(function.__globals__.get(name) for name in names)]
    read += imported_by(function.__code__, function.__globals__.get("__package__"))
    found: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
    modules = set()
    for value in read:  # of a module, only what the function names, unless it hands the module on
        if not isinstance(value, ModuleType):
            found.append(value)
        elif value not in modules and not is_installed(value.__name__):
            modules.add(value)
            read += [vars(value).get(name) for name in (*names, "__getattr__")]
            found += [value] if _is_handed_on(value, function) else []
    return found


def _is_handed_on(module: ModuleType, function: FunctionType) -> bool:
    names = _names_in(function.__code__)
    taken_whole = {use[-1] for use in names.global_uses | names.local_uses}
    own_name = module.__name__.rpartition(".")[2]
    return any(name == own_name or function.__globals__.get(name) is module for name in taken_whole)


def _names_in(code: CodeType) -> "Names":
    from cosmos_shaper.runtime.used_names import names_in  # few workers need it

    return names_in(code)
