"""A folder's profile, as text and as JSON. Both lead with the verdict, the cause and the next command."""

from collections.abc import Iterator, Sequence
from posixpath import dirname

from rich.console import Console
from rich.text import Text

from cosmos_shaper.dagfile.profile.coverage import Coverage, Place
from cosmos_shaper.dagfile.profile.folder import FileRow, FolderProfile
from cosmos_shaper.dagfile.profile.remedy import Remedy
from cosmos_shaper.model.finding import short
from cosmos_shaper.phrases import counted, duration
from cosmos_shaper.report.formats.as_json import dump, plain
from cosmos_shaper.report.formats.as_text import print_list
from cosmos_shaper.report.visible import visible

_MOST_LINES = 12
_MOST_NAMES = 4
_STATES = {"failed": "does not load", "over_timeout": "over a timeout", "no_dag": "no DAG", "loaded": ""}


def folder_json(report: FolderProfile) -> str:
    first = _first_remedy(report)
    return dump(
        {
            "format": 1,
            "verdict": _verdict(report),
            "cause": first and first.cause,
            "fix": first and first.fix,
            "next_command": first and first.command,
            **plain(report),
        }
    )


def print_folder(report: FolderProfile, console: Console) -> None:
    console.print(Text(visible(_verdict(report)), "bold"))
    if first := _first_remedy(report):
        console.print(Text(visible(f"Cause: {first.cause}")))
        console.print(Text(visible(f"Fix: {first.fix}")))
        _print_command("Next: ", first.command, console)
    console.print(Text(f"Measured on Airflow {report.airflow}, Cosmos {report.cosmos or 'not installed'}.", "dim"))
    if report.notes:
        print_list(report.notes, console)
    _print_rows(report.files, console)
    for row in report.files:
        if row.remedy and (len(report.files) > 1 or row.status in ("failed", "no_dag")):  # else it is all in the lead
            console.print(Text.assemble("\n", (visible(row.file), "bold")), soft_wrap=True)
            places = [line.strip() for line in (row.error or "").split("\n")[1:][-1:]]
            print_list([row.remedy.cause, *places, f"Fix: {row.remedy.fix}"], console)
            _print_command("  Next: ", row.remedy.command, console)
    _print_coverage(report.coverage, console)


def _verdict(report: FolderProfile) -> str:
    rows, coverage = report.files, report.coverage
    loaded = [row for row in rows if row.status != "failed"]
    failed, late = len(rows) - len(loaded), sum(row.status == "over_timeout" for row in rows)
    about = "about " if any(row.is_estimate for row in rows) else ""
    seconds = duration(sum(row.import_seconds or 0 for row in loaded))
    parts = [f"{counted(len(loaded), 'file')} {_agreeing(len(loaded), 'loads', 'load')} in {about}{seconds}"]
    if failed:
        parts = [*(parts if loaded else ()), f"{failed:,} {_agreeing(failed, 'does', 'do')} not load"]
    if late:
        parts.append(f"{late:,} {_agreeing(late, 'is', 'are')} over Airflow's timeout")
    sentences = [f"{report.folder}: {', '.join(parts)}."]
    if coverage.not_run:
        sentences.append(f"No DAG runs {_by_kind([entry.node for entry in coverage.not_run])}.")
    if twice := [entry.node for entry in coverage.run_twice if entry.same_target]:
        sentences.append(f"{_by_kind(twice)} {_agreeing(len(twice), 'runs', 'run')} more than once.")
    if not (_first_remedy(report) or report.notes):
        sentences.append("It needs nothing.")
    return " ".join(sentences)


def _first_remedy(report: FolderProfile) -> Remedy | None:
    """That of the worst file; failing that, what is wrong across the files."""
    named = [(row, row.remedy._replace(cause=f"{row.file}: {row.remedy.cause}")) for row in report.files if row.remedy]
    if of_dags := [remedy for row, remedy in named if row.status != "no_dag"]:
        return of_dags[0]
    if twice := next((entry for entry in report.coverage.run_twice if entry.same_target), None):
        cause = f"{short(twice.node)} is in {_places(twice.places)}."
        return Remedy("node-in-two-layers", cause, "Exclude it from all but one, or waive it.", _explain("two-layers"))
    if report.coverage.not_run:
        cause = f"No group selects {report.coverage.not_run[0].path}."
        return Remedy("node-in-no-layer", cause, "Add it to a selector, or waive it.", _explain("no-layer"))
    return named[0][1] if named else None


