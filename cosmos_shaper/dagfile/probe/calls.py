"""For `init`: the calls that made each of Cosmos's groups, and which expressions of the file held such groups."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import os
import sys
from collections.abc import Callable
from functools import wraps
from itertools import islice
from types import FrameType
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_user_code
from cosmos_shaper.dagfile.probe.renders import is_ours, is_planned
from cosmos_shaper.dagfile.probe.spelling import Speller
from cosmos_shaper.runtime.compat import TaskGroup

HOOK = "__cosmos_shaper_calls__"
_COMPREHENSIONS = ("<listcomp>", "<genexpr>", "<dictcomp>", "<setcomp>")
_JOINING_METHODS = ("set_downstream", "set_upstream")


def watched(tree: ast.Module) -> ast.Module:
    """Each call, its positional arguments and each side of a `>>` becomes `HOOK.end(HOOK.begin(span), it)`."""
    wanted: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.LShift, ast.RShift)):
            wanted.update((node.left, node.right))
        elif isinstance(node, ast.Call):
            wanted.update((node, *(given.value if isinstance(given, ast.Starred) else given for given in node.args)))
            if isinstance(node.func, ast.Attribute) and node.func.attr in _JOINING_METHODS:
                wanted.add(node.func.value)

    def hook(method: str, *arguments: Any) -> ast.Call:
        return ast.Call(ast.Attribute(ast.Name(HOOK, ast.Load()), method, ast.Load()), list(arguments), [])

    class Watching(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            self.generic_visit(node)
            if node not in wanted:
                return node
            span: Any = (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)
            return ast.copy_location(hook("end", hook("begin", ast.Constant(span)), node), node)

    hooked: ast.Module = ast.fix_missing_locations(Watching().visit(tree))
    return hooked


class Calls:
    def __init__(self) -> None:
        self._made: list[tuple[Any, dict[str, Any]]] = []
        self._numbers: dict[int, int] = {}  # by a group's id(), its place in `_made`
        self._running: dict[FrameType, list[Any]] = {}
        self._held: dict[Any, set[tuple[int, ...]]] = {}
        self._kept: list[Any] = []  # so that no id() is used twice

    def install(self) -> None:
        for module, name in (("cosmos.airflow.task_group", "DbtTaskGroup"), ("cosmos.airflow.dag", "DbtDag")):
            if module in sys.modules:
                kind = getattr(sys.modules[module], name)
                kind.__init__ = self._noting(kind.__init__)

    def begin(self, span: Any) -> Any:
        self._running.setdefault(sys._getframe(1), []).append(span)
        return span

    def end(self, span: Any, value: Any) -> Any:
        frame = sys._getframe(1)
        self._running[frame].pop()
        if not self._running[frame]:
            del self._running[frame]
        self._held.setdefault(span, set()).add(self._groups_in(value))
        return value

    def describe(self) -> dict[str, Any]:
        return {
            "calls": [{**call, **_describe(owner)} for owner, call in self._made],
            "held": [[span, sorted(held)] for span, held in self._held.items() if any(held)],
        }

    def _groups_in(self, value: Any) -> tuple[int, ...]:
        """Empty unless it holds Cosmos's groups and nothing else."""
        if id(value) in self._numbers:
            return (self._numbers[id(value)],)
        is_group = issubclass(type(value), TaskGroup)
        if not is_group and type(value) not in (list, tuple, type({}.values())):
            return ()
        found: list[int] = []
        for member in value.children.values() if is_group else value:
            groups = self._groups_in(member) if issubclass(type(member), TaskGroup) else ()
            if not groups:
                return ()
            found += groups
        return tuple(found)

    def _noting(self, construct: Callable[..., None]) -> Callable[..., None]:
        @wraps(construct)
        def noted(owner: Any, *positional: Any, **arguments: Any) -> None:
            frames = _user_frames()
            speller = Speller(frames[-1].f_globals if frames else {})
            call = {
                "frames": self._describe_frames(frames),
                "arguments": {name: speller.describe(value) for name, value in arguments.items()},
                "render_settings": _render_settings(arguments.get("render_config")),
            }
            construct(owner, *positional, **arguments)
            self._numbers[id(owner)] = len(self._made)
            self._made.append((owner, call))

        return noted

    def _describe_frames(self, frames: list[FrameType]) -> list[dict[str, Any]]:
        """A comprehension counts as part of the function that runs it."""
        described: list[dict[str, Any]] = []
        for frame in frames:
            code, speller = frame.f_code, Speller(frame.f_globals)
            variables = {name: value for name, value in frame.f_locals.items() if not name.startswith(("__", "."))}
            self._kept += [frame, variables]
            found: dict[str, Any] = {
                "line": frame.f_lineno,
                "call": self._running[frame][-1] if frame in self._running else _position(frame),
                "variables": {name: speller.describe(value) for name, value in variables.items()},
            }
            if code.co_name in _COMPREHENSIONS and described and described[-1]["file"] == code.co_filename:
                described[-1].update(found, variables={**described[-1]["variables"], **found["variables"]})
                continue
            found.update(identity=id(frame), file=code.co_filename, module=frame.f_globals.get("__name__", ""))
            found.update(function=code.co_name, globals={name: id(value) for name, value in frame.f_globals.items()})
            described.append({**found, "is_dag_file": HOOK in frame.f_globals})
        return described


