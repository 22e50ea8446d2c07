"""GitHub Actions' workflow commands, which become annotations on the files of a pull request."""

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.report.build.lead import in_one_line, lead_of
from cosmos_shaper.report.visible import inert, visible

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}


def render_github(result: Result) -> str:
    lines = [inert(visible(text)) for text in (in_one_line(result), *result.notes)]
    causes = lead_of(result).causes
    # GitHub shows ten annotations of a level for each step, so one of each cause comes first.
    others = [finding for cause in causes for finding in cause.findings[1:]]
    for finding in [*(cause.findings[0] for cause in causes), *others]:
        place = {"file": finding.file, "line": str(finding.line or 1)} if finding.file else {}
        properties = ",".join(f"{key}={_property(value)}" for key, value in {**place, "title": finding.code}.items())
        lines.append(f"::{_COMMANDS[finding.severity]} {properties}::{_data(visible(finding.message))}")
    return "".join(f"{line}\n" for line in lines)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return visible(_data(text).replace(":", "%3A").replace(",", "%2C"))
