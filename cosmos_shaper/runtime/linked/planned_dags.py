"""The DAGs that a plan holds, for the DAG file to make."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from cosmos_shaper.errors import UsageError
from cosmos_shaper.plan.formats import open_plan
from cosmos_shaper.runtime.needed_dags import needed_dags

# By a plan's path and a DAG's whole id, so that the DAG file need not tell DbtLayers the prefix again.
_PREFIXES: dict[tuple[str, str], str] = {}


class PlannedDag(NamedTuple):
    dag_id: str
    schedule: str | None
    timezone: str | None


def planned_dags(plan: "str | os.PathLike[str]", *, dag_id_prefix: str = "") -> Iterator[PlannedDag]:
    """Yield the `dag_id`, `schedule` and `timezone` of each DAG of the plan, but on a worker only of the one being run.

    :param plan: the file that `cosmos-shaper shape` wrote from a config with [[dags]].
    :param dag_id_prefix: stands before each id, as "dev_" may in one environment.
    """
    opened = open_plan(plan)
    if not opened.header.dags:
        raise UsageError(
            f"The plan {opened.path} names no DAGs. Add [[dags]] to the config and run `cosmos-shaper shape` again, "
            "or make the one DAG yourself, with DbtLayers in it."
        )
    dags = [PlannedDag(dag_id_prefix + dag.id, dag.schedule, dag.timezone) for dag in opened.header.dags]
    _PREFIXES.update({(opened.path, dag.dag_id): dag_id_prefix for dag in dags})
    return needed_dags(dags)


def prefix_given_to(plan_path: str, dag_id: str) -> str:
    return _PREFIXES.get((plan_path, dag_id), "")
