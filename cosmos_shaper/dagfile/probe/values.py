"""Operators' and DAGs' arguments as text that is the same in two processes when the arguments are."""

from __future__ import annotations

import ast
import inspect
import os
import re
import textwrap
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from types import ModuleType
from typing import Any

from cosmos_shaper.dagfile.probe.definitions import patches_of
from cosmos_shaper.dagfile.probe.fields import LITERALS, fields_of
from cosmos_shaper.dagfile.probe.imports import marks_of_a_fresh_import
from cosmos_shaper.dagfile.probe.library_values import is_logger
from cosmos_shaper.dagfile.probe.marks import (
    CHANGES_A_CONTAINER,
    FILLS_A_TEMPLATE,
    HOLDS_A_BRANCH,
    HOLDS_A_TASK,
    IDENTITY,
    READS_A_FILE,
    READS_FOLDER,
    READS_GROUP,
    READS_NEIGHBOURS,
    READS_OWNER,
    READS_TAGS,
    READS_TASKS,
    RENDERS,
    RENDERS_FIELDS,
    RUNS_ON_IMPORT,
    RUNS_OWN_CODE,
    is_doubt,
    renders_mark,
)
from cosmos_shaper.dagfile.probe.named_code import with_named_code
from cosmos_shaper.dagfile.probe.namesakes import namesakes_among
from cosmos_shaper.dagfile.probe.origins import cosmos_s_fields, is_from_library, is_user_function, words_of
from cosmos_shaper.dagfile.probe.queries import named_in_queries
from cosmos_shaper.dagfile.probe.reflection import reflected_among
from cosmos_shaper.dagfile.probe.rendered_later import files_rendered_by
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.dagfile.probe.words import marks_in
from cosmos_shaper.runtime.compat import IS_AIRFLOW_2, MappedTaskGroup
from cosmos_shaper.runtime.imported_modules import imported_by
from cosmos_shaper.runtime.templates import search_path_doubts, strings_in_params, template_files
from cosmos_shaper.runtime.wiring.buffer_safety import GIVEN_RULE, skips_children
from cosmos_shaper.runtime.wiring.groups import GROUP_EDGES, enclosing_groups
from cosmos_shaper.runtime.wiring.installed_work import words_in_installed_work

# Where a task stands and who its neighbours are is compared apart; the rest here is bookkeeping.
_PLACE = frozenset({"dag", "_dag", "task_group", "_task_group"})
_NOT_OF_A_TASK = _PLACE | {"upstream_task_ids", "downstream_task_ids", "_BaseOperator__init_kwargs", GIVEN_RULE}
_NOT_OF_A_DAG = _PLACE | {
    *("task_dict", "edge_info", "task_count", "last_loaded", "fileloc", "relative_fileloc", "partial"),
}
_RENDERING = frozenset({"tasks_map", "dbt_graph", "_shaper_deferred", "_shaper_slice_workers"})  # of a DbtDag
_LOGGERS = ("_log", "_cached_logger")
_OUR_HOOKS = ("validate", "_parse_state", "prepare_template")
_PROJECT_HASH = re.compile(r"(\n\n)?\*\*dbt project hash:\*\* `\w+`")
_CLASS_CODE = "its class's code"
_TEMPLATES = "its template files"
_IN_QUERIES = "the variables that its queries name"
_IN_PROCESS = frozenset({"@task", "@task.bash", "@task.branch", "@task.sensor", "@task.short_circuit"})
_SCALARS = frozenset({int, float, bool, type(None)})