def _explain(kind: str) -> str:
    return f"cosmos-shaper explain node-in-{kind}"


def _print_command(label: str, command: str | None, console: Console) -> None:
    if command:  # on one line, to be pasted
        console.print(Text(label + visible(command)), soft_wrap=True)


def _print_rows(rows: Sequence[FileRow], console: Console) -> None:
    """The file comes last, so that a long path is neither cut nor folded."""
    has_cold = any(row.cold_import_seconds for row in rows)
    headings = ["Load", "CPU", *(["Cold load", "Cold CPU"] if has_cold else []), "Tasks", "Edges"]
    table = [headings, *(_figures(row, has_cold) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    names = ["File", *(row.file + (f" ({_STATES[row.status]})" if _STATES[row.status] else "") for row in rows)]
    console.print()
    for cells, name in zip(table, names, strict=True):
        line = "  ".join([*(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)), visible(name)])
        console.print(Text(line, "bold" if cells is headings else ""), soft_wrap=True)
    notes = ["Load is wall-clock time."]
    if any(row.is_estimate for row in rows):
        notes.append("~ marks an estimate, from wiring that was recorded and not made.")
    if has_cold:
        notes.append("Cold is with Cosmos's cache empty, as when the dbt project changes.")
    print_list([" ".join(notes)], console)


def _figures(row: FileRow, has_cold: bool) -> list[str]:
    seconds = [
        row.import_seconds,
        row.cpu_seconds,
        *([row.cold_import_seconds, row.cold_cpu_seconds] if has_cold else []),
    ]
    mark = "~" if row.is_estimate else ""
    return [
        *("-" if value is None else mark + duration(value) for value in seconds),
        *("-" if count is None else f"{count:,}" for count in (row.tasks, row.edges)),
    ]


def _print_coverage(coverage: Coverage, console: Console) -> None:
    by_folder: dict[str, list[str]] = {}
    for missing in coverage.not_run:
        by_folder.setdefault(dirname(missing.path) or ".", []).append(missing.node)
    by_places: dict[str, list[str]] = {}
    for entry in coverage.run_twice:
        how = "" if entry.same_target else ", with different profiles or vars"
        by_places.setdefault(f"In {_places(entry.places)}{how}", []).append(entry.node)
    for title, groups in (("No DAG runs", by_folder), ("Run more than once", by_places)):
        if groups:
            console.print(Text.assemble("\n", (title, "bold"), f" ({sum(map(len, groups.values())):,})"))
            print_list(list(_folded(groups)), console)
    notes = list(coverage.notes)
    if coverage.waived:
        notes.append(f"The config or the baseline accepts {counted(coverage.waived, 'other node')}.")
    elif coverage.nodes and coverage.is_complete and not (by_folder or by_places):
        notes.insert(0, f"Each model, seed and snapshot ({coverage.nodes:,}) runs in exactly one DAG.")
    if notes:
        console.print()
        print_list(notes, console)


def _folded(groups: dict[str, list[str]]) -> Iterator[str]:
    largest = sorted(groups, key=lambda name: -len(groups[name]))
    for name in largest[:_MOST_LINES]:
        yield f"{name}: {_some([short(node) for node in groups[name]])}"
    if len(groups) > _MOST_LINES or any(len(nodes) > _MOST_NAMES for nodes in groups.values()):
        left = sum(len(groups[name]) for name in largest[_MOST_LINES:])
        yield (f"... and {left:,} more; " if left else "") + "--format json lists all."


def _places(places: Sequence[Place]) -> str:
    return _some([f"{place.dag_id}/{place.group}" if place.group else place.dag_id for place in places])


def _some(names: list[str]) -> str:
    shown = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else names
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def _by_kind(nodes: list[str]) -> str:
    kinds = [node.partition(".")[0] for node in nodes]
    return _some([counted(kinds.count(kind), kind) for kind in sorted(set(kinds))])


def _agreeing(number: int, singular: str, plural: str) -> str:
    return singular if number == 1 else plural