def _user_frames() -> list[FrameType]:
    """Outermost first."""
    frames = []
    frame = inspect.currentframe()
    while frame:
        if is_user_code(frame.f_code.co_filename) or HOOK in frame.f_globals:
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def _position(frame: FrameType) -> Any:
    """Python tells it from 3.11 on."""
    if not hasattr(frame.f_code, "co_positions"):
        return None
    first_line, last_line, first_column, last_column = next(
        islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    )
    return None if first_column is None else (first_line, first_column, last_line, last_column)


def _render_settings(config: Any) -> list[str]:
    """Those that are not Cosmos's defaults."""
    if config is None:
        return []
    fields = [field for field in dataclasses.fields(config) if field.default is not dataclasses.MISSING]
    changed = [field.name for field in fields if getattr(config, field.name) != field.default]
    return [*changed, "dbt_project_path"] if config.project_path else changed


def _describe(owner: Any) -> dict[str, Any]:
    graph, is_group = owner.dbt_graph, isinstance(owner, TaskGroup)
    render, execution, dag = graph.render_config, graph.execution_config, owner.dag if is_group else owner
    settings = {**vars(render), **vars(execution)}
    return {
        "dag_id": dag.dag_id,
        "dag_identity": id(dag),
        "group_id": owner.group_id if is_group else None,
        "name": owner.label if is_group else dag.dag_id,
        "parent": owner.parent_group.group_id if is_group else None,
        "upstream_groups": sorted(filter(None, owner.upstream_group_ids)) if is_group else [],
        "tasks": [task.task_id for task in owner] if is_group else [],
        "nodes": list(graph.filtered_nodes),
        "select": _words(render.select),
        "exclude": _words(render.exclude),
        "selector": render.selector,
        "options": {
            name: value.name.lower() if hasattr(value, "name") else value
            for name, value in settings.items()
            if type(value) is bool or type(value).__module__ == "cosmos.constants"
        },
        "load_mode": graph.load_method.name,
        "manifest": _place(graph.project.manifest_path),
        "ls_file": _place(render.dbt_ls_path),
        "project": _place(render.project_path or execution.project_path),
        "is_ours": is_ours(owner),
        "is_planned": is_planned(owner),
    }


def _words(selection: Any) -> list[str]:
    return (selection if isinstance(selection, str) else " ".join(map(str, selection or ()))).split()


def _place(path: Any) -> str | None:
    """None for a remote file."""
    text = str(path or "").replace("file://", "", 1)
    return os.path.abspath(text) if text and "://" not in text else None
