"""An entry of the registry: it knows when it may be used, and is the only way to replace a name."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from threading import RLock
from typing import TYPE_CHECKING, Any

from airflow.configuration import conf

if TYPE_CHECKING:
    Release = tuple[int, int]  # major, minor
    Tested = dict[str, Sequence[tuple[Release, Release]]]  # by package, the first and last release of each range

# Two threads that swapped the same name could each restore the other's stand-in.
_ONE_AT_A_TIME = RLock()


class Patch:
    def __init__(self, owner: str, name: str, *, why: str, saves: str, otherwise: str, tested: Tested) -> None:
        self.owner, self.name = owner, name
        self.why, self.saves = why, saves
        self.otherwise = otherwise  # the plain path
        self.tested = tested

    def is_on(self) -> bool:
        if not setting("tuning"):
            log_plain_path("[cosmos_shaper] tuning is off")
            return False
        for package, ranges in self.tested.items():
            if package not in sys.modules:  # `connect` needs no Cosmos
                continue
            version = sys.modules[package].__version__
            if not _is_among(version, *ranges):
                log_plain_path(f"it is not tested with {package.title()} {version}")
                return False
        return True

    def applies_to(self, owner: object) -> bool:
        return owner is not None and self.name in vars(owner) and self.is_on()

    @contextmanager
    def swapped(self, owner: object, wrap: Callable[[Any], object]) -> Iterator[None]:
        """Within the block, `wrap(original)` takes the name's place, if the patch applies."""
        if not self.applies_to(owner):
            yield
            return
        with _ONE_AT_A_TIME:
            original = vars(owner)[self.name]
            setattr(owner, self.name, wrap(original))
            try:
                yield
            finally:
                setattr(owner, self.name, original)

    def replace_for_good(self, owner: object, wrap: Callable[[Any], object]) -> None:
        if self.applies_to(owner):
            setattr(owner, self.name, wrap(vars(owner)[self.name]))


def setting(name: str) -> bool:
    """An option of `[cosmos_shaper]`. Each is on unless it is set."""
    return _read_setting(name, os.environ.get(f"AIRFLOW__COSMOS_SHAPER__{name.upper()}"))


@lru_cache
def _read_setting(name: str, _from_environment: str | None) -> bool:
    """Airflow's look-up is slow, and it reads its file only once, so we ask again only if the variable changes."""
    return bool(conf.getboolean("cosmos_shaper", name, fallback=True))


@lru_cache
def log_plain_path(reason: str) -> None:
    logging.getLogger("cosmos_shaper").warning(
        "cosmos-shaper takes the plain path, because %s. The order of tasks is the same, but loading is slower, "
        "some joins may get no buffer, and workers build the whole DAG.",
        reason,
    )


@lru_cache
def _is_among(version: str, *ranges: tuple[Release, Release]) -> bool:
    major, _, rest = version.partition(".")
    minor = rest.partition(".")[0]
    release = (int(major), int(minor)) if major.isdecimal() and minor.isdecimal() else (0, 0)
    return any(first <= release <= last for first, last in ranges)
