"""What a shape costs Airflow 3.3's scheduler, on gitlab."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    DAGS,
    ROOT,
    STACKS,
    WORK,
    Table,
    best,
    environment,
    linked_plan_for,
    load,
    load_layers,
    migrated,
    plan_for,
    projects,
    python_of,
)

SHAPES = {
    "buffers": (),
    "--fix-order": ("--fix-order",),
    "--wiring lineage": ("--wiring=lineage",),
    "--max-group-size 200": ("--max-group-size=200",),
    "--batch-size 200": ("--batch-size=200",),
}
STEPS = ("create", "first_pass", "middle_pass")


def cost_of(dag_file: str, **variables: object) -> dict:
    database = shutil.copy(WORK / f"home-{migrated('3.3')}" / "airflow.db", WORK / "scheduler.db")
    env = environment("3.3", AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{database}", **variables)
    command = [python_of("3.3"), ROOT / "benchmarks" / "schedule.py", DAGS / dag_file]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def run() -> None:
    for folder in projects("gitlab").values():
        headings = ("Creating a run", "Ratio", "First pass", "Ratio", "Pass after the first layer", "Ratio")
        table = Table("The scheduler on gitlab, in CPU seconds", "Shape", *headings)
        costs = {"plain >>": cost_of("layers.py", PROJECT=folder, WIRING="plain")}
        for name, flags in SHAPES.items():
            costs[name] = cost_of("layers.py", PROJECT=folder, WIRING="plan", PLAN=plan_for(folder, *flags))
        linked = cost_of("linked.py", PROJECT=folder, PLAN=linked_plan_for(folder))
        costs[f"{linked['dags']} linked DAGs"] = linked
        for name, cost in costs.items():
            # Creating a run inserts one row a task whatever the shape, so allow for noise.
            ratios = {step: table.against(cost[step] / costs["plain >>"][step], most=1.15) for step in STEPS}
            table.row(name, *(cell for step in STEPS for cell in (f"{cost[step]:.2f}", ratios[step])))
        report_linked(folder, linked, costs["buffers"])


def report_linked(folder: Path, linked: dict, one: dict) -> None:
    table = Table("Linked DAGs against the one DAG with buffers", "What", "Linked s", "One DAG s", "Ratio")
    rows = [("Creating the runs and one pass", *(cost["create"] + cost["first_pass"] for cost in (linked, one)), 0.5)]
    for stack in STACKS:
        loads = best(
            partial(load, stack, DAGS / "linked.py", PROJECT=folder, PLAN=linked_plan_for(folder)),
            partial(load_layers, stack, folder, "plan"),
        )
        rows.append((f"Loading the file on {stack}", *(cost["seconds"] for cost in loads), 1.2))
    for what, ours, baseline, most in rows:
        table.row(what, f"{ours:.2f}", f"{baseline:.2f}", table.against(ours / baseline, most=most))