def task_arguments(task: Any, walk: Walk) -> dict[str, Any]:
    fields, sent_away = _fields(task, _NOT_OF_A_TASK), None
    operator: type = getattr(task, "operator_class", type(task))
    if any(base.__module__.startswith("cosmos.") for base in operator.__mro__):
        _put_dbt_lists_in_order(fields)
        if callback := _dbt_callback(task, fields):
            fields["callback"] = with_named_code(callback, is_imported_apart=False)
    fields["its class's settings"] = _class_settings(operator)
    if type(fields.get("op_args")) is tuple:
        fields["op_args"] = list(fields["op_args"])
    if type(fields.get("op_kwargs")) is dict and _takes_only_named(fields.get("python_callable")):
        fields["op_kwargs"] = _by_key(fields["op_kwargs"])
    if "operator_class" in fields and type(fields.get("partial_kwargs")) is dict:
        given = {name: value for name, value in fields["partial_kwargs"].items() if name not in _PLACE}
        fields["partial_kwargs"] = _by_key(_with_rules_as_text(given))
        # It reads these only as it runs.
        fields["its group's default_args"] = _by_key(_with_rules_as_text(task.task_group.default_args))
    group, inputs = task.task_group, []
    while group is not None:
        if isinstance(group, MappedTaskGroup):
            inputs.append((group.group_id, group._expand_input))
        group = group.parent_group
    if inputs:
        fields["its mapped group's input"] = inputs
    if hasattr(operator, "get_python_source") and not (is_from_library(operator) and task.operator_name in _IN_PROCESS):
        sent_away = fields.get("python_callable") or fields.get("partial_kwargs", {}).get("python_callable")
        fields.update(_as_written(sent_away))
    sources, doubts = template_files(task)
    doubts += search_path_doubts(sources, task.dag)
    if sources:
        fields[_TEMPLATES] = sources
    described = _described(fields, walk, task.dag, task)
    if words := words_in_installed_work(task):
        described["reads_neighbours"] |= READS_NEIGHBOURS in marks_in(" ".join(words))
    if sent_away and is_user_function(sent_away):
        imported = imported_by(sent_away.__code__, None)
        modules = (module.__name__ for module in imported if isinstance(module, ModuleType))
        described["imported_code"] += sorted(marks_of_a_fresh_import(modules))
    if doubts:
        described["doubts"][_TEMPLATES] = "; ".join(doubts)
    return described


def _dbt_callback(task: Any, fields: dict[str, Any]) -> Any:
    """For a mapped task, all that it may get."""
    if "partial_kwargs" not in fields:
        return fields.get("callback")
    mapped = getattr(fields.get("expand_input"), "value", None)
    given = [task.dag.default_args, task.task_group.default_args, fields["partial_kwargs"]]
    given += mapped if isinstance(mapped, (list, tuple)) else [mapped]
    return [one["callback"] for one in given if isinstance(one, dict) and "callback" in one]


def _with_rules_as_text(arguments: dict[str, Any]) -> dict[str, Any]:
    """Airflow takes its enum or the text."""
    rules = {name: arguments.get(name) for name in ("trigger_rule", "weight_rule")}
    return {**arguments, **{name: rule.value for name, rule in rules.items() if isinstance(rule, Enum)}}


def _takes_only_named(function: Any) -> bool:
    """Without `**kwargs`, it cannot tell the order of its keywords."""
    return is_user_function(function) and not function.__code__.co_flags & inspect.CO_VARKEYWORDS


def dag_arguments(dag: Any, walk: Walk, side_effects: dict[str, Any] | None = None) -> dict[str, Any]:
    kind: type = type(dag)
    fields = _fields(dag, _NOT_OF_A_DAG | (_RENDERING & cosmos_s_fields(kind)))
    # The hash covers the project's folder, which may hold the DAG file or the plan.
    fields["doc_md"] = _PROJECT_HASH.sub("", fields.get("doc_md") or "")
    fields["tags"] = sorted(fields.get("tags") or ())
    if extensions := (dag.jinja_environment_kwargs or {}).get("extensions"):
        named = with_named_code(list(extensions) if type(extensions) is tuple else extensions, is_imported_apart=True)
        fields["jinja_environment_kwargs"] = {**dag.jinja_environment_kwargs, "extensions": named}
    return _described({**fields, **(side_effects or {})}, walk, dag)


def groups_to_compare(dag: Any, described: dict[str, Any], walk: Walk) -> str | None:
    """A group's values count only where the DAG or one of its tasks may read them."""
    if any(owner["reads_tasks"] for owner in (described, *described["tasks"].values())):
        groups = _by_key(dag.task_group.get_task_group_dict())
        edges = [sorted(map(str, getattr(group, name))) for group in groups.values() for name in GROUP_EDGES]
        return f"{walk.describe(groups).text} {edges}"
    return None


