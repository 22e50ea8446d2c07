"""What real dbt selects for each task's own command: with batches, all that it did before, and each thing once.

BATCH_SEEDS=30 runs more projects.
"""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from cosmos_shaper import DbtLayers
from cosmos_shaper.read.nodes import OUTPUT_KEYS
from tests.selectors import generated
from tests.support import dags
from tests.support.dags import COSMOS, flags_for, new_dag
from tests.support.linked import write_config
from tests.support.linked_dags import load_dags, waits
from tests.support.options import DETACH
from tests.support.projects import DBT, needs_dbt, write_ls

pytestmark = [needs_dbt, pytest.mark.skipif(COSMOS < (1, 15), reason="an older Cosmos selects a node by its bare name")]

SEEDS = pytest.mark.parametrize("seed", range(int(os.environ.get("BATCH_SEEDS", "2"))))
KINDS_RUN_BY = {
    "run": {"model"},
    "seed": {"seed"},
    "snapshot": {"snapshot"},
    "test": {"test", "unit_test"},
    "build": {"model", "seed", "snapshot", "test", "unit_test", "function"},
}
WAYS = [
    ({}, ["--batch-size=4"]),
    ({}, ["--batch-size=100", "--fix-order"]),
    ({}, ["--batch-size=3", "--wiring=lineage", "--alone=tag:day"]),
    (DETACH, ["--batch-size=5", "--fix-order", "--alone=tag:pii"]),
    ({"test_behavior": "build"}, ["--batch-size=6", "--max-group-size=2"]),
    ({"test_behavior": "none"}, ["--batch-size=6"]),
    ({"test_behavior": "after_all"}, ["--batch-size=6"]),
    ({"source_rendering_behavior": "all", **DETACH}, ["--batch-size=6", "--fix-order"]),
]

LINKED_WAYS = [
    ({"test_behavior": "after_all"}, [], []),
    ({"test_behavior": "after_all", "source_rendering_behavior": "all"}, ["--fix-order"], ["--batch-size=4"]),
    (DETACH, ["--fix-order"], []),
    ({}, ["--wiring=lineage"], ["--batch-size=3"]),
]


