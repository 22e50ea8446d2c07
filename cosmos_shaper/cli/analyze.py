"""cosmos-shaper analyze"""

from typing import Annotated

from typer import Option

from cosmos_shaper.cli import options as flag


def analyze(
    inputs: flag.Inputs,
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    airflow: flag.Airflow = None,
    cosmos: flag.Cosmos = None,
    layer: flag.Layer = None,
    exclude: flag.Exclude = None,
    test_behavior: flag.TestBehavior = None,
    should_detach_multiple_parents_tests: flag.Detach = None,
    source_rendering_behavior: flag.Sources = None,
    source_pruning: flag.Pruning = None,
    seed_rendering_behavior: flag.Seeds = None,
    execution_mode: flag.Mode = None,
    wiring: flag.Wiring = None,
    fix_order: flag.FixOrder = None,
    max_group_size: flag.SplitAt = None,
    run_results: Annotated[
        str | None, Option("--run-results", metavar="FILE", help="dbt's run_results.json, for a path in seconds.")
    ] = None,
    slots: Annotated[str | None, Option("--slots", metavar="N", help="Simulate a run with N tasks at a time.")] = None,
) -> None:
    """Count each layer's tasks and edges, and show what shaping would save.

    Example: cosmos-shaper analyze target/manifest.json
    """
    settings = flag.settings_from(locals())

    from cosmos_shaper import analysis
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.errors import UsageError
    from cosmos_shaper.estimate.run_time import in_seconds
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.findings.verdicts import judge
    from cosmos_shaper.read.inputs import read_project
    from cosmos_shaper.read.run_results import read_run_results
    from cosmos_shaper.report.of_analysis import analysis_result, compare_shapes

    check_output(format, output, [*inputs, config, run_results])
    if slots is not None and not (slots.isdecimal() and len(slots) < 10 and int(slots)):
        raise UsageError(f"--slots {slots!r} is not a whole number above 0.")
    found = analysis.analyze(read_project(inputs), settings)
    plain, durations = found.plain, None
    if run_results:
        durations = in_seconds(plain.shape, plain.layering, read_run_results(run_results), run_results)
    # With a pass, the question is what remains after it.
    judged = judge(run_checks(found.shaped if found.stages else plain), settings, accepted(settings.baseline))
    comparison = compare_shapes(found, durations, int(slots) if slots else None)
    emit(analysis_result("analyze", found, judged)._replace(comparison=comparison), format, output, project_dir)
