"""cosmos-shaper analyze"""

from typing import Annotated, Any

from typer import Option

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import SHAPE, settings_from, taking


@taking(SHAPE)
def analyze(
    inputs: flag.Inputs,
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    run_results: Annotated[
        str | None, Option("--run-results", metavar="FILE", help="dbt's run_results.json, for a path in seconds.")
    ] = None,
    slots: Annotated[str | None, Option("--slots", metavar="N", help="Simulate a run with N tasks at a time.")] = None,
    **flags: Any,
) -> None:
    """Count each layer's tasks and edges, and show what shaping would save.

    Example: cosmos-shaper analyze target/manifest.json
    """
    settings = settings_from(config, flags, inputs)

    from cosmos_shaper.analysis import planner
    from cosmos_shaper.analysis.comparison import compare_shapes
    from cosmos_shaper.analysis.summary import analysis_result
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.errors import UsageError
    from cosmos_shaper.estimate.run_time import timings_of
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.findings.verdicts import judge
    from cosmos_shaper.read.inputs import read_inputs
    from cosmos_shaper.read.run_results import read_run_results

    check_output(format, output, [*inputs, config, run_results])
    if slots is not None and not (slots.isdecimal() and len(slots) < 10 and int(slots)):
        raise UsageError(f"--slots {slots!r} is not a whole number above 0.")
    analysis = planner.analyze(read_inputs(inputs), settings)
    timings = None
    if run_results:
        timings = timings_of(analysis.plain.shape, analysis.project, read_run_results(run_results), run_results)
    checked = analysis.shaped if analysis.stages else analysis.plain  # with a pass, the question is what remains
    judged = judge(run_checks(checked), settings, accepted(settings.baseline))
    comparison = compare_shapes(analysis, timings, int(slots) if slots else None)
    emit(analysis_result("analyze", analysis, judged)._replace(comparison=comparison), format, output, project_dir)
