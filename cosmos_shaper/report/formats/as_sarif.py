"""SARIF 2.1.0, as GitHub's code scanning reads it. That ignores `suppressions`, so waived findings are left out."""

from typing import Any
from urllib.parse import quote

from cosmos_shaper import __version__
from cosmos_shaper.analysis.result import Result
from cosmos_shaper.findings.catalog import explanations
from cosmos_shaper.report.build.places import Placed, digest, placed_findings
from cosmos_shaper.report.formats.as_json import dump

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
# Brackets would make a link, and braces a placeholder.
_AS_TEXT = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render_sarif(result: Result) -> str:
    results = list(map(_result, placed_findings(result)))
    rules = [_rule(code) for code in sorted({entry["ruleId"] for entry in results})]
    driver = {"name": "cosmos-shaper", "version": __version__, "rules": rules}
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})


def _rule(code: str) -> dict[str, Any]:
    text = explanations()[code]
    summary, more, *_ = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
    return {
        "id": code,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary} {more}"},
        "help": {"text": text, "markdown": text},
    }


def _result(placed: Placed) -> dict[str, Any]:
    finding = placed.finding
    place = {"artifactLocation": {"uri": quote(placed.file)}, "region": {"startLine": placed.line}}
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": finding.message.translate(_AS_TEXT)},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            # GitHub reads only this one. Its own would hash the top of the model's file, and change with the SQL.
            "primaryLocationLineHash": f"{placed.fingerprint[:16]}:1",
            "cosmosShaper/v1": digest(finding.code, *(finding.nodes[:2] or finding.groups)),
        },
    }
