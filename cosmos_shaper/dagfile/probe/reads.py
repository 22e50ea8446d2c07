"""What one of the user's functions can read by name: globals, modules' attributes, and what it imports as it runs."""

from __future__ import annotations

import builtins
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from operator import attrgetter
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, ForwardRef

from cosmos_shaper.dagfile.probe.hints import uses_in_hints, uses_in_inner_hints
from cosmos_shaper.dagfile.probe.imports import (
    HeldBack,
    changes_by,
    import_as_a_task,
    is_late,
    marks_of_import,
    top_level_code,
)
from cosmos_shaper.dagfile.probe.marks import FILLS_A_TEMPLATE, IMPORT_HELD_BACK, REFLECTION, RENDERS_FIELDS
from cosmos_shaper.dagfile.probe.namesakes import identities_in
from cosmos_shaper.dagfile.probe.origins import is_library_file, is_user_function, is_user_module, user_modules
from cosmos_shaper.dagfile.probe.queries import globals_for_queries
from cosmos_shaper.dagfile.probe.reflection import attributes_read
from cosmos_shaper.runtime.bytecode import formats_the_context, with_nested
from cosmos_shaper.runtime.found_by_name import IMPORTERS
from cosmos_shaper.runtime.used_names import Import, Names, names_in

_LOOKS_UP_BY_NAME = frozenset(
    {
        *("builtins.globals", "builtins.eval", "builtins.exec", "builtins.__import__", "importlib.import_module"),
        *("pkgutil.resolve_name", "pydoc.locate", "runpy.run_path", "runpy.run_module", "inspect.getmodule"),
        *("importlib.reload", "logging.config.dictConfig", "logging.config.fileConfig"),
    }
)
_LOOK_UP_ATTRIBUTES = IMPORTERS | {
    *("__globals__", "f_globals", "__subclasses__"),
    *("getsource", "getsourcelines", "getfile", "getsourcefile", "co_firstlineno"),
}
_LOOK_UP_TEMPLATES = frozenset({"render_template", "get_template", "select_template", "get_or_select_template"})
# Any string that code with these reaches may name one of its task's template files.
_RENDER_FIELDS = frozenset({"render_template_fields", "render_templates", "resolve_template_files", "get_template_env"})
_ON_AIRFLOWS_IMPORT_PATH = ("", "plugins", "config", "include", "src")  # the last two by custom
_BUILT_IN = frozenset(vars(builtins))  # before a DAG file adds to them
_SPECIAL_IN_A_FORMAT = re.compile(r"\{[\w.\[\]]*\.(__\w+__)")


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def _names_in(function_code: CodeType) -> Names:
    """With those that only stand in a hint or a format string."""
    names, in_hints = names_in(function_code), uses_in_inner_hints(function_code)
    names.global_uses.update(in_hints)
    names.local_uses.update(in_hints)
    names.attributes.update(_SPECIAL_IN_A_FORMAT.findall(_strings_in(function_code)))
    return names


def _strings_in(function_code: CodeType) -> str:
    return " ".join(text for code in with_nested(function_code) for text in code.co_consts if type(text) is str)


def looks_up_by_name(function: Any) -> bool:
    """Many libraries have an `import_string`."""
    return function.__name__ == "import_string" or f"{function.__module__}.{function.__name__}" in _LOOKS_UP_BY_NAME


def cell_values(function: FunctionType) -> dict[str, Any]:
    values = {}
    for index, name in enumerate(function.__code__.co_freevars):
        with suppress(ValueError):  # the variable was never set
            values[f"closure {name}"] = (function.__closure__ or ())[index].cell_contents
    return values


def reads_of(function: FunctionType) -> tuple[dict[str, Any], list[str]]:
    """The values by their dotted names, and the reasons why there may be more."""
    names = _names_in(function.__code__)
    words = names.attributes | {use[0] for use in names.global_uses}
    doubts = [f"looks up code with {word}" for word in sorted(words & _LOOK_UP_ATTRIBUTES)]
    doubts += [f"looks up a template with {word}" for word in sorted(names.attributes & _LOOK_UP_TEMPLATES)]
    doubts += [RENDERS_FIELDS] if names.attributes & _RENDER_FIELDS else []
    doubts += [FILLS_A_TEMPLATE] if any(map(formats_the_context, with_nested(function.__code__))) else []
    doubts += ["reads Cosmos's dbt_graph"] if "dbt_graph" in names.attributes else []
    values: dict[str, Any] = {}
    for statement in names.imports:
        try:
            values.update(_imported(statement, function, names, doubts))
        except HeldBack:
            doubts.append(IMPORT_HELD_BACK)
        except (Exception, SystemExit):
            doubts.append(f"imports {statement.module}, which cannot be imported here")
    for name, *attributes in names.global_uses:
        if name in function.__globals__:
            values.update(_follow(name, function.__globals__[name], attributes))
            values.update(_imported_by_another_task(function, name, attributes))
        elif name in vars(builtins) and (name not in _BUILT_IN or _matters_in_library(vars(builtins)[name])):
            values[name] = vars(builtins)[name]
    doubts += identities_in(function, names, values)
    read = [*values.values(), *cell_values(function).values(), *(function.__defaults__ or ())]
    words |= _names_of_functions(read)
    texts = [_strings_in(function.__code__), *(value for value in read if type(value) is str)]
    values.update(globals_for_queries(words, texts, function.__globals__))
    if any(value is sys.modules for value in values.values()):
        values = {name: value for name, value in values.items() if value is not sys.modules}
        doubts.append("looks up code in sys.modules")
    in_formats = {name for text in texts for name in _SPECIAL_IN_A_FORMAT.findall(text)}
    for attribute in attributes_read(names.attributes | in_formats | _taken_by_getters(read), words):
        doubts.append(f"{REFLECTION} {attribute}")
        if attribute in ("__doc__", "__annotations__"):  # it may get at another task's function, through the DAG
            values[f"every {attribute}"] = _everywhere(attribute, function)
    return values, doubts


