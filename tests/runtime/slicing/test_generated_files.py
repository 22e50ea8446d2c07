"""Generated DAG files, loaded by Airflow: a worker against the full parse, and that against plain Cosmos."""

import os
from random import Random

import pytest

from cosmos_shaper.model.naming import name_in
from tests.runtime.slicing.dag_files import dag_file
from tests.support.dags import arguments_of, buffers, load_file, parents
from tests.support.projects import layer_files, node, wide, write_project

SEEDS = range(int(os.environ.get("DAG_FILE_SEEDS", 18)))


def project(size):
    """Cosmos copies the arguments of a node that has an owner, and shares those of any other."""
    nodes = [model for model in wide(size, size, size, tested=True) if model["name"][1:] != "1"]
    owned = [node(f"{layer}/{layer[0]}1", meta={"owner": "finance"}) for layer in ("bronze", "silver", "gold")]
    return [*nodes, *owned, node("bronze/staged", "b1"), node("silver/joined", "s0", "s2", "b0")]


def described(task):
    profile = getattr(task, "profile_config", None)
    target = profile and (profile.target_name, profile.profile_mapping.profile_args)
    return {**arguments_of(task), "target": target, "params": task.params.dump()}


def own_tasks(dag):
    return {task.task_id: described(task) for task in dag.tasks if "buffer" not in task.task_id}


def edges(dag):
    return [(task.task_id, task.upstream_task_ids, task.downstream_task_ids) for task in dag.tasks]


@pytest.mark.filterwarnings("ignore:The plan .* cannot follow the dbt_vars")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_worker_takes_the_same_path_to_the_same_task(seed, worker, plan_of, tmp_path):
    folder = write_project(tmp_path, project(9 if seed % 5 < 2 else 3))
    plan_of(*layer_files(folder), name="shop/warehouse.plan")
    source, asks = dag_file(seed, folder, "shaper")
    print(source.partition("as dag:")[2])
    plain, full = load_file(tmp_path, dag_file(seed, folder, "cosmos")[0]), load_file(tmp_path, source)
    expected = own_tasks(plain)
    assert own_tasks(full) == expected
    if not buffers(full):
        assert full.answers == plain.answers
    assert parents(full) == parents(plain)

    for task_id in Random(seed).sample(sorted(filter(name_in, full.task_dict)), 2):
        worker(task_id)
        dag = load_file(tmp_path, source)
        assert dag.answers == full.answers
        assert own_tasks(dag).items() <= expected.items()
        assert task_id in dag.task_dict
        if asks:
            assert edges(dag) == edges(full)
        else:
            assert len(dag.tasks) < len(full.tasks)
