"""The files that Jinja will read when it renders a task's arguments."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import TemplateError

from cosmos_shaper.runtime.compat import BaseOperator, DependencyMixin


def template_files(task: Any) -> tuple[dict[str, str | None], list[str]]:
    """Their sources by name, and the reasons why there may be more."""
    extensions = tuple(getattr(task, "partial_kwargs", {}).get("templates_exts") or task.template_ext or ())
    return files_named_by(_strings(_templated_values(task)), extensions, task.dag)


def strings_in_params(task: Any) -> list[object]:
    """Asking for them in the usual way would validate each param."""
    get_param = getattr(task.params, "get_param", task.params.get)
    values = [getattr(param, "value", param) for param in map(get_param, task.params)]
    sources, _ = files_named_by(_strings(list(values)), tuple(task.template_ext), task.dag)
    return [text for text in _strings(values) if sources.get(text, text) is not None]  # or it is a command's argument


def is_rendering_method(name: str) -> bool:
    return name == "render" or name.startswith(("render_template", "render_async", "get_template"))


def is_notifier_class(kind: type) -> bool:
    return any(base.__name__ == "BaseNotifier" for base in kind.__mro__)


def notifier_files(notifier: Any, dag: Any) -> tuple[dict[str, str | None], list[str]]:
    return files_named_by(_strings([notifier]), tuple(notifier.template_ext or ()), dag)


def files_named_by(
    strings: Iterable[str], extensions: tuple[str, ...], dag: Any
) -> tuple[dict[str, str | None], list[str]]:
    """A name that no file has stands with None."""
    has_own_syntax = bool(dag.jinja_environment_kwargs)
    texts = [text for text in strings if has_own_syntax or "{%" in text or text.endswith(extensions)]
    if not texts:
        return {}, []
    environment = dag.get_template_env()
    names: list[str | None] = []
    for text in texts:
        names += [text] if text.endswith(extensions) else _included_by(text, environment)
    sources: dict[str, str | None] = {}
    for name in names:
        if name is not None and name not in sources:
            source = sources[name] = _source(name, environment)
            names += _included_by(source or "", environment)
    doubts = ["include one whose name is known only when the task runs"] if None in names else []
    return dict(sorted(sources.items())), doubts


def search_path_doubts(sources: Mapping[str, str | None], dag: Any) -> list[str]:
    """A file that is not found may lie in a folder that exists only where the DAG is deployed."""
    absent = [folder for folder in dag.template_searchpath or () if not os.path.isdir(folder)]
    return [f"may lie in {absent[0]}, which is not here"] if absent and None in sources.values() else []


def _templated_values(task: Any) -> list[Any]:
    if isinstance(task, BaseOperator):
        return [getattr(task, field, None) for field in task.template_fields]
    inputs = [getattr(task, name, None) for name in ("expand_input", "op_kwargs_expand_input")]
    return [*map(task.partial_kwargs.get, task.template_fields), *(getattr(given, "value", None) for given in inputs)]


def _strings(values: list[Any]) -> Iterator[str]:
    """As far down as Airflow renders."""
    seen = {}
    for value in values:
        if isinstance(value, str):
            yield value
        elif value is not None and id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, dict):
                values += value.values()
            elif isinstance(value, (list, tuple, set)):
                values += value
            elif not isinstance(value, (type, DependencyMixin)):
                fields = getattr(value, "template_fields", ())
                if isinstance(fields, (list, tuple, set, frozenset)):
                    values += [getattr(value, field, None) for field in fields]


def _included_by(text: str, environment: Any) -> list[str | None]:
    from jinja2 import meta  # Airflow has not loaded this one, and few workers need it

    starts = filter(None, (environment.block_start_string, environment.line_statement_prefix))
    try:
        has_statement = any(start in text for start in starts)
        return list(meta.find_referenced_templates(environment.parse(text))) if has_statement else []
    except TemplateError:  # the task will fail on it, and the text itself is compared
        return []


def _source(name: str, environment: Any) -> str | None:
    try:
        return str(environment.loader.get_source(environment, name)[0])
    except (TemplateError, OSError, ValueError):
        return None