def _names_of_functions(values: list[Any]) -> set[str]:
    """And of their packages. One may have been imported under another name."""
    functions = [value for value in values if issubclass(type(value), (FunctionType, BuiltinFunctionType, type))]
    return {name for one in functions for name in (one.__name__, str(one.__module__).partition(".")[0])}


def _taken_by_getters(values: list[Any]) -> set[str]:
    return {word for value in values if type(value) is attrgetter for word in re.findall(r"\w+", repr(value))}


def named_by_hints(definition: Any, only: str | None = None, outer_locals: Any = ()) -> dict[str, Any]:
    """A hint that is text is looked up in its module only when a library, such as Pydantic, needs it."""
    if isinstance(definition, type):
        hints = vars(definition).get("__annotations__")
        namespace = getattr(sys.modules.get(definition.__module__), "__dict__", {})
    else:
        hints, namespace = definition.__annotations__, getattr(inspect.unwrap(definition), "__globals__", {})
    namespace = {**namespace, **outer_locals} if outer_locals else namespace
    given = [hint for name, hint in hints.items() if only in (None, name)] if type(hints) is dict else ()
    uses = uses_in_hints(text for hint in given for text in ([hint] if type(hint) is str else _quoted_in(hint)))
    found = (_follow(name, namespace[name], attributes) for name, *attributes in uses if name in namespace)
    return {f"the hint {name}": value for pairs in found for name, value in pairs}


def _quoted_in(hint: Any) -> list[str]:
    return re.findall(r"""'[^']*'|"[^"]*\"""", repr(hint))


def hint_of_result(serializer: Any) -> list[Any]:
    """It says how Pydantic writes that result."""
    return [serializer.__annotations__.get("return"), named_by_hints(serializer, "return")]


def named_by_a_reference(hint: Any) -> list[Any]:
    """What `list["Row"]` may mean. Only its user knows in which module to look."""
    given = [hint.__forward_arg__] if type(hint) is ForwardRef else hint.__args__
    uses = uses_in_hints(text for text in given if type(text) is str)
    namespaces = list(map(vars, user_modules())) if uses else []
    found = (_follow(name, one[name], attributes) for name, *attributes in uses for one in namespaces if name in one)
    return list({id(value): value for pairs in found for _, value in pairs}.values())


