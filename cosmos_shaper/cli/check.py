"""cosmos-shaper check"""

import sys
from typing import Annotated

from typer import Exit, Option

from cosmos_shaper.cli import options as flag


def check(
    inputs: flag.Inputs,
    plan: Annotated[
        str | None, Option("--plan", metavar="FILE", help="Judge this plan's DAG, and fail if it is stale.")
    ] = None,
    accept: Annotated[
        bool, Option("--accept", help="Write today's findings about nodes to the baseline, to fail only on new ones.")
    ] = False,
    max_edges: flag.MaxEdges = None,
    max_tasks: flag.MaxTasks = None,
    group_budget: flag.GroupBudget = None,
    import_timeout: flag.ImportTimeout = None,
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
) -> None:
    """The CI gate: exit 1 on a finding of severity error, a broken budget or a stale plan.

    Example: cosmos-shaper check target/manifest.json --plan dags/warehouse.plan
    """
    parameters = dict(locals())

    from cosmos_shaper.analysis import analyze
    from cosmos_shaper.cli.output import check_output, emit
    from cosmos_shaper.errors import UsageError
    from cosmos_shaper.findings import baseline
    from cosmos_shaper.findings.pipeline import run_checks
    from cosmos_shaper.findings.stale import stale_plan
    from cosmos_shaper.findings.verdicts import judge, key_of
    from cosmos_shaper.plan.read import Plan
    from cosmos_shaper.plan.recipe import shape_command
    from cosmos_shaper.plan.write import draft_plan
    from cosmos_shaper.read.inputs import read_project
    from cosmos_shaper.report.of_analysis import analysis_result, compare_shapes, gate_verdict

    opened = Plan(plan) if plan else None
    settings = flag.settings_from(parameters, opened.header.flags if opened else None)
    baseline_file = settings.baseline or baseline.DEFAULT_NAME
    check_output(format, output, [*inputs, config, plan, baseline_file])
    if not plan and (wiring or fix_order):
        raise UsageError("--wiring and --fix-order describe a plan. Give that plan with --plan.")
    analysis = analyze(read_project(inputs), settings)
    subject = analysis.shaped if opened else analysis.plain
    findings = run_checks(subject)
    if opened and plan:
        fresh, command = (
            draft_plan(subject.layering, subject.shape, settings),
            shape_command(settings.flags, inputs, plan, config),
        )
        findings = [*stale_plan(opened, fresh, subject.layering.graph, command), *findings]
    if accept:
        keys = set(filter(None, map(key_of, judge(findings, settings).findings)))
        baseline.write_baseline(baseline_file, keys)
        print(f"Accepted {len(keys):,} findings in {baseline_file}. Commit that file.", file=sys.stderr)
    result = analysis_result(
        "check", analysis, judge(findings, settings, baseline.accepted(settings.baseline), report_unused=True)
    )
    result = result._replace(verdict=gate_verdict(result, has_plan=bool(plan)), comparison=compare_shapes(analysis))
    emit(result, format, output, project_dir)
    if output and output != "-":
        print(result.verdict, file=sys.stderr)
    raise Exit(0 if result.passed else 1)
