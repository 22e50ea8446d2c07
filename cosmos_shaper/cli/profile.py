"""cosmos-shaper profile"""

import os
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import BUDGETS, DEPLOYMENT, RUN, settings_from, taking

if TYPE_CHECKING:
    from cosmos_shaper.model.settings import Settings

DagFileOrFolder = Annotated[
    str, Argument(metavar="DAG_FILE|FOLDER", help="Each file is run, as Airflow would run it.", show_default=False)
]


@taking(DEPLOYMENT | RUN | BUDGETS)
def profile(
    dag_file: DagFileOrFolder,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    run_results: flag.RunResults = None,
    **flags: Any,
) -> None:
    """Show where a DAG file's time goes, and what a run costs; or rank a folder's files.

    Each file runs in a child process, with your environment and a throwaway metadata database.
    A folder's report is text or json.

    Example: cosmos-shaper profile dags/warehouse.py --python .venv/bin/python
    """
    budgets = {key: flags.pop(key) for key in BUDGETS}
    settings = settings_from(config, flags, budgets=budgets)
    if os.path.isdir(dag_file):
        _profile_folder(dag_file, settings, python, timeout, format, output, config, run_results or [])
        return

    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.cli.running import child_for
    from cosmos_shaper.dagfile.child import Question
    from cosmos_shaper.dagfile.profile.remedy import Commands, next_step
    from cosmos_shaper.dagfile.profile.result import profile_result
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.read.run_results import read_run_results, run_results_files

    files = run_results_files(run_results or ())
    check_output(format, output, [dag_file, config, *files])
    results = read_run_results(files) if files else None
    baseline = accepted(settings.baseline)
    loaded = child_for(python, timeout).load_dags(dag_file, Question(serialize=True, workers=1, warm=True))
    result = profile_result(loaded, dag_file, settings, baseline, results)
    commands = Commands(os.path.dirname(dag_file), dag_file, False, python)
    emit(result._replace(next_step=next_step(result, loaded.full, commands)), format, output, project_dir)


def _profile_folder(
    folder: str,
    settings: "Settings",
    python: str | None,
    timeout: str,
    format: str,
    output: str | None,
    config: str | None,
    run_results: list[str],
) -> None:
    from cosmos_shaper.cli.output import FORMATS, as_text, check_output, deliver
    from cosmos_shaper.cli.running import child_for, progress_bar
    from cosmos_shaper.dagfile.profile.folder import profile_folder
    from cosmos_shaper.errors import UsageError
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.read.run_results import read_run_results, run_results_files
    from cosmos_shaper.report.formats.folder_text import folder_json, print_folder

    files = run_results_files(run_results)
    if format in FORMATS and format not in ("text", "json"):
        raise UsageError(f"A folder's report is text or json. For --format {format}, name one DAG file.")
    check_output(format, output, [config, *files], formats=("text", "json"))
    if output and output.endswith((".py", ".zip")):
        raise UsageError(f"--output {output} could overwrite a DAG file. Give it another name.")
    results = read_run_results(files) if files else None
    baseline, child = accepted(settings.baseline), child_for(python, timeout)
    with progress_bar() as show_file:
        report = profile_folder(child, folder, settings, baseline, results, show_file)
    deliver(folder_json(report) if format == "json" else as_text(lambda out: print_folder(report, out), output), output)
