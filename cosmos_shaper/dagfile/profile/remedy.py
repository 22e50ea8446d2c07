"""Of all that `profile` found in a file, the one thing to do first."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.analysis.profile import CAUSES, Profile
from cosmos_shaper.analysis.result import NextStep, Result
from cosmos_shaper.dagfile.environment import import_path
from cosmos_shaper.dagfile.failures import hint_for, python_path_for
from cosmos_shaper.dagfile.loaded import Parse
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.phrases import duration

_TIMEOUTS = ("slow-import", "slow-processing")
_COSTS = {
    "edge-explosion": ("wiring", "recorded_wiring"),
    "slow-dbt-loading": ("dbt_loading",),
    "slow-project-hashing": ("project_hashing",),
    "alias-queries": ("serialization",),
}
_RUN_CODES = ("costly-starts", "slow-scheduler", "repeated-parse", "unneeded-dags")
# These are about the whole folder.
_NOT_OF_A_FILE = ("node-in-no-layer", "version-mismatch")
_COSMOS_S_WORK = ("dbt_loading", "operators", "edges_in_groups")
_NOTICEABLE_SECONDS = 2
_USE_A_PLAN = "Load a plan, which spares Cosmos most of that work."
_PURPOSES = {"rewrite": "See the edit that speeds it up", "init": "Get the config and the code for a plan"}
_FIXES = {
    "imports": "Import what only a task needs inside that task.",
    "other": "Move the file's own work, such as queries and requests, into tasks.",
}


class Remedy(NamedTuple):
    code: str | None  # of the finding, if one stands behind it
    cause: str
    fix: str
    command: str | None


class Commands(NamedTuple):
    """Writes the commands for one of a folder's files."""

    folder: str
    file: str
    is_zipped: bool
    python: str | None

    def on_file(self, verb: str, python_path: str | None = None) -> str | None:
        if self.is_zipped:
            return None
        file, paths = Path(os.path.abspath(self.file)), [python_path or os.environ.get("PYTHONPATH")]
        needs_folder = Path(os.path.abspath(self.folder)) not in import_path(file) and len(import_path(file)) == 1
        if needs_folder:  # which a command on one file cannot know
            paths.insert(0, self.folder)
        setting = f"PYTHONPATH={shlex.quote(os.pathsep.join(filter(None, paths)))} "
        name = f"./{self.file}" if self.file.startswith("-") else self.file
        words = ["cosmos-shaper", verb, name, *(["--python", self.python] if self.python else [])]
        return (setting if python_path or needs_folder else "") + shlex.join(words)


def remedy_for_failure(problem: str, commands: Commands) -> Remedy:
    file = Path(os.path.abspath(commands.file))
    cause, _, advice = problem.partition("\n")[0].partition(" Raise --timeout")
    fix = hint_for(problem, file) or ("Raise --timeout, or fix it." if advice else "Fix the error.")
    return Remedy(None, f"It {cause}", fix, commands.on_file("profile", python_path_for(problem, file)))


def best_remedy(profile: Profile, findings: list[Finding], parse: Parse, commands: Commands) -> Remedy | None:
    """First a timeout's cause, then errors, then the largest cost of loading, then that of a run."""
    findings = [finding for finding in findings if finding.code not in _NOT_OF_A_FILE]
    groups = [group for dag in parse.dags for group in dag.groups]
    can_plan = any(not group.is_planned for group in groups)
    seconds = {cost.cause: cost.seconds for cost in profile.costs}
    timeout = next((finding for finding in findings if finding.code in _TIMEOUTS), None)
    if timeout and profile.import_seconds <= profile.import_timeout < (profile.cold_import_seconds or 0):
        return _from_finding(timeout, can_plan, commands)
    costs = [
        (sum(seconds.get(cause, 0) for cause in _COSTS[finding.code]), _from_finding(finding, can_plan, commands))
        for finding in findings
        if finding.code in _COSTS
    ]
    for cause, spent in seconds.items():
        if spent > _NOTICEABLE_SECONDS and (remedy := _from_cost(cause, spent, profile, can_plan, commands)):
            costs.append((spent, remedy))
    largest = max(costs, key=lambda cost: cost[0])[1] if costs else None
    errors = [finding for finding in findings if finding.severity == "error"]
    if largest and (timeout or not errors or errors[0].code in _COSTS):
        return largest
    rest = errors or sorted(findings, key=_run_costs_first)
    return _from_finding(rest[0], can_plan, commands) if rest else None


def next_step(result: Result, parse: Parse, commands: Commands) -> NextStep | None:
    """For the report on one file."""
    if not (result.profile and result.findings):
        return None
    remedy = best_remedy(result.profile, list(result.findings), parse, commands)
    for verb, purpose in _PURPOSES.items():
        if remedy and remedy.command and remedy.command == commands.on_file(verb):
            return NextStep(purpose, remedy.command)
    return None


def _run_costs_first(finding: Finding) -> int:
    return _RUN_CODES.index(finding.code) if finding.code in _RUN_CODES else len(_RUN_CODES)


def _from_finding(finding: Finding, can_plan: bool, commands: Commands) -> Remedy:
    verb = "profile"
    if "cosmos-shaper rewrite" in finding.fix:
        verb = "rewrite"
    elif can_plan and (finding.shape_flags is not None or "cosmos-shaper shape" in finding.fix):
        verb = "init"  # it writes the config that `shape` needs
    place = f"Line {finding.line}: " if (finding.line or 0) > 1 and finding.file == commands.file else ""
    return Remedy(finding.code, place + finding.problem, finding.fix, commands.on_file(verb))


def _from_cost(cause: str, spent: float, profile: Profile, can_plan: bool, commands: Commands) -> Remedy | None:
    text = f"{CAUSES[cause]}: {duration(spent)}."
    if cause in _COSMOS_S_WORK:
        return Remedy(None, text, _USE_A_PLAN, commands.on_file("init")) if can_plan else None
    if cause == "other" and profile.cpu_seconds < profile.import_seconds / 2:
        text += " It waits more than it computes."
    return Remedy(None, text, _FIXES[cause], commands.on_file("profile")) if cause in _FIXES else None
