"""Wall-clock time by cause, and CPU time in all. Time inside an inner cause does not count for the outer one."""

from __future__ import annotations

import inspect
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

OWN = "probe"  # what measuring costs, which no report shows


def cpu_seconds() -> float:
    """Of this process, and of those that it has waited for, such as `dbt ls`."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.cpu_seconds = 0.0  # of every cause but OWN
        self._cpu_since = 0.0
        self._causes = [OWN]
        self._since = time.perf_counter()

    @contextmanager
    def timing(self, cause: str) -> Iterator[None]:
        self._lap(cause)
        self._causes.append(cause)
        try:
            yield
        finally:
            self._lap(self._causes[-2])
            self._causes.pop()

    def timed(self, cause: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(*positional: Any, **arguments: Any) -> Any:
            with self.timing(cause):
                return function(*positional, **arguments)

        vars(run)["__signature__"] = inspect.signature(function)
        return run

    def _lap(self, next_cause: str) -> None:
        if self._causes[-1] == OWN and next_cause != OWN:
            self._cpu_since = cpu_seconds()
        elif self._causes[-1] != OWN and next_cause == OWN:
            self.cpu_seconds += cpu_seconds() - self._cpu_since
        now = time.perf_counter()
        self.seconds[self._causes[-1]] += now - self._since
        self._since = now
