"""A full parse from a plan, beside every other way to load the same project."""

from functools import partial

from benchmarks.harness import STACKS, Table, best, load_layers, projects

SLOW_WAYS_STOP_AT = 30  # Airflow's import timeout


def shown(cost: dict, tasks: int = 0) -> str:
    if not cost["finished"]:
        return f"> {SLOW_WAYS_STOP_AT}"
    # A DbtDag selects with Cosmos's selector, which misses some of the nodes that dbt picks.
    return f"{cost['seconds']:.2f}" + (f" ({cost['tasks']:,} tasks)" if cost["tasks"] < 0.95 * tasks else "")


def target(name: str, stack: str) -> float | None:
    if name in ("solana", "tuva"):
        return None
    return 0.75 if stack == "2.6.3" else 0.45 if name.startswith("medallion") else 0.6


def run() -> None:
    ways = ("Plain >>", "One buffer", "DbtDag by folder", "Hand-tuned", "Plan", "Floor")
    table = Table(
        "Loading the DAG file, in CPU seconds", "Project", "Airflow", *ways, "Plan ÷ hand-tuned", "Memory ratio"
    )
    for name, folder in projects("medallion", "medallion+tests", "gitlab", "solana", "tuva").items():
        for stack in STACKS:
            load = partial(load_layers, stack, folder)
            tuned, plan = best(partial(load, "hand-tuned"), partial(load, "plan"))
            slow = [
                ""
                if way == "by-folder" and stack == "2.6.3"
                else shown(load(way, cap=SLOW_WAYS_STOP_AT), plan["tasks"])
                for way in (() if name == "medallion+tests" else ("plain", "one-buffer", "by-folder"))
            ]
            table.row(
                name,
                stack,
                *(slow or [""] * 3),
                *map(shown, (tuned, plan, load("floor", TASKS=plan["tasks"]))),
                table.against(plan["seconds"] / tuned["seconds"], most=target(name, stack)),
                table.against(plan["peak_mb"] / tuned["peak_mb"], most=1.15),
            )
