"""cosmos-shaper analyze"""

from typing import Annotated

from typer import Option

from cosmos_shaper.cli import options as flag


def analyze(
    inputs: flag.Inputs,
    format: Annotated[str, Option("--format", metavar="NAME", help="text or json.")] = "text",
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
) -> None:
    """Count each layer's tasks and edges, and show what shaping would save.

    Example: cosmos-shaper analyze target/manifest.json
    """
    settings = flag.settings_from(locals())

    from cosmos_shaper import analysis
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.read.inputs import read_project
    from cosmos_shaper.report.result import result_of

    check_output(format, output, [*inputs, config])
    found = analysis.analyze(read_project(inputs), settings)
    emit(result_of(found, run_checks(found.plain)), format, output)
