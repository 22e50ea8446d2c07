"""cosmos-shaper shape"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import SHAPE, settings_from, taking


@taking(SHAPE)
def shape(
    inputs: flag.Inputs,
    out: Annotated[str, Option("--out", metavar="FILE", help="Where to write the plan.", show_default=False)],
    format: flag.TextOrJson = "text",
    output: flag.Output = None,
    config: flag.Config = None,
    **flags: Any,
) -> None:
    """Write the plan that DbtLayers loads in the DAG file.

    Example: cosmos-shaper shape target/manifest.json --out dags/warehouse.plan
    """
    settings = settings_from(config, flags, inputs)

    from cosmos_shaper.analysis.next_step import Arguments, with_next_step
    from cosmos_shaper.analysis.planner import analyze
    from cosmos_shaper.analysis.summary import analysis_result
    from cosmos_shaper.cli.output import as_text, check_output, deliver, emit
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.findings.coverage import missing_output_keys
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.findings.task_ids import refuse_unloadable
    from cosmos_shaper.findings.verdicts import judge
    from cosmos_shaper.plan.write import encode_plan, write_plan
    from cosmos_shaper.read.inputs import read_inputs

    check_output(format, output, [*inputs, config, out], formats=("text", "json"))
    baseline = accepted(settings.baseline)
    analysis = analyze(read_inputs(inputs), settings)
    shaped = analysis.shaped
    judged = judge([*run_checks(shaped), *missing_output_keys(analysis.project)], settings, baseline)
    refuse_unloadable(judged.findings)
    write_plan(Path(out), encode_plan(shaped.shape, analysis.project))
    result = with_next_step(
        analysis_result("shape", analysis, judged), analysis.project, Arguments(inputs, config, out)
    )
    if format == "text":
        from cosmos_shaper.report.formats.shape_text import print_changes

        deliver(as_text(lambda console: print_changes(analysis.shaped, result, Path(out), console), output), output)
    else:
        emit(result, format, output)
