"""Short cuts through Airflow's operator constructor. Each handles only the case in which Airflow would do nothing
special, and hands every other to Airflow's own code."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Any

from cosmos_shaper.runtime.compat import BaseOperator, XComArg
from cosmos_shaper.runtime.patches import registry

_INIT_KWARGS, _INSTANTIATED = "_BaseOperator__init_kwargs", "_BaseOperator__instantiated"
# All that Airflow 3's __setattr__ looks at. If a version looks at more, it is left alone.
_SETATTR_READS = {
    "getattr",
    "super",
    "__setattr__",
    "_BaseOperator__from_mapped",
    "_lock_for_execution",
    _INIT_KWARGS,
    _INSTANTIATED,
    "template_fields",
    "_set_xcomargs_dependency",
}
_HOLD_NO_XCOM = frozenset({str, bool, int, type(None)})


def operator_short_cuts() -> Iterator[AbstractContextManager[None]]:
    yield registry.SET_ATTRIBUTE.swapped(BaseOperator, _quick_setattr)
    yield registry.COPY_PARAMS.swapped(sys.modules[BaseOperator.__module__], _QuickCopy)
    yield registry.XCOM_SEARCH.swapped(XComArg, _skipping_plain_values)


class _Converted(dict[type, frozenset[str]]):
    def __missing__(self, operator: type) -> frozenset[str]:
        names = (name.removeprefix("_convert_") for name in dir(operator) if name.startswith("_convert_"))
        return self.setdefault(operator, frozenset(names))


def _quick_setattr(original: Callable[[object, str, object], None]) -> Callable[[object, str, object], None]:
    """Airflow 3 formats a name and searches the class for it, at each of an operator's hundred assignments."""
    airflow_s = inspect.unwrap(original)  # a slice wraps it, but only to watch tasks that are already made
    if not isinstance(airflow_s, FunctionType) or set(airflow_s.__code__.co_names) != _SETATTR_READS:
        return original
    converted, store = _Converted(), object.__setattr__

    def set_attribute(operator: object, name: str, value: object) -> None:
        state = operator.__dict__
        if name in converted[type(operator)] or _INSTANTIATED in state or name in state.get(_INIT_KWARGS, ()):
            original(operator, name, value)
        else:
            store(operator, name, value)

    return set_attribute


class _QuickCopy:
    """Stands in for `copy`. Each level of an operator's class deep-copies the DAG's params, which are mostly none."""

    def __init__(self, _: object) -> None:
        """It is given another of its kind where one group is made while another renders."""
        vars(self).update({name: getattr(copy, name) for name in copy.__all__ if name != "deepcopy"})

    @staticmethod
    def deepcopy(value: Any, *memo: Any) -> Any:
        if type(value).__name__ == "ParamsDict" and not value:
            return type(value)(None, value.suppress_exception)
        return copy.deepcopy(value, *memo)


def _skipping_plain_values(original: object) -> object:
    if not isinstance(original, staticmethod):
        return original
    apply = original.__func__

    def apply_upstream_relationship(op: object, arg: object) -> None:
        if type(arg) not in _HOLD_NO_XCOM:
            apply(op, arg)

    return staticmethod(apply_upstream_relationship)
