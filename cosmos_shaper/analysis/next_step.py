"""The one command to run after a report."""

import re
import shlex
from collections.abc import Sequence
from glob import glob
from typing import Any, NamedTuple

from cosmos_shaper.analysis.result import NextStep, Result
from cosmos_shaper.files import STDIN
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.project import Project
from cosmos_shaper.phrases import listed
from cosmos_shaper.plan.recipe import shape_command


class Arguments(NamedTuple):
    """As they were typed, so that the command runs from the same folder."""

    inputs: Sequence[str]
    config: str | None
    plan: str | None = None


def with_next_step(result: Result, project: Project, arguments: Arguments) -> Result:
    step = _step(result, project, arguments)
    if step and STDIN in arguments.inputs:
        step = step._replace(purpose=f"{step.purpose}, with dbt's output piped in again")
    return result._replace(next_step=step)


def _step(result: Result, project: Project, arguments: Arguments) -> NextStep | None:
    def shaping(purpose: str, flags: dict[str, Any]) -> NextStep:
        plan = arguments.plan or _usual_plan(project)
        flags = {**project.settings.flags, **flags}
        return NextStep(purpose, shape_command(flags, arguments.inputs, plan, arguments.config))

    if any(finding.code == "stale-plan" for finding in result.findings):
        return shaping("Renew the plan", {})
    has_plan = bool(arguments.plan)
    cured = _to_cure(result, has_plan=has_plan)
    if cured:
        flags = {key: value for finding in cured for key, value in finding.shape_flags or ()}
        codes = listed((finding.code for finding in cured), 6)
        return shaping(f"Write {'the plan again, to fix' if has_plan else 'a plan that fixes'} {codes}", flags)
    if not result.passed:
        return None
    if result.command == "shape":
        words = ["cosmos-shaper", "check", *arguments.inputs, "--plan", str(arguments.plan)]
        config = ["--config", arguments.config] if arguments.config else []
        return None if result.needs_nothing else NextStep("Keep it current, in CI", shlex.join([*words, *config]))
    if result.command == "analyze" and result.dags["Before"].shape != result.dags["After"].shape:
        return shaping("Write this shape as a plan", {})
    return None


def _usual_plan(project: Project) -> str:
    """If dags/ has one plan, the DAG file loads that, and a plan of another name would change nothing."""
    existing = glob("dags/*.plan")
    if len(existing) == 1:
        return existing[0]
    return f"dags/{re.sub(r'[^A-Za-z0-9_]', '_', project.graph.project or 'dbt')}.plan"


def _to_cure(result: Result, *, has_plan: bool) -> list[Finding]:
    """Every error that a plan can cure. Of warnings only the first kind, as a flag changes what the DAG does."""
    curable = [
        finding for finding in result.findings if finding.shape_flags or (finding.shape_flags == () and not has_plan)
    ]
    if not result.passed:
        return [finding for finding in curable if finding.severity == "error"]
    return [] if result.command == "shape" else curable[:1]
