"""What the user's code tells a library as it loads. The state that this leaves cannot be read, but the call can."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from cosmos_shaper.dagfile.probe.origins import is_user_module
from cosmos_shaper.dagfile.probe.reads import follow
from cosmos_shaper.dagfile.probe.walk import Walk

# What these do is compared in another way, or is only shown.
_ACCOUNTED_FOR = re.compile(
    r"(logging\.(\w+\.)?(debug|info|warning|error|exception|critical|log)|pprint|traceback|warnings\.warn|time\.sleep"
    r"|sys\.(path|exit|std\w+\.\w+)|site|dotenv|os\.(environ|chdir)|(json|yaml)\.(safe_)?dump)\b"
)
_MAKES_DAGS = re.compile(r"(airflow|cosmos|cosmos_shaper)\.(?!.*\b(conf\.|mask_secret))")
_REGISTERS = re.compile(r"regist|listen|compiles|connect|subscribe|receiver")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Place(NamedTuple):
    """A module's top level, or a function."""

    definition: Any
    namespace: dict[str, Any]
    imports: dict[str, str]  # by variable, its dotted name in a library
    name: str = ""  # by which it is called


def library_calls(files: Sequence[tuple[ModuleType, str]], walk: Walk) -> dict[str, str]:
    """By the dotted name of what is called or set, a text of all that it is given. `files` are modules and sources."""
    places = _run_at_load([place for module, file in files for place in _top_level(module, file)])
    texts: dict[str, list[str]] = {}
    for place in places:
        for statement, conditions in _statements(place.definition.body, []):
            for name, given in _told(statement, place.imports):
                parts = list(_with_sources([*conditions, *given], place, places))
                texts.setdefault(name, []).append(walk.describe(parts).text)
    return {name: " ".join(found) for name, found in texts.items()}


def _top_level(module: ModuleType, file: str) -> Iterator[_Place]:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):  # it may lie in a zip archive
        tree = ast.parse(Path(file).read_bytes())
        imports: dict[str, str] = {}
        for statement, _ in _statements(tree.body, [], in_functions=True):
            imports.update(_from_libraries(statement))
        yield _Place(tree, vars(module), imports)


def _from_libraries(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)) and not getattr(statement, "level", 0):
        for alias in statement.names:
            name = ".".join(filter(None, [getattr(statement, "module", None), alias.name]))
            package = name.partition(".")[0]
            if package in sys.modules and not is_user_module(sys.modules[package]):
                is_whole = alias.asname or isinstance(statement, ast.ImportFrom)
                yield (alias.asname or alias.name, name) if is_whole else (package, package)


def _run_at_load(modules: list[_Place]) -> list[_Place]:
    """With the functions that they may call, going by names."""
    functions: dict[str, list[_Place]] = {}
    for module in modules:
        for statement, _ in _statements(module.definition.body, [], in_functions=True):
            members = statement.body if isinstance(statement, ast.ClassDef) else []
            own = [member for member in members if getattr(member, "name", None) == "__init__"]
            for function in [statement] if isinstance(statement, _FUNCTIONS) else own:
                place = module._replace(definition=function, name=statement.name)
                functions.setdefault(statement.name, []).append(place)
    places = list(modules)
    for place in places:
        for call in _calls_in(place) if functions else ():
            places += functions.pop(_called(call), ())
    return places


def _statements(
    body: Sequence[Any], conditions: list[ast.AST], *, in_functions: bool = False
) -> Iterator[tuple[Any, list[ast.AST]]]:
    """Each with the tests and the items of the blocks around it."""
    for statement in body:
        yield statement, conditions
        if in_functions or not isinstance(statement, _FUNCTIONS):
            own = [getattr(statement, part) for part in ("test", "iter") if hasattr(statement, part)]
            for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                inner = [*conditions, *own, *([ast.Not()] if block == "orelse" else ())]
                yield from _statements(getattr(statement, block, ()), inner, in_functions=in_functions)