def _as_written(function: Any) -> dict[str, Any]:
    """An operator may take the indent off the source, and send it to another Python, which runs these anew."""
    with suppress(OSError, TypeError, SyntaxError, AttributeError):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        defaults = filter(None, [*definition.args.defaults, *definition.args.kw_defaults])
        if IS_AIRFLOW_2:  # where the hints may be worked out too
            hints = (getattr(node, "annotation", None) for node in ast.walk(definition.args))
            defaults = filter(None, [*defaults, *hints, definition.returns])
        decorators = (getattr(decorator, "func", decorator) for decorator in definition.decorator_list)
        docstrings = {id(node.value) for node in ast.walk(definition) if isinstance(node, ast.Expr)}
        constants = (node for node in ast.walk(definition) if isinstance(node, ast.Constant))
        return {
            "its function's defaults": ", ".join(map(ast.dump, defaults)),
            "its function's decorators": ", ".join(map(ast.dump, decorators)),
            "its function's texts": [
                node.value for node in constants if "\n" in str(node.value) and id(node) not in docstrings
            ],
        }
    return {}


def _fields(owner: Any, left_out: frozenset[str]) -> dict[str, Any]:
    kind: type = type(owner)
    found = fields_of(owner)
    for name in _LOGGERS:
        if found.get(name) is None or is_logger(type(found[name])):
            found.pop(name, None)
    for name in _OUR_HOOKS:
        if name in found and _is_ours(found[name]):
            del found[name]
    fields: dict[str, Any] = {}
    for name, value in found.items():
        if name not in left_out:
            public = _public_name(kind, name)
            fields[name if public in found or public in fields else public] = value
    if type(fields.get("default_args")) is dict:
        fields["default_args"] = _by_key(_with_rules_as_text(fields["default_args"]))
    return {**_with_rules_as_text(fields), _CLASS_CODE: _own_code(kind)}


@lru_cache(maxsize=None)  # noqa: UP033
def _public_name(kind: type, name: str) -> str:
    """That of the argument, for a field of the class's own. One that was put on from outside keeps its name."""
    public = name.lstrip("_")
    is_own = any(name in words_of(vars(base).get("__init__")) for base in kind.__mro__)
    return public if is_own or hasattr(kind, name) or hasattr(kind, public) else name


def _is_ours(hook: Any) -> bool:
    return str(getattr(hook.func if type(hook) is partial else hook, "__module__", "")).startswith("cosmos_shaper.")


@lru_cache(maxsize=None)  # noqa: UP033, as Python 3.8 has no `cache`
def _own_code(kind: type) -> list[Any]:
    return [base for base in kind.__mro__ if not is_from_library(base)] or list(patches_of(kind).items())


@lru_cache(maxsize=None)  # noqa: UP033
def _class_settings(kind: type) -> dict[str, Any]:
    """A file may change those of a library's operator, as it does to add to `template_fields`."""
    bases = filter(is_from_library, kind.__mro__[::-1])
    attributes = {name: value for base in bases for name, value in vars(base).items() if not name.startswith("_")}
    return _by_key({name: value for name, value in attributes.items() if type(value) in (*LITERALS, tuple, list, dict)})


