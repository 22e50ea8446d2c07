"""Files in which only the import was changed."""

from functools import partial

from benchmarks.harness import DAGS, STACKS, Table, best, load, load_layers, project, projects


def run() -> None:
    table = Table("One changed import: the medallion with plain >>", "Airflow", "Hand-tuned s", "Drop-in s", "Ratio")
    for stack in STACKS:
        tuned, ours = best(
            *(partial(load_layers, stack, project("medallion"), way) for way in ("hand-tuned", "drop-in"))
        )
        ratio = table.against(ours["seconds"] / tuned["seconds"], most=0.65)
        table.row(stack, f"{tuned['seconds']:.2f}", f"{ours['seconds']:.2f}", ratio)
    for folder in projects("gitlab").values():
        table = Table("72 groups on one manifest, Airflow 3.3", "Import", "Seconds", "Times faster", "Peak MB")
        run_with = partial(load, "3.3", DAGS / "many_groups.py", PROJECT=folder)
        plain, (ours,) = run_with(PACKAGE="cosmos"), best(partial(run_with, PACKAGE="cosmos_shaper"))
        table.row("cosmos", f"{plain['seconds']:.1f}", "", f"{plain['peak_mb']:.0f}")
        speed = table.against(plain["seconds"] / ours["seconds"], least=10)
        table.row("cosmos_shaper", f"{ours['seconds']:.1f}", speed, table.against(ours["peak_mb"], most=350))
