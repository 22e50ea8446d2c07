"""Replacing a name of Airflow's or Cosmos's for the length of a `with` block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

# Two threads that swapped the same name could each restore the other's stand-in.
_ONE_AT_A_TIME = RLock()


@contextmanager
def swapped(owner: Any, name: str, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Put `wrap(original)` in its place. On a version that lacks the name, do nothing."""
    with _ONE_AT_A_TIME:
        if owner is None or name not in vars(owner):
            yield
            return
        original = vars(owner)[name]
        setattr(owner, name, wrap(original))
        try:
            yield
        finally:
            setattr(owner, name, original)
