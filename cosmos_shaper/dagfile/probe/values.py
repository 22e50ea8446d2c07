"""Operators' and DAGs' arguments as text that is the same in two processes when the arguments are."""

from __future__ import annotations

import inspect
import logging
import re
from datetime import date, time, timedelta, tzinfo
from enum import Enum
from functools import partial
from hashlib import sha256
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.origins import is_user_code
from cosmos_shaper.runtime.compat import DAG, DAGNode

# Where a task stands and who its neighbours are is compared apart; the rest here is bookkeeping.
_NOT_ARGUMENTS = frozenset(
    {
        *("dag", "_dag", "task_group", "_task_group", "upstream_task_ids", "downstream_task_ids", "task_dict"),
        *("_log", "_cached_logger", "_BaseOperator__init_kwargs", "edge_info", "task_count", "last_loaded"),
        *("fileloc", "relative_fileloc", "tasks_map", "dbt_graph", "validate", "partial", "_deferred"),
        "_slice_workers",
        "_parse_state",
        "prepare_template",
    }
)
_PROJECT_HASH = re.compile(r"\*\*dbt project hash:\*\* `\w+`")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_AS_THEY_PRINT = (str, bytes, int, float, date, time, timedelta, tzinfo, Enum, PurePath, type, type(None))
_COMPARED_GLOBALS = (str, int, float, list, tuple, dict, set, PurePath, FunctionType)
_DEEPEST = 12


def arguments_of(owner: Any, seen: dict[int, Any]) -> dict[str, str]:
    """`seen` remembers objects that many operators share, such as a profile."""
    fields = {name.lstrip("_"): value for name, value in _fields(owner).items() if name not in _NOT_ARGUMENTS}
    # Cosmos takes the order of these from a set, or from the manifest; dbt ignores it.
    if isinstance(fields.get("exclude"), (str, list)):
        words = fields["exclude"]
        fields["exclude"] = sorted(words.split() if isinstance(words, str) else map(str, words))
    if isinstance(fields.get("tests_per_model"), dict):
        fields["tests_per_model"] = {key: sorted(tests) for key, tests in fields["tests_per_model"].items()}
    if isinstance(fields.get("extra_context"), dict) and "dbt_node_config" in fields["extra_context"]:
        context = fields["extra_context"]
        fields["extra_context"] = {**context, "dbt_node_config": _in_one_order(context["dbt_node_config"])}
    if isinstance(owner, DAG):  # the hash covers the project's folder, which may hold the DAG file or the plan
        fields["doc_md"] = _PROJECT_HASH.sub("", fields.get("doc_md") or "").strip()
    else:
        if id(type(owner)) not in seen:
            seen[id(type(owner))] = (type(owner), _text(_own_methods(type(owner)), seen, 0))
        fields["its class's code"] = seen[id(type(owner))][1]
    return {name: _text(value, seen, 0) for name, value in fields.items()}


def _in_one_order(node: Any) -> Any:
    """dbt lists a node's parents and tags in any order, and a plan sorts them."""
    if not isinstance(node, dict):
        return node
    lists = {key: sorted(node[key], key=str) for key in ("depends_on", "tags") if isinstance(node.get(key), list)}
    return {**node, **lists, **({"config": _in_one_order(node["config"])} if "config" in node else {})}


def _fields(owner: Any) -> dict[str, Any]:
    slots = (each.name for each in getattr(type(owner), "__attrs_attrs__", ()))
    return {**{name: getattr(owner, name, None) for name in slots}, **getattr(owner, "__dict__", {})}


def _text(value: Any, seen: dict[int, Any], depth: int) -> str:
    if isinstance(value, _AS_THEY_PRINT):
        return repr(str(value)) if isinstance(value, PurePath) else repr(value)
    if depth > _DEEPEST:
        return "..."
    text = partial(_text, seen=seen, depth=depth + 1)
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{text(key)}: {text(item)}" for key, item in value.items())) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(text, value)) + "]"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(text, value))) + "}"
    if id(value) not in seen:
        seen[id(value)] = (value, "...")  # ends a cycle, and keeps the id from being used again
        seen[id(value)] = (value, _object_text(value, text))
    return str(seen[id(value)][1])


def _globals_read(function: FunctionType) -> dict[str, Any]:
    """The constants and functions of the user's own module that one of its functions names."""
    names = function.__code__.co_names if is_user_code(function.__code__.co_filename) else ()
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    return {name: value for name, value in found.items() if isinstance(value, _COMPARED_GLOBALS)}


def _own_methods(operator: type) -> list[FunctionType]:
    functions = (
        inspect.unwrap(each)
        for base in operator.__mro__
        for each in vars(base).values()
        if isinstance(each, FunctionType)
    )
    return [each for each in functions if isinstance(each, FunctionType) and is_user_code(each.__code__.co_filename)]


def _object_text(value: Any, text: Any) -> str:
    if isinstance(value, DAG):
        return f"<DAG {value.dag_id}>"
    if isinstance(value, DAGNode):
        return f"<{getattr(value, 'node_id', '')}>"
    if isinstance(value, CodeType):
        return sha256(value.co_code + text([value.co_names, value.co_consts]).encode()).hexdigest()[:8]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)[-7:]]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, cells, _globals_read(value)]
        return f"<function {value.__qualname__} {text(parts)}>"
    if isinstance(value, MethodType):
        return str(text([value.__self__, value.__func__]))
    if isinstance(value, partial):
        return f"partial({text([value.func, value.args, value.keywords])})"
    if isinstance(value, (ModuleType, logging.Logger)) or type(value).__module__.startswith(("logging.", "structlog.")):
        return f"<{type(value).__name__}>"
    if hasattr(value, "__fspath__") or hasattr(value, "protocol"):
        return repr(str(value))
    fields = _fields(value)
    return f"{type(value).__name__}({text(fields)})" if fields else _ADDRESS.sub("", repr(value))