@pytest.fixture(scope="module")
def ask():
    command = [DBT.with_name("python"), "-I", Path(generated.__file__).with_name("ask_dbt.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as dbt:

        def ask(**request):
            print(json.dumps(request), file=dbt.stdin, flush=True)
            return json.loads(next(line for line in dbt.stdout if line.startswith("reply ")).removeprefix("reply "))

        yield ask


def work_of(dag, ask, records):
    """By node, the tasks whose command runs it."""
    commands = {task.task_id: dags.arguments_of(task).get("command") for task in dag.tasks}
    commands = {key: command[1:] for key, command in commands.items() if command and command[1] in KINDS_RUN_BY}
    selections = ask(cases=[command[1:] for command in commands.values()])
    found = defaultdict(list)
    for (task_id, command), selected in zip(commands.items(), selections, strict=True):
        for key in selected:
            is_inlined = records.get(key, {}).get("config", {}).get("materialized") == "ephemeral"
            if key.partition(".")[0] in KINDS_RUN_BY[command[0]] and not is_inlined:
                found[key].append(task_id)
    return found


def generated_project(ask, tmp_path, seed):
    project, folder = generated.Project(seed), tmp_path / "shop"
    del project.files["selectors.yml"]
    # Cosmos cannot name a task after these, or select them.
    text = json.dumps(project.files).replace("my dims", "dims").replace("sales.vat", "sales_vat")
    project.files = json.loads(text)
    project.write(folder)
    (folder / "models").mkdir(exist_ok=True)
    listed = [json.loads(line) for line in ask(folder=str(folder), keys=OUTPUT_KEYS)]
    records = {record["unique_id"]: record for record in listed}
    top = project.models
    layers = [
        *("--layer", f"first=path:{top}/staging path:seeds path:snapshots"),
        *("--layer", f"second=path:{top}/base path:{top}/dims"),
        *("--layer", f"third=path:{top}/marts"),
    ]
    inputs = [folder / "target" / "manifest.json", write_ls(folder / "ls.jsonl", listed)]
    return folder, records, inputs, layers


@SEEDS
def test_each_node_and_test_runs_once_and_in_order(plan_of, ask, tmp_path, seed):
    folder, records, inputs, layers = generated_project(ask, tmp_path, seed)
    for number, (options, flags) in enumerate(WAYS):
        given = [inputs[(seed + number) % 3 == 0], *layers, *flags_for(options)]
        passes = [flag for flag in flags if not flag.startswith(("--batch", "--alone"))]
        with new_dag() as old:
            DbtLayers(plan_of(*given, *passes), **dags.common(folder))
        with new_dag() as new:
            DbtLayers(plan_of(*given, *flags), **dags.common(folder))
        batches = {batch["task_id"]: {*batch["nodes"], *batch["tests"]} for batch in plan_of.report["batches"]}
        in_batches = set().union(*batches.values())
        before, after = work_of(old, ask, records), work_of(new, ask, records)
        assert set(before) <= set(after), (options, flags)
        for key in set(after) - set(before):  # Cosmos misses unit tests, and under BUILD an ephemeral model's tests
            assert "test" in key.partition(".")[0] and options.get("test_behavior") not in ("none", "after_all")
            assert in_batches & set(records[key]["depends_on"]["nodes"])
        was_after, is_after = dags.ancestors(old), dags.ancestors(new)
        for key, task_ids in after.items():
            for task_id in batches.keys() & task_ids:
                assert key in batches[task_id], (task_id, options, flags)
            parents = [parent for parent in records[key]["depends_on"].get("nodes", ()) if parent in after]
            if key in in_batches or (options.get("test_behavior") != "after_all" and in_batches & set(parents)):
                assert len(task_ids) == 1, (key, options, flags)
            for parent in parents if len(task_ids) == 1 else ():
                is_test_of_a_batch = key.startswith("test.") and key in in_batches
                if is_test_of_a_batch or all(before[parent][0] in was_after[task_id] for task_id in before[key]):
                    assert after[parent][0] in {task_ids[0], *is_after[task_ids[0]]}, (key, parent, options, flags)


@SEEDS
def test_linked_dags_share_out_the_one_dag_s_work(plan_of, ask, tmp_path, seed):
    folder, records, inputs, layers = generated_project(ask, tmp_path, seed)
    # A DAG that has the parents of all its nodes waits for no other.
    early = ["+" + records[key]["name"] for key in sorted(records) if key.startswith("model.")][1:12:4]
    for number, (options, passes, batches) in enumerate(LINKED_WAYS):
        given = [inputs[(seed + number) % 3 == 0], *layers, *flags_for(options), *passes]
        write_config(tmp_path)
        with new_dag() as old:
            DbtLayers(plan_of(*given), **dags.common(folder))
        write_config(tmp_path, {"id": "early", "select": early}, {"id": "late"})
        built = load_dags(plan_of(*given, *batches), folder, **dags.common(folder))
        before, after = work_of(old, ask, records), defaultdict(list)
        for name, (dag, _) in built.items():
            for key, task_ids in work_of(dag, ask, records).items():
                after[key] += [(name, task_id) for task_id in task_ids]
        assert set(before) <= set(after), options
        assert set(before) == set(after) or (batches and not options), options
        was_after, waits_of = dags.ancestors(old), waits(built)
        for key, old_tasks in before.items():
            assert len(after[key]) <= len(old_tasks), (key, options)
            for parent in before.keys() & set(records[key]["depends_on"].get("nodes", ())):
                if len(old_tasks) == 1 and before[parent][0] in was_after[old_tasks[0]]:
                    assert after[parent][0] in {after[key][0], *waits_of(*after[key][0])}, (key, parent, options)
