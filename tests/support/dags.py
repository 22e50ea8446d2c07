"""Building DAGs with real Airflow and Cosmos, and describing them so that two can be compared."""

import json
from datetime import datetime
from graphlib import TopologicalSorter
from itertools import pairwise
from zlib import crc32

import airflow
import cosmos
from airflow.serialization import serialized_objects
from cosmos import ExecutionConfig, LoadMode, ProfileConfig, ProjectConfig, RenderConfig, constants

from cosmos_shaper.runtime.compat import DAG, IS_AIRFLOW_2, TaskGroup
from tests.support.projects import LAYERS, SAMPLES

if IS_AIRFLOW_2:
    from airflow.models.baseoperator import chain, cross_downstream
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
    from airflow.utils.edgemodifier import Label
else:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
    from airflow.sdk import Label, chain, cross_downstream

__all__ = ["BranchPythonOperator", "Label", "PythonOperator", "ShortCircuitOperator", "chain", "cross_downstream"]

AIRFLOW = tuple(map(int, airflow.__version__.split(".")[:2]))
COSMOS = tuple(map(int, cosmos.__version__.split(".")[:2]))
DEPLOYMENT = ["--airflow", airflow.__version__, "--cosmos", cosmos.__version__]
PROFILE = ProfileConfig("shop", "dev", profiles_yml_filepath=SAMPLES / "shop" / "profiles.yml")

_ENUMS = {
    "test_behavior": "TestBehavior",
    "source_rendering_behavior": "SourceRenderingBehavior",
    "seed_rendering_behavior": "SeedRenderingBehavior",
}
_NOT_ARGUMENTS = {"_dag", "task_group", "upstream_task_ids", "downstream_task_ids", "_log", "_cached_logger"}


def new_dag(dag_id="d", make=DAG, **arguments):
    return make(dag_id=dag_id, start_date=datetime(2025, 1, 1), schedule=None, **arguments)


def load_file(folder, source, name=None):
    """The DAG of this source, as Airflow loads it: with validation and cluster policies."""
    if AIRFLOW < (3, 2):
        from airflow.models.dagbag import DagBag
    else:
        from airflow.dag_processing.dagbag import DagBag
    path = folder / (name or f"dag_{crc32(source.encode()):08x}.py")
    path.write_text(source)
    bag = DagBag(str(path), safe_mode=False)
    assert not bag.import_errors, bag.import_errors
    return bag.dags["d"]


def flags_for(options):
    return [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]


def layer_arguments(folder, layer, *, manifest=False, **options):
    """What plain Cosmos takes for one layer, with options spelled as on our command line."""
    mode = constants.ExecutionMode(options.pop("execution_mode", "local"))
    options = {
        key: getattr(constants, _ENUMS[key])[value.upper()] if key in _ENUMS else value
        for key, value in options.items()
    }
    if manifest:
        options = {"load_method": LoadMode.DBT_MANIFEST, "select": [f"path:models/{layer}"], **options}
    else:
        options = {"load_method": LoadMode.DBT_LS_FILE, "dbt_ls_path": folder / f"{layer}.jsonl", **options}
    return {
        **common(folder, manifest=manifest),
        "render_config": RenderConfig(**options),
        "execution_config": ExecutionConfig(execution_mode=mode),
    }


def common(folder, *, manifest=False):
    project = ProjectConfig(folder, manifest_path=folder / "manifest.json" if manifest else None)
    return {"project_config": project, "profile_config": PROFILE}


def chained(folder, make=cosmos.DbtTaskGroup, layers=LAYERS, extra=None, **options):
    groups = [make(group_id=name, **layer_arguments(folder, name, **options), **(extra or {})) for name in layers]
    for first, second in pairwise(groups):
        first >> second
    return groups


def sort_excludes(*dags):
    """From a manifest, Cosmos takes the order of a task's excluded tests from a set."""
    for task in (task for dag in dags for task in dag.tasks):
        if getattr(task, "exclude", None):
            task.exclude = sorted(task.exclude.split() if isinstance(task.exclude, str) else task.exclude)


