"""A whole run of 1,030 models under a live Airflow 3.3, in each way, against one bare `dbt build`."""

import json
import subprocess

from benchmarks.harness import ROOT, Table

TITLES = {
    "bare": "One bare `dbt build`",
    "batches": "Batches of 200",
    "lean_batches": "Batches of 200, no datasets or compiled SQL",
    "large_batches": "Batches of 1,000",
    "watcher": "WATCHER",
    "per_model": "A task a model",
}
PARTS = ("dbt", "task runners", "executor", "scheduler", "API server")


def report(models: int, *ways: str) -> dict[str, dict]:
    """Measures these ways and bare dbt, and prints what each cost."""
    command = [ROOT / ".venvs" / "airflow33-celery" / "bin" / "python", "-m", "benchmarks.run_ways", str(models), *ways]
    results = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    table = Table(f"A run of {models:,} models", "Way", "Tasks", "Wall, s", "CPU, s", "Wall ÷ bare", "CPU ÷ bare")
    for way, cost in results.items():
        title = TITLES[way] + (f", extrapolated from {cost['sampled']} tasks" if "sampled" in cost else "")
        ratios = (table.against(cost[key] / results["bare"][key]) for key in ("wall", "cpu"))
        table.row(title, cost.get("tasks", ""), f"{cost['wall']:,.0f}", f"{cost['cpu']:,.0f}", *ratios)
    table = Table("Where the CPU seconds go", "Way", *PARTS)
    for way, cost in results.items():
        if "parts" in cost:
            table.row(TITLES[way], *(f"{cost['parts'].get(part, 0):.1f}" for part in PARTS))
    return results


def run() -> None:
    results = report(1030, "batches", "per_model", "watcher")
    bare, batches, per_model, watcher = results.values()
    table = Table("Batches against the other ways", "What", "Ratio")
    table.row("CPU, batches ÷ bare", table.against(batches["cpu"] / bare["cpu"], most=2.5))
    table.row("Wall, batches ÷ bare", table.against(batches["wall"] / bare["wall"], most=1.75))
    table.row("CPU, WATCHER ÷ batches", table.against(watcher["cpu"] / batches["cpu"], least=20))
    table.row("Wall, WATCHER ÷ batches", table.against(watcher["wall"] / batches["wall"], least=1))
    table.row("CPU, a task a model ÷ batches", table.against(per_model["cpu"] / batches["cpu"], least=80))
