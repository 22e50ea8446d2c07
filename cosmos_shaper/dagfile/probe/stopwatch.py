"""Wall-clock time by cause. Time inside an inner cause does not count for the outer one."""

from __future__ import annotations

import inspect
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

OWN = "probe"  # what measuring costs, which no report shows


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._causes = [OWN]
        self._since = time.perf_counter()

    @contextmanager
    def timing(self, cause: str) -> Iterator[None]:
        self._lap()
        self._causes.append(cause)
        try:
            yield
        finally:
            self._lap()
            self._causes.pop()

    def timed(self, cause: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(*positional: Any, **arguments: Any) -> Any:
            with self.timing(cause):
                return function(*positional, **arguments)

        vars(run)["__signature__"] = inspect.signature(function)
        return run

    def _lap(self) -> None:
        now = time.perf_counter()
        self.seconds[self._causes[-1]] += now - self._since
        self._since = now
