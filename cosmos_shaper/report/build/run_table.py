"""The table of what a run costs."""

from collections.abc import Iterator

from cosmos_shaper.analysis.result import RunEstimate
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.table import Table


def run_table(estimate: RunEstimate) -> Table:
    headings = ["A run of", "Worker tasks", "dbt starts", "CPU*"]
    if estimate.slots:
        headings.append("Wall time*")
    rows = []
    for run in estimate.runs:
        row = [run.name, run.worker_tasks, run.dbt_starts, duration(run.cpu_hours * 3600)]
        if run.wall_seconds is not None:
            row.append(duration(run.wall_seconds))
        rows.append(row)
    return Table("Cost of a run", headings, rows, list(_notes(estimate)))


def _notes(estimate: RunEstimate) -> Iterator[str]:
    origin = "as you measured it"
    if estimate.dbt_start_from == "fitted":
        origin = "fitted from the project's size; --dbt-start-seconds gives your own measure"
    yield "* Estimate, within 1.5× on the 2-core machine that it was fitted on."
    yield f"Each start of dbt takes {duration(estimate.dbt_start_seconds)}, {origin}."
    if not estimate.slots:
        yield "--slots N adds the wall time."
        return
    wall = f"Wall time is for {counted(estimate.slots, 'slot')} with a core each"
    if estimate.untimed_nodes is None:
        yield f"{wall}. It leaves out the warehouse's time, which --run-results adds."
    else:
        lacking = f", which lack {counted(estimate.untimed_nodes, 'node')}" if estimate.untimed_nodes else ""
        yield f"{wall}, {counted(estimate.dbt_threads, 'thread')} in each dbt, and the run results' times{lacking}."
