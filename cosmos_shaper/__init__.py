"""Make big dbt projects load fast in Airflow, without changing what the DAG does."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cosmos_shaper.runtime.drop_in import DbtDag, DbtTaskGroup
    from cosmos_shaper.runtime.linked.planned_dags import planned_dags
    from cosmos_shaper.runtime.needed_dags import needed_dags
    from cosmos_shaper.runtime.plan.dbt_layers import DbtLayers
    from cosmos_shaper.runtime.wiring.connect import connect

__version__ = "0.1.0"
__all__ = ["DbtDag", "DbtLayers", "DbtTaskGroup", "connect", "needed_dags", "planned_dags"]

# Imported on first use: the command line must work without Airflow.
_HOMES = {
    "DbtDag": "drop_in",
    "DbtLayers": "plan.dbt_layers",
    "DbtTaskGroup": "drop_in",
    "connect": "wiring.connect",
    "needed_dags": "needed_dags",
    "planned_dags": "linked.planned_dags",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"cosmos_shaper.runtime.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name not in ("airflow", "cosmos"):
            raise
        raise ImportError(f"{name} needs apache-airflow and astronomer-cosmos: install the [airflow] extra.") from error
