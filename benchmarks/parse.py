"""A full parse, against the best that can be done by hand."""

from functools import partial

from benchmarks.harness import STACKS, Table, best, load_layers, projects


def run() -> None:
    table = Table("Loading a plan", "Project", "Airflow", "Hand-tuned s", "Plan s", "Time ratio", "Memory ratio")
    for name, folder in projects("medallion", "medallion+tests", "gitlab").items():
        for stack in STACKS:
            tuned, plan = best(*(partial(load_layers, stack, folder, wiring) for wiring in ("hand-tuned", "plan")))
            table.row(
                name,
                stack,
                f"{tuned['seconds']:.2f}",
                f"{plan['seconds']:.2f}",
                table.against(plan["seconds"] / tuned["seconds"], most=0.75 if stack == "2.6.3" else 0.6),
                table.against(plan["peak_mb"] / tuned["peak_mb"], most=1.15),
            )
