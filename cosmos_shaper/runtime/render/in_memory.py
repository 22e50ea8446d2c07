"""Letting Cosmos's own manifest loader read from memory, so that its nodes are the ones it would make."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cosmos_shaper.runtime.types import DbtGraph, RenderConfig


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


def without_selection(config: RenderConfig) -> RenderConfig:
    config = copy.copy(config)
    config.select, config.exclude, config.selector = [], [], None
    return config


@contextmanager
def reading(graph: DbtGraph, manifest: bytes | None, *, unselected: bool) -> Iterator[None]:
    """Within the block, a DbtGraph sees this manifest (None: its own) and, if asked, no selection."""
    project, render_config = graph.project, graph.render_config
    if manifest is not None:
        graph.project = copy.copy(project)
        graph.project.manifest_path = _Manifest(manifest, project.manifest_path)
    if unselected:
        graph.render_config = without_selection(render_config)
    try:
        yield
    finally:
        graph.project, graph.render_config = project, render_config