def _calls_in(place: _Place) -> Iterator[ast.Call]:
    for statement, _ in _statements(place.definition.body, []):
        for part in ast.iter_child_nodes(statement):
            if isinstance(part, (ast.expr, ast.withitem)):
                yield from (node for node in ast.walk(part) if isinstance(node, ast.Call))


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _told(statement: ast.stmt, imports: dict[str, str]) -> Iterator[tuple[str, list[ast.AST]]]:
    """A call whose result is dropped, an assignment into a library, or a decorator that registers."""
    found: list[tuple[str | None, list[ast.AST]]] = []
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if _called(call) == "setattr" and call.args:
            found.append((_dotted(call.args[0], imports), [call]))
        elif not (_MAKES_DAGS.match(name := _dotted(call.func, imports) or "") or _makes_a_task(call)):
            found.append((name, [*_given_in(call.func), *call.args, *call.keywords]))
    elif isinstance(statement, (ast.Assign, ast.AugAssign)):
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            if not isinstance(target, ast.Name):
                found.append((_dotted(target, imports), [*_given_in(target), statement.value]))
    elif isinstance(statement, _FUNCTIONS):
        for decorator in statement.decorator_list:
            if _REGISTERS.search(name := _dotted(decorator, imports) or ""):
                found.append((name, [*_given_in(decorator), ast.Name(statement.name), *statement.body]))
    return ((name, given) for name, given in found if name and not _ACCOUNTED_FOR.match(name))


def _makes_a_task(call: ast.Call) -> bool:
    return any(keyword.arg in ("task_id", "group_id") for keyword in call.keywords)


def _dotted(node: ast.AST, imports: dict[str, str]) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value, imports)
        return owner and f"{owner}.{node.attr}"
    if isinstance(node, (ast.Call, ast.Subscript)):
        return _dotted(node.func if isinstance(node, ast.Call) else node.value, imports)
    return imports.get(getattr(node, "id", ""))


def _given_in(node: ast.AST) -> list[ast.AST]:
    """The arguments and keys on the way, as in `client("s3").hooks["send"]`."""
    if isinstance(node, ast.Call):
        return [*_given_in(node.func), *node.args, *node.keywords]
    if isinstance(node, ast.Subscript):
        return [*_given_in(node.value), node.slice]
    return _given_in(node.value) if isinstance(node, ast.Attribute) else []


def _with_sources(given: list[ast.AST], place: _Place, places: list[_Place]) -> Iterator[Any]:
    """The expressions, the globals that they name, and in a function what sets its variables."""
    pending = [(node, place) for node in given]
    seen: set[tuple[str, int]] = set()
    for node, home in pending:
        yield ast.dump(node)
        for name, *attributes in _uses_in(node):
            if name in home.namespace:
                yield from (value for _, value in follow(name, home.namespace[name], attributes))
            if isinstance(home.definition, _FUNCTIONS) and (name, id(home.definition)) not in seen:
                seen.add((name, id(home.definition)))
                pending += _sources_of(name, home, places)


def _uses_in(node: ast.AST) -> Iterator[list[str]]:
    """Each variable, with the attributes that are then taken."""
    attributes: list[str] = []
    owner = node
    while isinstance(owner, ast.Attribute):
        attributes.insert(0, owner.attr)
        owner = owner.value
    if isinstance(owner, ast.Name):
        yield [owner.id, *attributes]
    for part in ast.iter_child_nodes(owner):
        yield from _uses_in(part)


def _sources_of(name: str, function: _Place, places: list[_Place]) -> Iterator[tuple[ast.AST, _Place]]:
    definition = function.definition
    for statement, conditions in _statements(definition.body, []):
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        if any(use[0] == name for target in filter(None, targets) for use in _uses_in(target)):
            value = getattr(statement, "value", None) or getattr(statement, "iter", None)
            yield from ((node, function) for node in filter(None, [*conditions, value]))
    if any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(definition.args)):
        yield from (
            (node, function) for node in filter(None, [*definition.args.defaults, *definition.args.kw_defaults])
        )
        yield from (
            (argument, place)
            for place in places
            for call in _calls_in(place)
            if _called(call) == function.name
            for argument in (*call.args, *call.keywords)
        )
