"""cosmos-shaper profile"""

from typing import Any

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import BUDGETS, DEPLOYMENT, RUN, settings_from, taking


@taking(DEPLOYMENT | RUN | BUDGETS)
def profile(
    dag_file: flag.DagFile,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    run_results: flag.RunResults = None,
    **flags: Any,
) -> None:
    """Run a DAG file, and show where its time goes, by cause and by line, and what a run costs.

    The file runs in a child process, with your environment and a throwaway metadata database.

    Example: cosmos-shaper profile dags/warehouse.py --python .venv/bin/python
    """
    budgets = {key: flags.pop(key) for key in BUDGETS}
    settings = settings_from(config, flags, budgets=budgets)

    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.cli.running import child_for
    from cosmos_shaper.dagfile.child import Question
    from cosmos_shaper.dagfile.profile.result import profile_result
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.read.run_results import read_run_results, run_results_files

    files = run_results_files(run_results or ())
    check_output(format, output, [dag_file, config, *files])
    results = read_run_results(files) if files else None
    baseline = accepted(settings.baseline)
    loaded = child_for(python, timeout).load_dags(dag_file, Question(serialize=True, workers=1, warm=True))
    emit(profile_result(loaded, dag_file, settings, baseline, results), format, output, project_dir)
