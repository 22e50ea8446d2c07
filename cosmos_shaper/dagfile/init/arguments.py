"""A group's arguments, as expressions that hold where the DbtLayers call goes.

They are the user's own expressions, so one that reads the environment still does. A factory's parameters and local
variables are replaced by what was given or assigned. Only where that is unknown is a value written out,
and `...` stands for one that cannot be.
"""

import ast
import copy
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeVar

from cosmos_shaper.dagfile.init.folding import dict_of, folded, is_literal, items_of
from cosmos_shaper.dagfile.init.place import Place, Sources, running_call
from cosmos_shaper.dagfile.init.source import (
    Function,
    callee_of,
    expression,
    nodes_in,
    only_assignment,
    root_name,
    written_names,
)
from cosmos_shaper.dagfile.loaded import GroupCall, Value

SPREAD = "**"  # the key of a mapping that is passed whole
SELECTION = ("select", "exclude", "selector")
_Node = TypeVar("_Node", bound=ast.AST)


class Arguments:
    def __init__(self, call: GroupCall, place: Place, sources: Sources, *, in_place: bool = False) -> None:
        """With `in_place`, the expressions hold where the group was made, as inside a loop."""
        self.imports: set[str] = set()
        self.written_out: set[str] = set()  # variables whose present value stands in for code
        self._call, self._place, self._sources = call, place, sources
        self._changing = set() if in_place or not call.group_id else set(written_names(place.region))
        self._open: set[tuple[str, int]] = set()
        self._last = len(call.frames) - 1
        self._constructor = running_call(call, self._last, sources) or ast.Call(ast.Name(""), [], [])

    def positional(self) -> list[ast.expr]:
        return [self._moved(given, self._last) for given in self._constructor.args]

    def keywords(self, keep_whole: Sequence[set[str]] = ()) -> dict[str, ast.expr]:
        """A `**mapping` stays whole if its keys are all in one of the sets."""
        found: dict[str, ast.expr] = {}
        mappings = []
        for keyword in self._constructor.keywords:
            value = self._moved(keyword.value, self._last)
            if keyword.arg:
                found[keyword.arg] = value
                continue
            parts = zip(value.keys, value.values, strict=True) if isinstance(value, ast.Dict) else [(None, value)]
            for key, part in parts:
                if isinstance(key, ast.Constant):
                    found[str(key.value)] = part
                else:
                    mappings.append(part if key is None else value)
        rest = [name for name in self._call.arguments if name not in found]
        mapping = mappings[0] if len(mappings) == 1 and is_known(mappings[0]) else None
        if mapping and rest and any(keys.issuperset(rest) for keys in keep_whole):
            return {**found, SPREAD: mapping}
        for name in rest:
            actual = self._call.arguments[name]
            if mapping and not (actual.path or "").isidentifier():
                found[name] = ast.Subscript(mapping, ast.Constant(name))
            else:
                found[name] = self._by_value(name, actual, self._last)
        return found

    def _moved(self, node: ast.expr, depth: int) -> ast.expr:
        own = {inner.arg for inner in ast.walk(node) if isinstance(inner, ast.arg)}.union(written_names([node]))
        return self._with_values(copy.deepcopy(node), own, depth)

    def _with_values(self, node: _Node, own: set[str], depth: int) -> _Node | ast.expr:
        """`own` are the names that the expression itself binds."""
        if isinstance(node, ast.Name):
            return node if node.id in own else self._variable(node.id, depth)
        written_out = set(self.written_out)
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, field, [item and self._with_values(item, own, depth) for item in value])
            elif isinstance(value, ast.AST) and field != "format_spec":  # which must stay an f-string
                setattr(node, field, self._with_values(value, own, depth))
        if isinstance(node, ast.keyword) and node.arg in SELECTION:  # it goes to the config, not to the call
            self.written_out = written_out
        return folded(node) if isinstance(node, ast.expr) else node

    def _variable(self, name: str, depth: int) -> ast.expr:
        frame = self._call.frames[depth]
        if depth > self._place.depth and (name not in frame.variables or frame.function == "<module>"):
            return self._global(name, depth)
        if depth <= self._place.depth and (name not in self._changing or name not in frame.variables):
            return ast.Name(name)
        if (name, depth) in self._open:
            return ast.Constant(...)
        self._open.add((name, depth))
        found, value = self._from_code(name, depth), frame.variables[name]
        if found is None or _contradicts(found, value):
            found = self._by_value(name, value, depth)
        self._open.remove((name, depth))
        return found

    def _from_code(self, name: str, depth: int) -> ast.expr | None:
        frames = self._call.frames
        if depth == self._place.depth:
            assigned = only_assignment(name, self._place.region)
            return assigned and self._moved(assigned, depth)
        function = self._function(depth)
        if function is None:
            return None
        is_parameter = any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(function.args))
        if name in written_names(ast.iter_child_nodes(function)):
            assigned = None if is_parameter else only_assignment(name, [function])
            return assigned and self._moved(assigned, depth)
        if is_parameter:
            return self._parameter(name, function, depth)
        for outer in reversed(range(self._place.depth, depth)):  # it is a closure's
            if name in frames[outer].variables:
                is_same = frames[outer].variables[name].identity == frames[depth].variables[name].identity
                return self._variable(name, outer) if is_same else None
        return None

    def _function(self, depth: int) -> Function | None:
        node = running_call(self._call, depth, self._sources)
        scope = self._sources(self._call.frames[depth].file).scope_of(node) if node else None
        return scope if isinstance(scope, Function) else None

    def _parameter(self, name: str, function: Function, depth: int) -> ast.expr | None:
        caller, signature = running_call(self._call, depth - 1, self._sources), function.args
        if caller is None or self._call.frames[depth].function not in (callee_of(caller), "__init__", "<lambda>"):
            return None
        ordered = [one.arg for one in (*signature.posonlyargs, *signature.args) if one.arg not in ("self", "cls")]
        placed = list(takewhile(lambda given: not isinstance(given, ast.Starred), caller.args))
        given = dict(zip(ordered, placed, strict=False))
        given |= {keyword.arg: keyword.value for keyword in caller.keywords if keyword.arg}
        if name in given:
            return self._moved(given[name], depth - 1)
        if len(placed) < min(len(caller.args), len(ordered)):
            return None
        if signature.vararg and name == signature.vararg.arg:
            return self._moved(ast.Tuple(caller.args[len(ordered) :]), depth - 1)
        named = {*ordered, *(one.arg for one in signature.kwonlyargs)}
        others = [keyword for keyword in caller.keywords if keyword.arg not in named]
        keys: list[ast.expr | None] = [ast.Constant(keyword.arg) if keyword.arg else None for keyword in others]
        passed = self._moved(ast.Dict(keys, [keyword.value for keyword in others]), depth - 1)
        items, takes_the_rest = items_of(passed), signature.kwarg and name == signature.kwarg.arg
        if takes_the_rest and items is None:
            return passed if named <= given.keys() else None
        if takes_the_rest and items is not None:
            return dict_of({key: value for key, value in items.items() if key not in named})
        default = _default_of(name, signature)
        default = default and self._moved(default, depth)
        if items is not None:
            return items.get(name) or default
        if len(others) > 1:
            return None
        mapping, key = self._moved(others[0].value, depth - 1), ast.Constant(name)
        return ast.Call(ast.Attribute(mapping, "get"), [key, default], []) if default else ast.Subscript(mapping, key)

    def _global(self, name: str, depth: int) -> ast.expr:
        frame, home = self._call.frames[depth], self._call.frames[self._place.depth]
        if frame.file == home.file:
            return self._variable(name, self._place.depth) if home.function == "<module>" else ast.Name(name)
        if name == "__file__":
            return ast.Constant(...)
        if name not in frame.globals or home.globals.get(name) == frame.globals[name]:
            return ast.Name(name)
        is_taken = name in home.globals or name in home.variables
        alias = f"{frame.module.rpartition('.')[2]}_{name}" if is_taken else name
        self.imports.add(_import_of(name, alias, frame.module, self._sources(frame.file).tree))
        return ast.Name(alias)

    def _by_value(self, name: str, value: Value, depth: int) -> ast.expr:
        path = expression(value.path) if value.path else None
        if path and root_name(path) not in self._changing:
            return self._moved(path, depth)
        if value.literal is None or value.literal == name:
            return ast.Constant(...)
        self.imports.update(value.imports)
        if not self._is_of_a_loop(name, depth):
            self.written_out.add(name)
        return self._moved(expression(value.literal), depth)

    def _is_of_a_loop(self, name: str, depth: int) -> bool:
        trees = self._place.region if depth == self._place.depth else filter(None, [self._function(depth)])
        loops = (node for node in nodes_in(trees) if isinstance(node, ast.For | ast.comprehension))
        return name in written_names(loop.target for loop in loops)


def is_known(node: ast.AST) -> bool:
    return not any(isinstance(inner, ast.Constant) and inner.value is Ellipsis for inner in ast.walk(node))


def _default_of(name: str, signature: ast.arguments) -> ast.expr | None:
    ordered = zip([*signature.posonlyargs, *signature.args][::-1], signature.defaults[::-1], strict=False)
    pairs = (*ordered, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    return next((default for parameter, default in pairs if parameter.arg == name), None)


def _contradicts(found: ast.expr, value: Value) -> bool:
    """The code gave one value, and something that is not seen here has changed it."""
    actual = expression(value.literal) if value.literal else None
    if actual is None or not (is_literal(found) and is_literal(actual)):
        return False
    return bool(ast.literal_eval(found) != ast.literal_eval(actual))


def _import_of(name: str, alias: str, module: str, tree: ast.Module) -> str:
    """From where that module has it, or else from that module."""
    found = f"from {module} import {name}"
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
            for imported in statement.names:
                if (imported.asname or imported.name) == name:
                    origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                    found = f"{origin}import {imported.name}"
    return found if found.endswith(f" {alias}") else f"{found} as {alias}"
