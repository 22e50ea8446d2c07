"""Whether batches keep their ratio to one bare `dbt build` on five times as many models."""

from benchmarks.harness import Table
from benchmarks.run import report


def run() -> None:
    small, large = (report(models, "batches") for models in (1030, 5150))
    table = Table("From 1,030 to 5,150 models", "Batches ÷ bare", "Growth")
    for key, title in (("cpu", "CPU"), ("wall", "Wall")):
        before, after = (results["batches"][key] / results["bare"][key] for results in (small, large))
        table.row(title, table.against(after / before, most=1.5))
