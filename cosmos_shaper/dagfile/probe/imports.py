"""Importing a module of the user's as a task will, and noting what that does besides."""

from __future__ import annotations

import ast
import inspect
import sys
from hashlib import sha256
from types import ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cosmos_shaper.dagfile.probe.library_calls import LIBRARY_CALLS
from cosmos_shaper.dagfile.probe.marks import RUNS_ON_IMPORT
from cosmos_shaper.dagfile.probe.origins import is_user_module
from cosmos_shaper.dagfile.probe.side_effects import SideEffects
from cosmos_shaper.runtime.user_modules import imported_by

_IS_A_SCRIPT = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
_ONLY_BIND_NAMES = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class Effects(NamedTuple):
    changes: dict[str, Any]  # to the process, which the task inherits
    marks: list[str]


_EFFECTS: WeakKeyDictionary[ModuleType, Effects] = WeakKeyDictionary()


def import_as_a_task(name: str, wanted: tuple[str, ...]) -> ModuleType:
    if name in sys.modules and all(hasattr(sys.modules[name], attribute) for attribute in wanted):
        return __import__(name, fromlist=wanted)
    side_effects, known, told = SideEffects(), set(sys.modules), len(LIBRARY_CALLS.told)
    module = __import__(name, fromlist=wanted)
    effects = _EFFECTS.setdefault(sys.modules[name], Effects({}, []))
    LIBRARY_CALLS.restore()
    effects.changes.update(side_effects.found())
    if calls := LIBRARY_CALLS.told[told:]:
        effects.changes[f"what {name} tells libraries"] = calls
    new = [sys.modules[key] for key in sys.modules.keys() - known if type(sys.modules[key]) is ModuleType]
    texts = filter(None, (_statements_that_act(own) for own in new if is_user_module(own)))
    effects.marks.extend(f"{RUNS_ON_IMPORT} {sha256(text.encode()).hexdigest()[:24]}" for text in texts)
    return module


def effects_of(module_name: str) -> Effects:
    return _EFFECTS.get(sys.modules[module_name], Effects({}, []))


def top_level_code(modules: list[ModuleType]) -> list[Any]:
    """Also of the user's modules that they import, which may register something in turn."""
    codes = []
    for module in modules:
        get_code = getattr(module.__loader__, "get_code", None)
        if code := get_code and get_code(module.__name__):
            codes.append(code)
            for found in imported_by(code, module.__package__):
                if isinstance(found, ModuleType) and found not in modules:
                    modules.append(found)
    return codes


def _statements_that_act(module: ModuleType) -> str:
    """With the definitions that they name. They may do another thing when a task runs them than they did here."""
    if not str(vars(module).get("__file__")).endswith(".py"):
        return ""
    try:
        body = _without_comments(ast.parse(inspect.getsource(module))).body
    except OSError:  # as for an empty file
        return ""
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in body:
        for name in _bound_by(statement):
            definitions.setdefault(name, []).append(statement)
    acting = list(filter(_may_act, body))
    for statement in acting:
        names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        acting += [definition for name in names for definition in definitions.pop(name, ())]
    kept = set(acting)
    return "\n".join(ast.dump(statement) for statement in body if statement in kept)


def _without_comments(tree: ast.Module) -> ast.Module:
    """Docstrings and a function's hints count as those."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _may_act(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and not statement.orelse and ast.dump(statement.test) == _IS_A_SCRIPT:
        return False
    if not isinstance(statement, _ONLY_BIND_NAMES):
        return True
    if any(getattr(statement, part, None) for part in ("decorator_list", "bases", "keywords")):
        return True
    if isinstance(statement, ast.ClassDef):
        return any(map(_may_act, statement.body))
    run_now: ast.AST = statement.args if isinstance(statement, ast.FunctionDef) else statement
    if isinstance(statement, ast.AnnAssign):
        run_now = statement.value or statement.target
    return any(
        isinstance(node, (ast.Call, ast.Subscript, ast.Compare)) or _sets_an_attribute(node)
        for node in ast.walk(run_now)
    )


def _sets_an_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}
    aliases = {node.asname or node.name for node in ast.walk(statement) if isinstance(node, ast.alias)}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return aliases | {node.id for node in names if isinstance(node.ctx, ast.Store)}
