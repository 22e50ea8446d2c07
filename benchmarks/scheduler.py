"""What a shape costs Airflow 3.3's scheduler, on gitlab."""

import json
import shutil
import subprocess

from benchmarks.harness import DAGS, ROOT, WORK, Table, environment, migrated, plan_for, projects, python_of

SHAPES = {
    "plain >>": None,
    "buffers": (),
    "--fix-order": ("--fix-order",),
    "--wiring lineage": ("--wiring=lineage",),
    "--max-group-size 200": ("--max-group-size=200",),
}
STEPS = ("create", "first_pass", "middle_pass")


def run() -> None:
    for folder in projects("gitlab").values():
        headings = ("Creating a run", "Ratio", "First pass", "Ratio", "Pass after the first layer", "Ratio")
        table = Table("The scheduler on gitlab, in CPU seconds", "Shape", *headings)
        plain = None
        for name, flags in SHAPES.items():
            database = shutil.copy(WORK / f"home-{migrated('3.3')}" / "airflow.db", WORK / "scheduler.db")
            how = {"WIRING": "plain"} if flags is None else {"WIRING": "plan", "PLAN": plan_for(folder, *flags)}
            variables = environment(
                "3.3", PROJECT=folder, AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{database}", **how
            )
            command = [python_of("3.3"), ROOT / "benchmarks" / "schedule.py", DAGS / "layers.py"]
            done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True)
            cost = json.loads(done.stdout.splitlines()[-1])
            plain = plain or cost
            # Creating a run inserts one row a task whatever the shape, so allow for noise.
            cells = ((f"{cost[step]:.2f}", table.against(cost[step] / plain[step], most=1.15)) for step in STEPS)
            table.row(name, *(cell for pair in cells for cell in pair))
