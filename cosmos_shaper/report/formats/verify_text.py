"""What `verify` prints."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from cosmos_shaper.dagfile.verify.comparison import most_telling_first
from cosmos_shaper.dagfile.verify.proof import Proof
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.build.table import Table
from cosmos_shaper.report.formats.as_json import dump, plain
from cosmos_shaper.report.formats.as_text import print_list, print_table
from cosmos_shaper.report.visible import visible

_MOST_PER_KIND = 5
_MOST_NOT_COMPARED = 50


def proof_json(proof: Proof) -> str:
    return dump(
        {
            "format": 1,
            "verdict": _verdict(proof),
            "passed": not proof.differences,
            "complete": not proof.not_compared,
            **plain(proof),
        }
    )


def print_proof(proof: Proof, console: Console) -> None:
    console.print(Text(visible(_verdict(proof)), "bold"))
    console.print(Text(f"Airflow {proof.airflow}, Cosmos {proof.cosmos or 'not installed'}.", "dim"))
    seen: Counter[str] = Counter()
    named: set[str] = set()  # each DAG that differs gets a line
    lines = []
    for difference in proof.differences:
        seen[difference.kind] += 1
        if seen[difference.kind] <= _MOST_PER_KIND or difference.dag_id not in named:
            named.add(difference.dag_id)
            lines.append(
                f"{difference.kind}{f' in {difference.dag_id}' if len(proof.dags) > 1 else ''}: {difference.message}"
            )
    if hidden := len(proof.differences) - len(lines):
        lines.append(f"... and {hidden:,} more; --format json lists all.")
    lines += [f"not compared: {place.message}" for place in most_telling_first(proof.not_compared)[:_MOST_NOT_COMPARED]]
    if hidden := len(proof.not_compared[_MOST_NOT_COMPARED:]):
        lines.append(f"... and {hidden:,} more not compared; --format json lists all.")
    lines += [
        f"waived by no_wait: {wait.task_id} of {wait.dag_id} no longer waits for "
        f"{wait.upstream_task_id} of {wait.upstream_dag_id}."
        for wait in proof.waived[:_MOST_NOT_COMPARED]
    ]
    if hidden := len(proof.waived[_MOST_NOT_COMPARED:]):
        lines.append(f"... and {hidden:,} more waived; --format json lists all.")
    if lines:
        console.print()
        print_list(lines, console, most=len(lines))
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
    unsure = f"{counted(len(proof.not_compared), 'value')} could not be compared"
    if proof.differences:
        also = f" {unsure}." if proof.not_compared else ""
        return f"Not the same: {counted(len(proof.differences), 'difference')}.{also}"
    order = "an order that keeps dbt's lineage" if proof.reordered else "the same order"
    added = f", with {counted(len(proof.buffers), 'buffer')} added" if proof.buffers else ""
    if proof.not_compared:
        return f"No difference found, but not proved the same: {unsure}."
    if proof.successors:
        waived = f", but for {len(proof.waived):,} that no_wait waives" if proof.waived else ""
        dags = counted(len(proof.successors), "linked DAG")
        return (
            f"The same tasks and arguments in {dags}, with every wait for data kept{waived}. They serialize and sort."
        )
    return f"The same tasks and arguments in {order}{added}. It serializes and sorts."
