"""cosmos-shaper shape"""

from pathlib import Path
from typing import Annotated

from typer import Option

from cosmos_shaper.cli import options as flag


def shape(
    inputs: flag.Inputs,
    out: Annotated[str, Option("--out", metavar="FILE", help="Where to write the plan.", show_default=False)],
    format: flag.TextOrJson = "text",
    output: flag.Output = None,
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
) -> None:
    """Write the plan that DbtLayers loads in the DAG file.

    Example: cosmos-shaper shape target/manifest.json --out dags/warehouse.plan
    """
    settings = flag.settings_from(locals())

    from cosmos_shaper.analysis import analyze
    from cosmos_shaper.cli.output import as_text, check_output, deliver, emit
    from cosmos_shaper.findings.baseline import accepted
    from cosmos_shaper.findings.coverage import missing_output_keys
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.findings.verdicts import judge
    from cosmos_shaper.plan.write import draft_plan, encode_plan, write_plan
    from cosmos_shaper.read.inputs import read_project
    from cosmos_shaper.report.of_analysis import analysis_result

    check_output(format, output, [*inputs, config, out], formats=("text", "json"))
    baseline = accepted(settings.baseline)
    analysis = analyze(read_project(inputs), settings)
    shaped = analysis.shaped
    write_plan(Path(out), encode_plan(draft_plan(shaped.layering, shaped.shape, settings)))
    findings = [*run_checks(shaped), *missing_output_keys(shaped.layering)]
    result = analysis_result("shape", analysis, judge(findings, settings, baseline))
    if format == "text":
        from cosmos_shaper.report.formats.shape_text import print_changes

        deliver(as_text(lambda console: print_changes(analysis, result, Path(out), console), output), output)
    else:
        emit(result, format, output)
