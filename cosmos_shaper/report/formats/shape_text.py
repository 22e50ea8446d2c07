"""What `shape` prints: what it changed, and the lines for the DAG file."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from cosmos_shaper.analysis import Analysis
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.measure import Boundary
from cosmos_shaper.report.build.tables import causes_table
from cosmos_shaper.report.formats.as_text import print_findings, print_list, print_table
from cosmos_shaper.report.result import Result, sized
from cosmos_shaper.report.visible import visible


def print_changes(analysis: Analysis, result: Result, plan: Path, console: Console) -> None:
    console.print(Text(visible(f"Wrote {plan}: {sized(result.after)}."), "bold"))
    console.print(Text(visible(result.verdict)))
    console.print(Text(visible(result.context), "dim"))
    if changes := list(_changes(analysis, result)):
        console.print()
        print_list(changes, console)
    if result.causes:
        print_table(causes_table(result), console)
    print_findings(result.findings, console)
    console.print("\nDeploy the plan beside the DAG file, and load it there:\n")
    console.print(Text(_dag_file_lines(plan)), soft_wrap=True)


def _changes(analysis: Analysis, result: Result) -> Iterator[str]:
    by_buffer: dict[str, list[Boundary]] = {}
    for boundary in analysis.shaped.measures.boundaries:
        if boundary.buffer:
            by_buffer.setdefault(boundary.buffer, []).append(boundary)
    for buffer, boundaries in by_buffer.items():
        direct, shaped = sum(each.direct_edges for each in boundaries), sum(each.shaped_edges for each in boundaries)
        yield f"Added {buffer}: {shaped:,} edges in place of {direct:,}."
    shape = analysis.shaped.shape
    if shape.added_edges:
        barriers = "" if shape.has_barriers else ", in place of the barriers between layers"
        yield f"Added {counted(len(shape.added_edges), 'edge')} from dbt's lineage{barriers}."
    for box in result.pictures[-1].boxes:
        if box.parts:
            yield f"Split {box.name}: {box.label}."


def _dag_file_lines(plan: Path) -> str:
    return f"""\
    from pathlib import Path
    from cosmos_shaper import DbtLayers

    dbt = DbtLayers(  # inside `with DAG(...)`, in place of the DbtTaskGroups
        plan=Path(__file__).parent / {plan.name!r},
        project_config=project_config,
        profile_config=profile_config,
    )
    # ingestion >> dbt >> egress"""
