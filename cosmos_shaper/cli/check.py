"""cosmos-shaper check"""

import sys
from typing import Annotated, Any

from typer import Exit, Option

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import BUDGETS, SHAPE, settings_from, taking


@taking(SHAPE | BUDGETS)
def check(
    inputs: flag.Inputs,
    plan: Annotated[
        str | None, Option("--plan", metavar="FILE", help="Judge this plan's DAG, and fail if it is stale.")
    ] = None,
    accept: Annotated[
        bool, Option("--accept", help="Write today's findings about nodes to the baseline, to fail only on new ones.")
    ] = False,
    format: flag.Format = "text",
    output: flag.Output = None,
    project_dir: flag.ProjectDir = None,
    config: flag.Config = None,
    **flags: Any,
) -> None:
    """The CI gate: exit 1 on a finding of severity error, a broken budget or a stale plan.

    Example: cosmos-shaper check target/manifest.json --plan dags/warehouse.plan
    """
    from cosmos_shaper.analysis.comparison import compare_shapes
    from cosmos_shaper.analysis.next_step import Arguments, with_next_step
    from cosmos_shaper.analysis.planner import analyze
    from cosmos_shaper.analysis.summary import analysis_result, gate_verdict
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.errors import UsageError
    from cosmos_shaper.findings import baseline
    from cosmos_shaper.findings.pipeline import run_checks, run_configured_advice
    from cosmos_shaper.findings.stale import stale_plan
    from cosmos_shaper.findings.verdicts import judge, key_of
    from cosmos_shaper.passes.registry import PASSES
    from cosmos_shaper.phrases import counted
    from cosmos_shaper.plan.formats import open_plan
    from cosmos_shaper.plan.recipe import shape_command
    from cosmos_shaper.read.inputs import read_inputs
    from cosmos_shaper.report.build.lead import in_one_line
    from cosmos_shaper.report.visible import inert, visible

    budgets = {key: flags.pop(key) for key in BUDGETS}  # here --max-group-size is the budget, not the pass
    opened = open_plan(plan) if plan else None
    settings = settings_from(config, flags, inputs, budgets=budgets, remembered=opened.header.flags if opened else None)
    baseline_file = settings.baseline or baseline.DEFAULT_NAME
    check_output(format, output, [*inputs, config, plan, baseline_file])
    if not plan and (passes := [entry.flag for entry in PASSES if flags.get(entry.key)]):
        raise UsageError(f"Only a plan can have {' and '.join(passes)}. Give that plan with --plan.")
    if opened:
        settings = settings._replace(planned_layers=opened.header.layers)
    analysis = analyze(read_inputs(inputs), settings)
    is_shaped = bool(opened or settings.dags)  # linked DAGs come only from a plan
    checked = analysis.shaped if is_shaped else analysis.plain
    findings = [*run_checks(checked), *run_configured_advice(checked)]
    if opened and plan:
        command = shape_command(settings.flags, inputs, plan, config)
        findings = [*stale_plan(opened, analysis.shaped.shape, analysis.project, command), *findings]
    if accept:
        keys = set(filter(None, map(key_of, judge(findings, settings).findings)))
        baseline.write_baseline(baseline_file, keys)
        print(f"Accepted {counted(len(keys), 'finding')} in {baseline_file}. Commit that file.", file=sys.stderr)
    result = analysis_result(
        "check", analysis, judge(findings, settings, baseline.accepted(settings.baseline), report_unused=True)
    )
    result = result._replace(verdict=gate_verdict(result, has_plan=is_shaped), comparison=compare_shapes(analysis))
    result = with_next_step(result, analysis.project, Arguments(inputs, config, plan))
    emit(result, format, output, project_dir)
    if output and output != "-":
        print(inert(visible(in_one_line(result))), file=sys.stderr)
    raise Exit(0 if result.passed else 1)
