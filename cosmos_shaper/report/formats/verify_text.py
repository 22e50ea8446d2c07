"""What `verify` prints."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from cosmos_shaper.dagfile.verify.proof import Proof
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.formats.as_json import dump, plain
from cosmos_shaper.report.formats.as_text import print_list, print_table
from cosmos_shaper.report.visible import visible

_MOST_PER_KIND = 5


def proof_json(proof: Proof) -> str:
    return dump({"format": 1, "verdict": _verdict(proof), "passed": not proof.differences, **plain(proof)})


def print_proof(proof: Proof, console: Console) -> None:
    console.print(Text(visible(_verdict(proof)), "bold"))
    console.print(Text(f"Airflow {proof.airflow}, Cosmos {proof.cosmos or 'not installed'}.", "dim"))
    seen: Counter[str] = Counter()
    lines = []
    for difference in proof.differences:
        seen[difference.kind] += 1
        if seen[difference.kind] <= _MOST_PER_KIND:
            lines.append(
                f"{difference.kind}{f' in {difference.dag_id}' if len(proof.dags) > 1 else ''}: {difference.message}"
            )
    if hidden := len(proof.differences) - len(lines):
        lines.append(f"... and {hidden:,} more; --format json lists all.")
    if lines:
        console.print()
        print_list(lines, console)
    rows = [
        (
            cost.file,
            cost.tasks,
            cost.edges,
            f"about {duration(cost.load_seconds)}" if cost.is_estimate else duration(cost.load_seconds),
            round(cost.peak_mb),
        )
        for cost in (proof.before, proof.after)
    ]
    notes = list(proof.notes)
    if proof.before.is_estimate or proof.after.is_estimate:
        notes.append("'About' is an estimate: slow joins were recorded, not made, and the memory leaves them out.")
    if seconds := proof.worker_seconds.values():
        notes.append(f"Loaded as the worker of {counted(len(seconds), 'task')}, in at most {duration(max(seconds))}.")
    print_table(Table("", ("File", "Tasks", "Edges", "Load", "Peak MB"), rows, notes), console)


def _verdict(proof: Proof) -> str:
    if proof.differences:
        return f"Not the same: {counted(len(proof.differences), 'difference')}."
    order = "an order that keeps dbt's lineage" if proof.reordered else "the same order"
    added = f", with {counted(len(proof.buffers), 'buffer')} added" if proof.buffers else ""
    return f"The same tasks and arguments in {order}{added}. It serializes and sorts."
