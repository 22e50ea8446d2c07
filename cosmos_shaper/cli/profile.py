"""cosmos-shaper profile"""

from cosmos_shaper.cli import options as flag


def profile(
    dag_file: flag.DagFile,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    airflow: flag.Airflow = None,
    cosmos: flag.Cosmos = None,
    max_edges: flag.MaxEdges = None,
    max_tasks: flag.MaxTasks = None,
    group_budget: flag.GroupBudget = None,
    import_timeout: flag.ImportTimeout = None,
) -> None:
    """Run a DAG file, and show where its time goes, by cause and by line.

    The file runs in a child process, with your environment and a throwaway metadata database.

    Example: cosmos-shaper profile dags/warehouse.py --python .venv/bin/python
    """
    settings = flag.settings_from(locals())

    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.cli.running import child_for
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.report.of_profile import profile_result

    check_output(format, output, [dag_file, config])
    baseline = accepted(settings.baseline)
    loaded = child_for(python, timeout).load_dags(dag_file, serialize=True, workers=1)
    emit(profile_result(loaded, dag_file, settings, baseline), format, output, project_dir)