def tasks(prefix, count, **arguments):
    return [EmptyOperator(task_id=f"{prefix}{number}", **arguments) for number in range(count)]


def plain_group(name, count, **arguments):
    with TaskGroup(group_id=name) as group:
        tasks("t", count, **arguments)
    return group


def buffers(dag):
    return sorted(task_id for task_id in dag.task_dict if "buffer" in task_id)


def edge_count(dag):
    return sum(len(task.downstream_task_ids) for task in dag.tasks)


def parents(dag):
    """Each task's direct parents, looking through buffers."""

    def through(task_id):
        return (
            set().union(*map(through, dag.task_dict[task_id].upstream_task_ids)) if "buffer" in task_id else {task_id}
        )

    for task in dag.tasks:
        assert all(task.task_id in dag.task_dict[other].downstream_task_ids for other in task.upstream_task_ids)
        assert all(task.task_id in dag.task_dict[other].upstream_task_ids for other in task.downstream_task_ids)
    behind = {task_id: through(task_id) for task_id in buffers(dag)}
    return {
        task.task_id: set().union(*(behind.get(other, {other}) for other in task.upstream_task_ids))
        for task in dag.tasks
        if task.task_id not in behind
    }


def ancestors(dag):
    found = {}
    for task_id in TopologicalSorter({task.task_id: task.upstream_task_ids for task in dag.tasks}).static_order():
        direct = dag.task_dict[task_id].upstream_task_ids
        found[task_id] = set(direct).union(*(found[other] for other in direct))
    return found


def arguments_of(task):
    described = {key: _plain(value) for key, value in vars(task).items() if key not in _NOT_ARGUMENTS}
    for key in ("dag", "task_group"):
        described["_BaseOperator__init_kwargs"].pop(key, None)
    if hasattr(task, "build_cmd"):
        described["command"] = task.build_cmd(context={}, cmd_flags=task.add_cmd_flags())[0]
    return {"class": type(task), **described}


def _plain(value):
    if isinstance(value, dict):
        if "depends_on" in value and "unique_id" in value:  # dbt lists these in any order, and a plan sorts them
            config = {**value["config"], "tags": sorted(value["config"].get("tags") or ())}
            value = {
                **value,
                "depends_on": sorted(value["depends_on"]),
                "tags": sorted(value["tags"]),
                "config": config,
            }
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, DAG | TaskGroup):
        return None
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def assert_same_tasks(plain, ours):
    expected = {task.task_id: arguments_of(task) for task in plain.tasks if "buffer" not in task.task_id}
    assert {task.task_id: arguments_of(task) for task in ours.tasks if "buffer" not in task.task_id} == expected


def assert_same_dag(plain, ours):
    ours.validate()
    assert_same_tasks(plain, ours)
    assert parents(ours) == parents(plain)
    before, after = round_trip(plain), round_trip(ours)
    assert parents(after) == parents(before)
    assert {task.task_id: task.task_type for task in after.tasks if "buffer" not in task.task_id} == {
        task.task_id: task.task_type for task in before.tasks if "buffer" not in task.task_id
    }


def round_trip(dag):
    """The DAG as the scheduler and the UI get it, once the UI's own code has sorted and drawn it."""
    from airflow.utils.dag_edges import dag_edges

    serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    restored = serializer.from_dict(json.loads(json.dumps(serializer.to_dict(dag), sort_keys=True)))
    groups = restored.task_group.get_task_group_dict()
    for group in groups.values():
        assert len(group.topological_sort()) == len(group.children)
    drawn = {*restored.task_dict, *(f"{name}.{side}stream_join_id" for name in groups for side in ("up", "down"))}
    assert {edge[end] for edge in dag_edges(restored) for end in ("source_id", "target_id")} <= drawn
    return restored
