"""GitLab's Code Quality report, which a merge request shows with its warnings."""

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.report.build.places import placed_findings
from cosmos_shaper.report.formats.as_json import dump
from cosmos_shaper.report.visible import visible

_SEVERITIES = {"error": "major", "warning": "minor", "info": "info"}


def render_gitlab(result: Result) -> str:
    return dump(
        [
            {
                "description": visible(finding.message),
                "check_name": finding.code,
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[finding.severity],
                "location": {"path": file, "lines": {"begin": line}},
            }
            for finding, file, line, fingerprint in placed_findings(result)
        ]
    )
