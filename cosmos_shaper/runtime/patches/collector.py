"""Pausing the garbage collector while Cosmos renders."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from cosmos_shaper.runtime.patches import registry


@contextmanager
def collector_paused() -> Iterator[None]:
    if not (gc.isenabled() and registry.COLLECTOR.is_on()):
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
