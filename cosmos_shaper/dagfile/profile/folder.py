"""The result of `profile FOLDER`."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.failures import last_lines, timed_out
from cosmos_shaper.dagfile.loaded import ListedFile, Loaded
from cosmos_shaper.dagfile.profile.coverage import Coverage, Tally
from cosmos_shaper.dagfile.profile.remedy import Commands, Remedy, best_remedy, remedy_for_failure
from cosmos_shaper.dagfile.profile.result import profile_result
from cosmos_shaper.errors import InputError
from cosmos_shaper.findings.verdicts import Key
from cosmos_shaper.model.settings import Settings
from cosmos_shaper.read.run_results import RunResults

Status = Literal["failed", "over_timeout", "loaded", "no_dag"]
_WORST_FIRST: tuple[Status, ...] = ("failed", "over_timeout", "loaded", "no_dag")
_IGNORE_IT = Remedy(
    None, "It makes no DAG, yet Airflow runs it at every parse.", "List it in .airflowignore, if it is a helper.", None
)


class FileRow(NamedTuple):
    file: str
    status: Status
    remedy: Remedy | None
    error: str | None = None
    output: Sequence[str] = ()  # the last that a failed file printed
    dags: Sequence[str] = ()
    tasks: int | None = None
    edges: int | None = None
    import_seconds: float | None = None
    cpu_seconds: float | None = None
    cold_import_seconds: float | None = None
    cold_cpu_seconds: float | None = None
    is_estimate: bool = False
    run_cpu_hours: float | None = None  # an estimate, of one run of each DAG
    findings: Mapping[str, int] = {}  # how many of each code


class FolderProfile(NamedTuple):
    folder: str
    airflow: str
    cosmos: str | None
    files: list[FileRow]  # worst first
    coverage: Coverage
    notes: list[str]


def profile_folder(
    child: Child,
    folder: str,
    settings: Settings,
    baseline: Collection[Key],
    results: RunResults | None,
    show_file: Callable[[int, int, str], None],
) -> FolderProfile:
    rows, tally = [], Tally()
    notes: dict[str, None] = {}
    # The answers are read when all are in, so that this process takes no CPU from a file that is being timed.
    with child.load_folder(folder, Question(serialize=True, workers=1, warm=True), show_file) as listing:
        if not listing.files:
            raise InputError(
                f"Airflow finds no DAG file in {folder}. It skips what .airflowignore names and, in safe mode, "
                "files without the words 'airflow' and 'dag'."
            )
        for listed in listing.files:
            name = os.path.normpath(os.path.join(folder, os.path.relpath(listed.path, folder)))
            commands = Commands(folder, name, listed.is_zipped, child.python)
            try:
                loaded = _answer_of(listed, child.timeout)
                result = _judged(loaded, name, settings, baseline, results)
                tally.add(name, loaded.full)
            except InputError as error:
                remedy = remedy_for_failure(str(error), commands)
                rows.append(FileRow(name, "failed", remedy, str(error), last_lines(listed.output)))
                continue
            rows.append(_row(loaded, result, commands))
            for finding in result.findings if result else ():
                if finding.code == "version-mismatch":
                    notes[finding.message] = None
    for dag_id, files in tally.shared_ids().items():
        notes[f"The DAG id {dag_id} comes from {' and '.join(files)}. Airflow keeps only one; rename the rest."] = None
    rows.sort(key=lambda row: (_WORST_FIRST.index(row.status), -(row.import_seconds or 0), row.file))
    coverage = tally.coverage(sum(row.status == "failed" for row in rows), settings, baseline)
    return FolderProfile(folder, listing.airflow, listing.cosmos, rows, coverage, list(notes))


def _answer_of(listed: ListedFile, timeout: float) -> Loaded:
    if listed.has_timed_out:
        raise InputError(timed_out(timeout, listed.stack, Path(listed.path)))
    if not os.path.exists(listed.answer):
        raise InputError(f"could not be loaded: {(last_lines(listed.output) or ['its process was killed.'])[-1]}")
    loaded = msgspec.json.decode(Path(listed.answer).read_bytes(), type=Loaded)
    if loaded.full.error:
        raise InputError(loaded.full.error)
    for dag in loaded.full.dags:
        if dag.serialize_error:
            raise InputError(f"makes the DAG {dag.dag_id}, which {dag.serialize_error}")
    return loaded


def _judged(
    loaded: Loaded, name: str, settings: Settings, baseline: Collection[Key], results: RunResults | None
) -> Result | None:
    if not loaded.full.dags:
        return None
    is_timed = results and any(node in results.seconds for node in _nodes_of(loaded))
    try:
        return profile_result(loaded, name, settings, baseline, results if is_timed else None)
    except InputError as error:
        raise InputError(f"is not sound: {error}") from None


def _nodes_of(loaded: Loaded) -> list[str]:
    return [node for dag in loaded.full.dags for group in dag.groups for node in group.tasks]


def _row(loaded: Loaded, result: Result | None, commands: Commands) -> FileRow:
    if not (result and result.profile):
        seconds = loaded.full.total_seconds + loaded.cosmos_seconds
        cpu_seconds = loaded.full.cpu_seconds + loaded.cosmos_cpu_seconds
        return FileRow(
            commands.file, "no_dag", _IGNORE_IT, tasks=0, edges=0, import_seconds=seconds, cpu_seconds=cpu_seconds
        )
    profile = result.profile
    codes = Counter(finding.code for finding in result.findings if finding.code != "node-in-no-layer")
    return FileRow(
        commands.file,
        "over_timeout" if codes["slow-import"] or codes["slow-processing"] else "loaded",
        best_remedy(profile, list(result.findings), loaded.full, commands),
        dags=profile.dags,
        tasks=result.before.tasks,
        edges=result.before.edges,
        import_seconds=profile.import_seconds,
        cpu_seconds=profile.cpu_seconds,
        cold_import_seconds=profile.cold_import_seconds,
        cold_cpu_seconds=profile.cold_cpu_seconds,
        is_estimate=profile.is_estimate,
        run_cpu_hours=sum(run.cpu_hours for run in result.run_cost.runs) if result.run_cost else None,
        findings=dict(codes),
    )
