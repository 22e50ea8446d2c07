"""SARIF 2.1.0, for code scanning."""

from hashlib import sha256
from typing import Any
from urllib.parse import quote

from cosmos_shaper import __version__
from cosmos_shaper.analysis.result import Result
from cosmos_shaper.findings.catalog import explanations
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.report.formats.as_json import dump

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
# Brackets would make a link, and braces a placeholder.
_AS_TEXT = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render_sarif(result: Result) -> str:
    results = [_result(finding, result.source) for finding in result.findings]
    for finding, reason in result.waived:
        results.append(
            {**_result(finding, result.source), "suppressions": [{"kind": "external", "justification": reason}]}
        )
    rules = [_rule(code) for code in sorted({entry["ruleId"] for entry in results})]
    driver = {"name": "cosmos-shaper", "version": __version__, "rules": rules}
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return dump({"$schema": schema, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})


def _rule(code: str) -> dict[str, Any]:
    text = explanations()[code]
    summary = " ".join(text.partition("\n\n")[0].split())
    return {"id": code, "shortDescription": {"text": summary}, "help": {"text": text, "markdown": text}}


def _result(finding: Finding, source: str) -> dict[str, Any]:
    # Code scanning drops a result without a place, so one about the whole DAG stands on the input.
    place = {"artifactLocation": {"uri": quote(finding.file or source)}, "region": {"startLine": finding.line or 1}}
    identity = "\0".join([finding.code, *(finding.nodes[:2] or finding.groups)])
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": finding.message.translate(_AS_TEXT)},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"cosmosShaper/v1": sha256(identity.encode()).hexdigest()[:32]},
    }
