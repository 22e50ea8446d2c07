"""The template files of what renders as it runs: a notifier, or a function whose result is a template."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from cosmos_shaper.dagfile.probe.contents import contents_of
from cosmos_shaper.dagfile.probe.fields import LITERALS
from cosmos_shaper.dagfile.probe.walk import Walk
from cosmos_shaper.runtime.templates import files_named_by


def files_rendered_by(
    value: Any, text: str, marks: set[str], dag: Any, walk: Walk
) -> tuple[dict[str, str | None], list[str]]:
    """Any string that it reaches may be the name. One that ends as a file does and names none is part of a name."""
    extensions = tuple(sorted(extension for mark in marks for extension in mark.split()[1:]))
    key = (text, extensions, id(dag))  # thousands of tasks may share one notifier
    if key not in walk.rendered:
        sources, doubts = files_named_by(_strings_in(value), extensions, dag)
        is_unknown = doubts or None in sources.values()
        walk.rendered[key] = sources, ["may render a file whose name is known only when it runs"] if is_unknown else []
    return walk.rendered[key]


def _strings_in(value: Any) -> Iterator[str]:
    pending, seen = [value], {}
    for member in pending:
        if type(member) is str:
            yield member
        elif type(member) not in LITERALS and id(member) not in seen:
            seen[id(member)] = member
            contents = contents_of(member)
            labels = contents.labels or [""] * len(contents.members)
            pending += [getattr(member, "python_callable", None)] if contents.dag is not None else []
            pending += (part for index, part in enumerate(contents.members) if labels[index] != "template_ext=")
