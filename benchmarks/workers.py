"""The parse that comes before each task."""

from functools import partial

from benchmarks.harness import DAGS, STACKS, Table, best, load, load_layers, on_worker, project


def run() -> None:
    folder, worker = project("medallion"), on_worker("layers", "silver.silver_00800_run")
    headings = ("Airflow", "Way", "Parse ms", "Times faster", "Importing Airflow s", "Importing Cosmos s", "Start s")
    table = Table("A worker's parse at 5,150 tasks", *headings)
    for stack in STACKS:
        ways = ("hand-tuned", "plan", "drop-in")
        costs = best(*(partial(load_layers, stack, folder, way, **worker) for way in ways))
        for way, cost in zip(ways, costs, strict=True):
            target = 150 if (stack, way) == ("3.3", "plan") else None
            imports = cost["airflow_import"], cost["cosmos_import"]
            table.row(
                stack,
                way,
                f"{cost['seconds'] * 1000:.0f}",
                table.against(costs[0]["seconds"] / cost["seconds"], least=target),
                *(f"{seconds:.2f}" for seconds in (*imports, sum(imports) + cost["seconds"])),
            )
    table = Table("One of 100 DAGs on a worker", "Airflow", "Alone in its file ms", "With needed_dags ms", "Ratio")
    for stack in STACKS:
        run_with = partial(
            load, stack, DAGS / "many_dags.py", PROJECT=folder, **on_worker("tenant_0", "gold_00001_run")
        )
        alone, among = best(partial(run_with, COUNT=1), partial(run_with, COUNT=100))
        ratio = table.against(among["seconds"] / alone["seconds"], most=1.5)
        table.row(stack, f"{alone['seconds'] * 1000:.0f}", f"{among['seconds'] * 1000:.0f}", ratio)
