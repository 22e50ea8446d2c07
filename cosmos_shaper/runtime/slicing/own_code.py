"""The user's code that runs as each task is made, or as Airflow loads the DAG, and so may count the tasks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING

from cosmos import converter
from cosmos.airflow import graph
from cosmos.core import airflow as task_factory
from cosmos.dbt import graph as loader
from cosmos.dbt import selector

from cosmos_shaper.runtime.compat import DAG, BaseOperator, DAGNode, DependencyMixin, TaskGroup
from cosmos_shaper.runtime.foreign_code import foreign_name_in, is_foreign
from cosmos_shaper.runtime.user_modules import is_known
from cosmos_shaper.runtime.wiring.groups import ancestry

if TYPE_CHECKING:
    from cosmos_shaper.runtime.render.conversion import Conversion
    from cosmos_shaper.runtime.types import Dag

_READ_BY_EACH_TASK = ("default_args", "params", "start_date", "end_date")
_RENDERERS = (converter, graph, task_factory, loader, selector)


def hook_into_making(conversion: Conversion) -> str | None:
    """The name of a method that a subclass overrides, or of code that was put into Cosmos or Airflow."""
    methods = [(conversion.dag, "add_task"), (conversion.group, "__enter__"), (conversion.group, "__exit__")]
    for owner, name in (*methods, *((group, "add") for group in ancestry(conversion.group))):
        if not is_known(str(getattr(getattr(owner, name), "__module__", ""))):
            return f"{owner.__class__.__name__}.{name}"
    if computed := _computed_attribute(conversion.dag) or _computed_attribute(conversion.group):
        return computed
    if is_foreign(conversion.convert):
        return "DbtToAirflowConverter.__init__"
    in_operators = (foreign_name_in(maker, trusts_libraries=True) for maker in _operators(conversion.mode))
    return next(filter(None, chain(map(foreign_name_in, _RENDERERS), in_operators)), None)


def overridden_method(dag: Dag) -> str | None:
    """The name of one of Airflow's, such as `validate`, that the user's DAG class replaces."""
    for base in type(dag).__mro__:
        if not is_known(base.__module__):
            for name in vars(base):
                if not name.startswith("__") and callable(getattr(DAG, name, None)):
                    return f"{base.__name__}.{name}"
    return None


def _computed_attribute(owner: object) -> str | None:
    """One that each task reads, and that the user's class works out anew."""
    own_classes = (base for base in type(owner).__mro__ if not is_known(base.__module__))
    names = ((base, name) for base in own_classes for name in _READ_BY_EACH_TASK)
    return next((f"{base.__name__}.{name}" for base, name in names if hasattr(vars(base).get(name), "__set__")), None)


def _operators(mode: str) -> Iterator[object]:
    yield from (DAG, TaskGroup, BaseOperator, DAGNode, DependencyMixin)
    for name in dict.fromkeys(("base", "local", mode)):
        with suppress(ImportError):  # Cosmos reports a missing provider itself
            yield import_module(f"cosmos.operators.{name}")
