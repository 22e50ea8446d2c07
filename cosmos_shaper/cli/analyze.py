"""cosmos-shaper analyze"""

from typing import Any

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import RUN, SHAPE, settings_from, taking


@taking(SHAPE | RUN)
def analyze(
    inputs: flag.Inputs,
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    run_results: flag.RunResults = None,
    **flags: Any,
) -> None:
    """Count each layer's tasks and edges, estimate the cost of a run, and show what shaping would save.

    Example: cosmos-shaper analyze target/manifest.json
    """
    settings = settings_from(config, flags, inputs)

    from cosmos_shaper.analysis import planner
    from cosmos_shaper.analysis.comparison import compare_runs, compare_shapes
    from cosmos_shaper.analysis.next_step import Arguments, with_next_step
    from cosmos_shaper.analysis.summary import analysis_result
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.estimate.run_time import timings_of
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.findings.pipeline import run_advice, run_checks
    from cosmos_shaper.findings.verdicts import judge
    from cosmos_shaper.read.inputs import read_inputs
    from cosmos_shaper.read.run_results import read_run_results, run_results_files

    files = run_results_files(run_results or ())
    check_output(format, output, [*inputs, config, *files])
    analysis = planner.analyze(read_inputs(inputs), settings)
    timings = timings_of(analysis.plain.shape, analysis.project, *read_run_results(files)) if files else None
    checked = analysis.shaped if analysis.stages else analysis.plain  # with a pass, the question is what remains
    judged = judge([*run_checks(checked), *run_advice(checked)], settings, accepted(settings.baseline))
    result = analysis_result("analyze", analysis, judged, timings)._replace(
        comparison=compare_shapes(analysis, timings, settings.run.slots), run_cost=compare_runs(analysis, timings)
    )
    emit(with_next_step(result, analysis.project, Arguments(inputs, config)), format, output, project_dir)