def _follow(name: str, value: Any, attributes: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Through modules, to the value that is used. A module of the user's that is handed on counts as a whole."""
    if type(value) is not ModuleType or not is_user_module(value):
        yield name, value
    for attribute in attributes:
        if type(value) is not ModuleType or attribute not in vars(value):
            if _is_not_imported(value, attribute):
                yield f"{name}.{attribute}", "not imported"
            break
        owner, name, value = value, f"{name}.{attribute}", vars(value)[attribute]
        if type(value) is not ModuleType:
            if is_user_module(owner) or _matters_in_library(value):
                yield name, value
            return
        if is_user_module(owner) and not is_user_module(value):
            yield name, value
    if type(value) is ModuleType and is_user_module(value):
        yield name, value


def _imported_by_another_task(reader: FunctionType, name: str, attributes: list[str]) -> Iterator[tuple[str, str]]:
    """A submodule that the DAG file's imports leave out, so that the reader's worker may lack it."""
    package = reader.__globals__[name]
    if type(package) is ModuleType and not is_late(reader.__globals__.get("__name__", "")):
        for length in range(1, len(attributes) + 1):
            if is_late(".".join([package.__name__, *attributes[:length]])):
                yield ".".join([name, *attributes[:length]]), "not imported"


def _is_not_imported(package: Any, name: str) -> bool:
    """As `dom` is not after a bare `import xml`, so that the task fails on it."""
    is_plain_package = (
        type(package) is ModuleType and "__path__" in vars(package) and "__getattr__" not in vars(package)
    )
    return is_plain_package and PathFinder.find_spec(name, list(package.__path__)) is not None


def _matters_in_library(value: Any) -> bool:
    """Whether the user may have put it there, or it leads on to the user's code."""
    if value is sys.modules or is_user_function(value) or type(value) in (str, bytes, int, float, bool):
        return True
    return type(value) in (FunctionType, type(eval)) and looks_up_by_name(value)


def _imported(statement: Import, function: FunctionType, names: Names, doubts: list[str]) -> Iterator[tuple[str, Any]]:
    name = resolve_name(statement.module, function.__globals__.get("__package__"))
    package = name.partition(".")[0]
    # The checkouts are searched for the module by this text.
    to_search_for = f"import of {name}", "import " + ", ".join([name, *(f"{name}.{word}" for word in statement.names)])
    if _extends_import_path(function):  # a namesake there may come first
        yield to_search_for
    if _is_users_package(package, function):
        module = import_as_a_task(name, statement.names)
        if not all(hasattr(module, word) for word in statement.names):  # so the task finds another
            yield to_search_for
        if not (statement.names or package in statement.variables):  # `import a.b as c`
            module = sys.modules[name]
        yield from changes_by(name, statement.names)
        doubts += marks_of_import(name, statement.names)
    elif package in ("sys", "builtins"):
        module = sys.modules[package]
    else:
        used = {f"{name}.{word}" for word in names.attributes}
        doubts += [f"looks up code with {path}" for path in sorted(used & _LOOKS_UP_BY_NAME)]
        if package not in sys.modules and not find_spec(package):
            yield to_search_for
        return
    uses: list[tuple[str, ...]] = [(wanted,) for wanted in statement.names]
    uses += [use[1:] for use in names.local_uses if use[0] == statement.bound_to]
    is_used = any(use[0] in statement.variables for use in names.local_uses | names.global_uses)
    if not is_used and package not in ("sys", "builtins"):
        imported = [sys.modules[name], *(sys.modules.get(f"{name}.{wanted}") for wanted in statement.names)]
        yield f"import {name}, for its effects", top_level_code([found for found in imported if found])
    if any(use[0] in ("locals", "vars") for use in names.global_uses) and statement.bound_to:
        uses = []
    for attributes in uses or [()]:
        yield from _follow(f"import {module.__name__}", module, attributes)


def _is_users_package(package: str, function: FunctionType) -> bool:
    if package in sys.modules:
        return is_user_module(sys.modules[package])
    if spec := find_spec(package):
        files = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
        return not all(is_library_file(str(file)) for file in files)
    # It is a library that is not installed here, unless the task may find it among the user's files.
    folders = Path(function.__code__.co_filename).parents
    places = [folder / inner for folder in list(folders)[:-1] for inner in _ON_AIRFLOWS_IMPORT_PATH]
    is_near = any((place / name).exists() for place in places for name in (package, f"{package}.py"))
    return is_near or _extends_import_path(function)


def _extends_import_path(importer: FunctionType) -> bool:
    """Itself, or in a function that it calls."""
    functions = [importer]
    for function in functions:
        names = _names_in(function.__code__)
        if any(use[:2] == ("sys", "path") or "addsitedir" in use for use in names.global_uses | names.local_uses):
            return True
        known = (use for use in names.global_uses if use[0] in function.__globals__)
        read = [value for name, *rest in known for _, value in _follow(name, function.__globals__[name], rest)]
        called = filter(is_user_function, [*read, *cell_values(function).values()])
        functions += [other for other in called if other not in functions]
    return False


def _everywhere(attribute: str, reader: FunctionType) -> list[tuple[Any, ...]]:
    """That attribute of each function and class that the user's modules, or the reader's closure, hold."""
    namespaces: list[Any] = [*map(vars, user_modules()), reader.__globals__, cell_values(reader)]
    own_names = {namespace.get("__name__") for namespace in namespaces}
    held = [member for namespace in namespaces for value in namespace.values() for member in _unpacked(value)]
    classes = [value for value in held if issubclass(type(value), type) and value.__module__ in own_names]
    held += [member for kind in classes for value in vars(kind).values() for member in _unpacked(value)]
    definitions = {id(value): value for value in [*classes, *filter(is_user_function, held)]}
    found = [
        (value.__qualname__, getattr(value, attribute, None), attribute == "__annotations__" and named_by_hints(value))
        for value in definitions.values()
        if getattr(value, attribute, None)
    ]
    return sorted(found, key=lambda entry: entry[0])


def _unpacked(value: Any) -> Sequence[Any]:
    if type(value) in (staticmethod, classmethod):
        return [value.__func__]
    if not issubclass(type(value), type) and (wrapped := inspect.getattr_static(value, "__wrapped__", None)):
        return [value, wrapped]
    return list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
