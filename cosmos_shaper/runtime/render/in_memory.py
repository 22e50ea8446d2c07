"""Letting Cosmos's own manifest loader read from memory, so that its nodes are the ones it would make."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any


class _Manifest:
    def __init__(self, content: bytes, path: object) -> None:
        self._content = content
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def exists(self) -> bool:
        return True

    def open(self, *_: object, **__: object) -> BytesIO:
        return BytesIO(self._content)


@contextmanager
def reading(graph: Any, manifest: bytes | None, *, unselected: bool) -> Iterator[None]:
    """Within the block, a DbtGraph sees this manifest (None: its own) and, if asked, no selection."""
    project, render_config = graph.project, graph.render_config
    if manifest is not None:
        graph.project = copy.copy(project)
        graph.project.manifest_path = _Manifest(manifest, project.manifest_path)
    if unselected:
        graph.render_config = copy.copy(render_config)
        graph.render_config.select, graph.render_config.exclude, graph.render_config.selector = [], [], None
    try:
        yield
    finally:
        graph.project, graph.render_config = project, render_config
