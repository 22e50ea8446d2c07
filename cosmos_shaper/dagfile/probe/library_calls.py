"""What the user's code tells a library as it loads. The state that this leaves cannot be read, but the call can."""

from __future__ import annotations

import ast
import builtins
import gc
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_from_library, is_user_code, is_user_module
from cosmos_shaper.dagfile.probe.telling import HOOK, make_telling
from cosmos_shaper.runtime.bytecode import with_nested
from cosmos_shaper.runtime.compat import DAG, DependencyMixin

# What these do is compared in another way, or is only shown.
_ACCOUNTED_FOR = re.compile(
    r"(cosmos_shaper|builtins|gc|functools|itertools|operator|pprint|traceback|site|warnings\.warn|time\.sleep"
    r"|os\.(environ(?!\.setdefault)|chdir)|sys\.std\w+\.(write|flush)|(json|yaml)\.(safe_)?dump|\w*log\w*\.(\w+\.)*"
    r"(debug|info|warn(ing)?|error|critical|exception|log)"
    r"|airflow\.(\w+\.)*(task|task_group|dag|setup|teardown|chain\w*|cross_downstream|Variable))\b"
)
_SETTINGS_ACCOUNTED_FOR = re.compile(r"(builtins|os\.environ)\b")
_MOST_COPIED = 100  # members


class LibraryCalls:
    def __init__(self) -> None:
        self.told: list[tuple[str, list[Any]]] = []  # what was called or set, and with what
        self._codes: list[tuple[CodeType, CodeType]] = []  # of each function: that which reports, and as it was written

    def install(self) -> None:
        plain_exec = SourceFileLoader.exec_module

        def exec_module(loader: Any, module: ModuleType) -> None:
            if is_user_code(loader.path) and b"import" in (source := loader.get_data(loader.path)):
                exec(self.reporting(loader.get_code(module.__name__), ast.parse(source)), vars(module))
            else:
                plain_exec(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
        vars(builtins)[HOOK] = self

    def reporting(self, plain: CodeType, tree: ast.Module) -> CodeType:
        if not make_telling(tree):
            return plain
        code = compile(tree, plain.co_filename, "exec", dont_inherit=True)
        written = with_nested(plain)
        self._codes += ((inner, written[index]) for index, inner in enumerate(with_nested(code)) if index)
        return code

    def restore(self) -> None:
        """Functions are compared as they were written."""
        written = {id(reporting): plain for reporting, plain in self._codes if reporting != plain}
        for function in gc.get_objects() if written else ():
            if type(function) is FunctionType and id(function.__code__) in written:
                function.__code__ = written[id(function.__code__)]
        self._codes.clear()

    # The changed source calls these, with the path and the value of the variable with which a statement begins.

    def call(self, path: tuple[str, ...], first: Any, function: Any, /, *given: Any, **named: Any) -> Any:
        is_for_a_dag = "task_id" in named or any(map(_is_part_of_a_dag, (*given, *named.values())))
        if not (is_for_a_dag or _makes_tasks(path, first)):
            self._note("the call of", path, first, [*map(_as_it_is_now, given), dict(sorted(named.items()))])
        return partial(function, *given, **named)

    def setting(self, path: tuple[str, ...], first: Any, how: str, value: Any) -> Any:
        self._note("the setting", path, first, [how, value])
        return value

    def deleting(self, path: tuple[str, ...], first: Any, owner: Any) -> Any:
        self._note("the setting", path, first, ["del"])
        return owner

    def decorator(self, path: tuple[str, ...], first: Any, register: Any) -> Callable[[Any], Any]:
        return lambda function: self.call(path, first, register, function)()

    def _note(self, kind: str, path: tuple[str, ...], first: Any, given: list[Any]) -> None:
        accounted_for = _SETTINGS_ACCOUNTED_FOR if kind == "the setting" else _ACCOUNTED_FOR
        if (name := _library_name(path, first)) and not accounted_for.match(name):
            self.told.append((f"{kind} {name}", given))


def _as_it_is_now(value: Any) -> Any:
    """The file may fill a list anew for each call. One that only grows would cost too much to copy each time."""
    return value.copy() if type(value) in (list, dict, set) and len(value) <= _MOST_COPIED else value


def _makes_tasks(path: tuple[str, ...], value: Any) -> bool:
    """As `Operator(...)` and `Operator.partial(...).expand(...)` do, unlike `Operator.template_fields.append(...)`."""
    attributes = list(path[1:])
    while type(value) is ModuleType and attributes:
        value = getattr(value, attributes.pop(0), None)
    is_its_class = issubclass(type(value), type) and issubclass(value, (DAG, DependencyMixin))
    return is_its_class and all(callable(getattr(value, name, None)) for name in attributes[:1])


def _is_part_of_a_dag(value: Any) -> bool:
    """Or the file's `globals()`, into which a factory puts its DAGs."""
    if type(value) is dict:
        return "__builtins__" in value
    members = value[:1] if type(value) in (list, tuple) else [value]
    return any(issubclass(type(member), (DAG, DependencyMixin)) for member in members)


def _library_name(path: tuple[str, ...], value: Any) -> str | None:
    """Also where one of the user's modules hands something of a library's on."""
    source, _, name = path[0].rpartition(".")
    home = sys.modules.get(source)
    with suppress(ImportError):  # a library may import the name only now, if the file never did
        if home is not None and not is_user_module(home) and getattr(home, name, None) is value:
            return ".".join(path)  # no variable hides it
    attributes = list(path[1:])
    while type(value) is ModuleType and is_user_module(value) and attributes:
        value = vars(value).get(attributes.pop(0))
    if type(value) is ModuleType and not is_user_module(value):
        return ".".join([value.__name__, *attributes])
    if issubclass(type(value), (type, FunctionType, BuiltinFunctionType)) and is_from_library(value):
        return ".".join([value.__module__, value.__qualname__, *attributes])
    home = sys.modules.get(type(value).__module__)
    if home is None or home is builtins or is_user_module(home):
        return None
    names = (name for name, held in vars(home).items() if held is value)  # as Airflow's `conf` is
    return next((".".join([home.__name__, name, *attributes]) for name in names), None)


LIBRARY_CALLS = LibraryCalls()
