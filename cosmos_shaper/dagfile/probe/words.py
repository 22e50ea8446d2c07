"""What the words in a value's text show that it reads. A plain search comes first, as few texts have any."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cosmos_shaper.dagfile.probe.marks import (
    CHANGES_A_CONTAINER,
    FILLS_A_TEMPLATE,
    HOLDS_A_BRANCH,
    NAMED_IN_A_QUERY,
    READS_A_FILE,
    READS_FOLDER,
    READS_GROUP,
    READS_NEIGHBOURS,
    READS_OWNER,
    READS_TAGS,
    READS_TASKS,
    RUNS_A_QUERY,
)

_BRACE = re.compile(r"[{}]")
_QUOTED_BRACES = re.compile(r"""(?<=['"])[{}]{1,2}(?=\\?['"] *[,)~|}])""")
_NEIGHBOURS = re.compile(r"stream_(task_ids|list)|get_direct_relative|skip_all_except")
_NAMES_A_BRANCH = re.compile(r"(LOAD_\w+ |\.)(do_branch|\w*(Branch|ShortCircuit|LatestOnly)\w*Operator)\b")
_GROUP = re.compile(r"LOAD_ATTR task_group\b|\.task_group\b")
_ABOUT_TASKS = (
    r"(tasks|task_ids|task_dict|task_count|tasks_map|get_task|has_task|\w*task_instances\w*|get_ti_count"
    r"|get_task_(states|breadcrumbs|group_dict)|get_flat_relative\w+|get_direct_relatives|(up|down)stream_list"
    r"|children|roots|leaves|get_roots|get_leaves|topological_sort|partial_subset|iter_tasks|task_group_dict"
    r"|(get_)?tree_view|finished_tis|get_upstreams_\w+|task_group(?!(\.|', 'LOAD_ATTR )(group_id|tooltip)))\b"
)
_TASKS_IN_CODE = re.compile(rf"LOAD_ATTR {_ABOUT_TASKS}|(LOAD_\w+|IMPORT_FROM) (TaskInstance|TI)'")
_TASK_INSTANCE_BY_ANY_NAME = "=airflow.models.taskinstance.TaskInstance,"
_TASKS_BY_NAME = re.compile(rf"'([\w.]+\.|_)?{_ABOUT_TASKS}'")
_TASKS_AS_A_FIELD = rf"""(\.|\[\\?['"]|(attr\(|attribute ?= ?)\\?['"]){_ABOUT_TASKS}"""
_TASKS_IN_JINJA, _TASKS_IN_A_FORMAT = (
    re.compile(_TASKS_AS_A_FIELD),
    re.compile(f"(dag|dag_run|task){_TASKS_AS_A_FIELD}"),
)
_TASKS_IN_A_FIELD = re.compile(rf"\{{\w+(\.\w+|\[\w+\])*\.{_ABOUT_TASKS}")  # for `format`, under any name
_TASKS_BY_REST = re.compile(r"[/']taskInstances(?!/[{%$\w])|/taskInstances/list|/dags/.{0,200}/tasks(?![/\w.-])")
_TASKS_BY_COMMAND = re.compile(r"airflow['\", ]+(tasks['\", ]+(list|states-for-dag-run|clear)|dags['\", ]+show)\b")
_TASKS_IN_SQL = re.compile(
    r'(?i)(from|join)(\s|\\n)[\s\w.,"`\[\]\\]{0,200}?(\b|\\n)task_instance\b'
)  # of Airflow's database
_FILE_READ = re.compile(
    r"LOAD_\w+ (open|read_text|read_bytes|get_data|get_template|(FileSystem|Package)Loader)'|jinja2\.loaders\."
)
_JINJA = re.compile(r"LOAD_ATTR (render|from_string|get_template\w*)'|\bjinja2\b(?!\.runtime)")
_OWNER = re.compile(r"(LOAD_ATTR |\.)owner\b")
_TAGS = re.compile(r"(LOAD_ATTR |\.)tags\b")
_FOLDER = re.compile(r"(LOAD_ATTR |dag\.)(folder|fileloc|relative_fileloc|filepath)\b")
_CHANGE = re.compile(
    r"(STORE|DELETE)_(SUBSCR|SLICE)|INPLACE_\w+|BINARY_OP [-+*|&^]=|LOAD_\w+ (i(add|or|and|sub|concat)|(set|del)item)'"
    r"|LOAD_\w+ (append|extend|insert|remove|pop\w*|clear|sort|reverse"
    r"|(\w+_)?update|setdefault|add|discard|shuffle|heap\w+|insort\w*|id)'"
)
_PLUGINS_MACRO = re.compile(r"(?<![\w.])macros\.(\w+)\.")
_AIRFLOWS_MACROS = frozenset({"datetime", "timedelta", "dateutil", "time", "uuid", "random", "json", "yaml", "hive"})


def marks_in(text: str) -> Iterator[str]:
    """Also one doubt: a plugin's macro."""
    if ("stream_" in text or "_relative" in text or "skip_all" in text) and _NEIGHBOURS.search(text):
        yield READS_NEIGHBOURS
    if ("Operator" in text or "do_branch" in text) and _NAMES_A_BRANCH.search(text):
        yield HOLDS_A_BRANCH
    if "tags" in text and _TAGS.search(text):
        yield READS_TAGS
    if "task_group" in text and _GROUP.search(text):
        yield READS_GROUP
    if ("folder" in text or "file" in text) and _FOLDER.search(text):
        yield READS_FOLDER
    if "LOAD_" in text and _CHANGE.search(text):
        yield CHANGES_A_CONTAINER
    if "LOAD_" in text or "jinja2" in text:
        if _FILE_READ.search(text):
            yield READS_A_FILE
        if _JINJA.search(text):
            yield FILLS_A_TEMPLATE
    if "LOAD_ATTR query'" in text or "LOAD_ATTR eval'" in text:
        yield RUNS_A_QUERY
    if "@" in text:
        yield from (f"{NAMED_IN_A_QUERY} {name}" for name in re.findall(r"@(\w+)", text))
    if "owner" in text and _OWNER.search(text):
        yield READS_OWNER
    if _reads_tasks(text):
        yield READS_TASKS
    if "macros." in text:
        for name in {*_PLUGINS_MACRO.findall(jinja_in(text))} - _AIRFLOWS_MACROS:
            yield f"calls a macro of the plugin {name}"


def jinja_in(text: str) -> str:
    """Its expressions and statements, a line each. Jinja's lexer would stumble over the text around a template."""
    quoted = {place for braces in _QUOTED_BRACES.finditer(text) for place in range(*braces.span())}
    found, start, depth = [], None, 0
    for place in (brace.start() for brace in _BRACE.finditer(text)):
        if start is None:
            if text.startswith(("{{", "{%"), place):
                start, depth = place + 2, 0
        elif place < start or place in quoted:
            continue
        elif text[place] == "{":
            depth += 1
        elif depth:
            depth -= 1
        elif text.startswith("}}", place) or text[place - 1] == "%":
            found.append(text[start:place])
            start = None
    return "\n".join(found if start is None else [*found, text[start:]])


def _reads_tasks(text: str) -> bool:
    if ("LOAD_" in text and _TASKS_IN_CODE.search(text)) or _TASK_INSTANCE_BY_ANY_NAME in text:
        return True
    if any(getter in text for getter in ("getattr", "attrgetter", "methodcaller")) and _TASKS_BY_NAME.search(text):
        return True
    has_a_template = any(start in text for start in ("{{", "{%", "{dag", "{task", "{ti."))
    if has_a_template and (_TASKS_IN_A_FORMAT.search(text) or _TASKS_IN_JINJA.search(jinja_in(text))):
        return True
    if "{" in text and _TASKS_IN_A_FIELD.search(text):
        return True
    if ("taskInstances" in text or "/tasks" in text) and _TASKS_BY_REST.search(text):
        return True
    if "airflow" in text and _TASKS_BY_COMMAND.search(text):
        return True
    return ("_instance" in text or "_INSTANCE" in text) and bool(_TASKS_IN_SQL.search(text))
