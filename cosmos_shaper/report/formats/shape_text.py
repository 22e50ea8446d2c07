"""What `shape` prints: what it changed, and the lines for the DAG file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from cosmos_shaper.analysis.result import Result, sized
from cosmos_shaper.findings.checked_dag import CheckedDag
from cosmos_shaper.phrases import counted
from cosmos_shaper.predict.measure import BarrierSize
from cosmos_shaper.report.build.lead import lead_of
from cosmos_shaper.report.build.picture import group_labels
from cosmos_shaper.report.build.tables import causes_table
from cosmos_shaper.report.formats.as_text import print_lead, print_links, print_list, print_other_causes, print_table
from cosmos_shaper.report.visible import visible


def print_changes(shaped: CheckedDag, result: Result, plan: Path, console: Console) -> None:
    console.print(Text(visible(f"Wrote {plan}: {sized(result.after)}."), "bold"))
    console.print(Text(visible(result.verdict)))
    lead = lead_of(result)
    print_lead(lead, console)
    if lead.next_step:
        console.print()
    console.print(Text(visible(result.context), "dim"))
    if changes := list(_changes(shaped)):
        console.print()
        print_list(changes, console)
    if result.linked_dags:
        print_links(result, console)
    if result.causes:
        print_table(causes_table(result), console)
    print_other_causes(lead, console)
    console.print(f"\n{_what_to_do(result)}\n")
    console.print(Text(_lines_for_linked_dags(plan) if result.linked_dags else _dag_file_lines(plan)), soft_wrap=True)


def _what_to_do(result: Result) -> str:
    if result.needs_nothing:
        return "Your DAG file can stay as it is. These lines would load the same DAG:"
    if not result.passed:
        return "`check` fails on the errors above. Once they are fixed or accepted, load the plan with:"
    if result.before == result.after and not (result.batches or result.linked_dags):
        return "To use the plan, put it beside the DAG file, and load it there:"
    return "Deploy the plan beside the DAG file, and load it there:"


def _changes(shaped: CheckedDag) -> Iterator[str]:
    groups = shaped.measures.groups
    dag_of = {unit.group: unit.dag for unit in shaped.shape.units.values()}
    by_buffer: dict[str, list[BarrierSize]] = {}
    for barrier in shaped.measures.barriers:
        if barrier.buffer:
            dag = dag_of[barrier.downstream]
            by_buffer.setdefault(f"{barrier.buffer} to {dag}" if dag else barrier.buffer, []).append(barrier)
    for buffer, barriers in by_buffer.items():
        direct = sum(groups[barrier.upstream].leaves * groups[barrier.downstream].roots for barrier in barriers)
        yield f"Added {buffer}: {sum(barrier.edges for barrier in barriers):,} edges in place of {direct:,}."
    kinds = Counter(shaped.shape.edges.values())
    if kinds["lineage"]:
        replaces_barriers = not kinds["barrier"] and any(shaped.shape.group_order.values())
        ending = ", in place of the barriers between layers." if replaces_barriers else "."
        yield f"Added {counted(kinds['lineage'], 'edge')} from dbt's lineage{ending}"
    split = {path[0] for path in shaped.measures.tasks_by_path if len(path) > 1}
    yield from (f"Split {name}: {label}." for name, label in group_labels(shaped).items() if name in split)


def _dag_file_lines(plan: Path) -> str:
    return f"""\
    from pathlib import Path
    from cosmos_shaper import DbtLayers

    dbt = DbtLayers(  # inside `with DAG(...)`, in place of the DbtTaskGroups
        plan=Path(__file__).parent / {plan.name!r},
        project_config=project_config,
        profile_config=profile_config,
    )
    # `cosmos-shaper init DAG_FILE` writes this call with your file's arguments and joins."""


def _lines_for_linked_dags(plan: Path) -> str:
    return f"""\
    from pathlib import Path
    from cosmos_shaper import DbtLayers, planned_dags

    PLAN = Path(__file__).parent / {plan.name!r}

    for planned in planned_dags(PLAN):
        with DAG(planned.dag_id, schedule=planned.schedule, start_date=start_date, catchup=False):
            DbtLayers(PLAN, project_config=project_config, profile_config=profile_config)"""
