"""Running Cosmos's converter for one group or DAG, on the tuned path."""

from collections.abc import Callable, Mapping
from typing import Any

from cosmos import converter

from cosmos_shaper.runtime.swap import swapped
from cosmos_shaper.runtime.tuning import tuned

CAN_SUPPLY_GRAPH = hasattr(converter, "DbtGraph")


def execution_mode(arguments: Mapping[str, Any]) -> str:
    config = arguments.get("execution_config")
    return str(getattr(config.execution_mode, "value", config.execution_mode)) if config else "local"


def render(convert: Callable[[], None], arguments: Mapping[str, Any], make_graph: Callable[..., Any]) -> None:
    with tuned(execution_mode(arguments)), swapped(converter, "DbtGraph", lambda _: make_graph):
        convert()
