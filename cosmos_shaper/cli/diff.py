"""cosmos-shaper diff"""

from typing import Annotated, Any

from typer import Argument, Option

from cosmos_shaper.cli import options as flag
from cosmos_shaper.cli.settings_flags import RUN, settings_from, taking


@taking({key: RUN[key] for key in ("slots", "dbt_start_seconds")})
def diff(
    old: Annotated[str, Argument(metavar="OLD.plan", help="The plan that is deployed.", show_default=False)],
    new: Annotated[str, Argument(metavar="NEW.plan", help="The one that replaces it.", show_default=False)],
    format: Annotated[str, Option("--format", metavar="NAME", help="text, markdown or json.")] = "text",
    output: flag.Output = None,
    config: flag.Config = None,
    **flags: Any,
) -> None:
    """Show what a new plan changes in Airflow: tasks, their history, order, batches, DAGs and cost.

    Example: cosmos-shaper diff ../main/dags/warehouse.plan dags/warehouse.plan
    """
    from cosmos_shaper.analysis.diff.compare import compare_plans
    from cosmos_shaper.cli.output import as_text, check_output, deliver
    from cosmos_shaper.plan.formats import open_plan
    from cosmos_shaper.report.formats.diff_text import diff_json, diff_markdown, print_diff

    check_output(format, output, [old, new, config], formats=("text", "markdown", "json"))
    run = settings_from(config, flags).run
    found = compare_plans(open_plan(old), open_plan(new), run)
    if format == "text":
        deliver(as_text(lambda console: print_diff(found, console), output), output)
    else:
        deliver(diff_json(found) if format == "json" else diff_markdown(found), output)