def _described(fields: dict[str, Any], walk: Walk, dag: Any, task: Any = None) -> dict[str, Any]:
    texts, doubts = {}, {}
    reads: set[str] = set()
    with_own_code: list[str] = []
    for name, value in fields.items():
        if type(value) in _SCALARS:
            texts[name] = repr(value)
            continue
        texts[name], found = walk.describe(value)
        if RUNS_OWN_CODE in found:
            with_own_code.append(name)
        key = texts[name]
        if name == "python_callable" and task is not None and task.template_ext and task.operator_name.startswith("@"):
            found |= {
                renders_mark(task.template_ext),
                FILLS_A_TEMPLATE,
            }  # as `@task.bash` does with its result
            value = [value, fields.get("op_args"), fields.get("op_kwargs")]  # which may be another task's result
            value += strings_in_params(task)
            key = walk.describe(value).text
        if RENDERS_FIELDS in found:
            found = found - {RENDERS_FIELDS} | {renders_mark(getattr(task, "template_ext", None) or ())}
        if not found:
            continue
        if renders := {mark for mark in found if mark.startswith(RENDERS)}:
            sources, unknown = files_rendered_by(value, key, renders, dag, walk)
            texts[f"the template files of {name}"], in_the_files = walk.describe(sources)
            found = found.difference(renders).union(unknown, in_the_files)
        if READS_GROUP in found and task is not None:
            texts["its groups"], more = walk.describe(enclosing_groups(task)[1:])
            found |= {mark for mark in more - {READS_TASKS} if not mark.startswith(RENDERS)}  # its own words show those
        reads |= found
        if reasons := sorted(filter(is_doubt, found)):
            doubts[name] = "; ".join(reasons)
    if named := named_in_queries(reads):
        texts[_IN_QUERIES], found = walk.describe(named)
        reads |= found
        if reasons := sorted(filter(is_doubt, found)):
            doubts[_IN_QUERIES] = "; ".join(reasons)
    if reflected := reflected_among(reads):
        texts["what its code reads of functions and classes"] = walk.describe(reflected).text
    identities = [mark for mark in reads if mark.startswith(IDENTITY)]
    shared = _shared_objects(fields, with_own_code, reads, walk) if with_own_code else {}
    reads_tasks = READS_TASKS in reads or {READS_NEIGHBOURS, HOLDS_A_TASK} <= reads
    reads_tasks |= {READS_A_FILE, FILLS_A_TEMPLATE} <= reads
    may_run_a_branch = HOLDS_A_BRANCH in reads and task is not None and not skips_children(type(task))
    if READS_FOLDER in reads:
        texts["its DAG's folder"] = walk.describe(os.path.dirname(dag.fileloc)).text
    if READS_TAGS in reads:
        texts["the order of its DAG's tags"] = walk.describe(dag.tags).text
    return {
        "arguments": texts,
        "doubts": doubts,
        "imported_code": sorted(mark for mark in reads if mark.startswith(RUNS_ON_IMPORT)),
        "reads_neighbours": READS_NEIGHBOURS in reads or may_run_a_branch,
        "shared": {**shared, **namesakes_among(identities)} if identities else shared,
        "reads_owner": READS_OWNER in reads,
        "reads_tasks": reads_tasks or (READS_GROUP in reads and task is None),
    }


def _shared_objects(
    fields: dict[str, Any], with_own_code: list[str], marks: set[str], walk: Walk
) -> dict[str, list[list[str]]]:
    """Only the user's code would change one: in an argument that holds such code, or in one that it is given."""
    is_own_operator = _CLASS_CODE in with_own_code and "task_id" in fields and "extra_context" not in fields
    names = [name for name in fields if is_own_operator or name in (*with_own_code, "op_args", "op_kwargs")]
    return {
        f"{kind} in {name}": places
        for name in names
        if type(fields[name]) not in LITERALS and name != "default_args"
        for kind, places in walk.sharing.within(fields[name], containers_too=CHANGES_A_CONTAINER in marks).items()
    }


def _put_dbt_lists_in_order(fields: dict[str, Any]) -> None:
    """Cosmos takes the order of these from a set, or from the manifest; dbt ignores it."""
    if isinstance(words := fields.get("exclude"), str):
        end = max(map(words.rfind, "}'\"")) + 1  # in Jinja and in quotes the order counts
        fields["exclude"] = [words[: end + 1], *sorted(words[end:].split())] if end else sorted(words.split())
    elif isinstance(words, list):
        fields["exclude"] = sorted(map(str, words))
    if isinstance(fields.get("tests_per_model"), dict):
        fields["tests_per_model"] = _by_key({key: sorted(tests) for key, tests in fields["tests_per_model"].items()})
    if isinstance(fields.get("extra_context"), dict) and "dbt_node_config" in fields["extra_context"]:
        context = dict(fields["extra_context"])
        if context.get("package_name", "") is None and "async_context" not in fields:  # Cosmos's `dbt ls` omits it
            context["package_name"] = str(context["dbt_node_config"].get("unique_id")).partition(".")[2].split(".")[0]
        fields["extra_context"] = {**context, "dbt_node_config": _in_one_order(context["dbt_node_config"])}


def _by_key(mapping: dict[Any, Any]) -> dict[Any, Any]:
    return {key: mapping[key] for key in sorted(mapping, key=str)}


def _in_one_order(value: Any, key: Any = None) -> Any:
    """dbt lists a node's parents, tags and config in any order, and a plan sorts them."""
    if type(value) is dict:
        return {name: _in_one_order(value[name], name) for name in sorted(value, key=str)}
    if type(value) is list:
        return sorted(value, key=str) if key in ("depends_on", "tags") else list(map(_in_one_order, value))
    return value
