"""What each short cut of the registry saves. One that saves under 3% of a load everywhere is not worth its risk."""

import json
import subprocess
from pathlib import Path

from benchmarks.harness import (
    DAGS,
    ROOT,
    STACKS,
    WORK,
    Table,
    environment,
    on_worker,
    plan_for,
    projects,
    python_of,
)

LEAST_PERCENT = 3
IN_EVERY_LOAD = (
    "nothing",  # shows the noise
    "COLLECTOR",
    "INSPECT",
    "DEPENDENCIES_FILE",
    "SET_ATTRIBUTE",
    "COPY_PARAMS",
    "XCOM_SEARCH",
    "DAG_HASH",
    "EDGE_IDS",
    "GROUP_LEAVES",
)


def savings(stack: str, dag_file: str, patches: tuple[str, ...], **variables: object) -> dict[str, float]:
    """For each patch, the percentage of a load without it that it saves."""
    command = [python_of(stack), ROOT / "benchmarks" / "without_patch.py", DAGS / dag_file, *patches]
    done = subprocess.run(command, env=environment(stack, **variables), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds = json.loads(done.stdout.splitlines()[-1])
    return {name: 100 * (1 - seconds[""] / seconds[name]) for name in patches}


def project_files(folder: Path) -> Path:
    files = WORK / f"{folder.name}-files"
    for line in (line for listing in folder.glob("*.jsonl") for line in listing.read_text().splitlines()):
        path = files / json.loads(line)["original_file_path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("select 1\n")
    (files / "dbt_project.yml").write_text(f"name: {folder.name}\n")
    return files


def an_untested_model(folder: Path, layer: str) -> str:
    nodes = [json.loads(line) for line in (folder / f"{layer}.jsonl").read_text().splitlines()]
    tested = {parent for node in nodes if node["resource_type"] == "test" for parent in node["depends_on"]["nodes"]}
    models = (node["unique_id"] for node in nodes if node["resource_type"] == "model")
    return min(set(models) - tested).rpartition(".")[2]


def run() -> None:
    for folder in projects("gitlab").values():
        table = Table("Percent of a load that each patch saves, on gitlab", "Patch", "Load", *STACKS, "Most")

        def rows(load: str, by_stack: dict[str, dict[str, float]], table: Table = table) -> None:
            for name in by_stack["3.3"]:
                saved = {stack: percents[name] for stack, percents in by_stack.items()}
                cells = (f"{saved[stack]:.0f}" if stack in saved else "" for stack in STACKS)
                least = None if name == "nothing" else LEAST_PERCENT
                table.row(name, load, *cells, table.against(max(saved.values()), least=least))

        plan = {"PROJECT": folder, "WIRING": "plan", "PLAN": plan_for(folder)}
        rows("A plan", {stack: savings(stack, "layers.py", IN_EVERY_LOAD, **plan) for stack in STACKS})
        groups = {"PROJECT": folder, "PACKAGE": "cosmos_shaper"}
        rows("72 groups", {"3.3": savings("3.3", "many_groups.py", ("NODE_SELECTOR",), **groups)})
        dags = {"PROJECT": folder, "FILES": project_files(folder)}
        rows("A DbtDag a layer", {"3.3": savings("3.3", "dbt_dags.py", ("SELECT_NODES",), **dags)})
        worker = on_worker("prep", f"{an_untested_model(folder, 'prep')}_run")
        rows("A DbtDag's worker", {"3.3": savings("3.3", "dbt_dags.py", ("PROJECT_HASH",), **dags, **worker)})
