"""JSON. Keys may be added; none is ever removed or given a new meaning."""

from typing import Any

import orjson

from cosmos_shaper.findings.finding import Finding
from cosmos_shaper.report.result import Result
from cosmos_shaper.settings import dotted


def render_json(result: Result) -> str:
    return dump(
        {
            "format": 1,
            "verdict": result.verdict,
            "airflow": dotted(result.deployment.airflow),
            "cosmos": dotted(result.deployment.cosmos),
            "layers_from": result.layers_from,
            "groups": [group._asdict() for group in result.groups],
            "boundaries": [boundary._asdict() for boundary in result.boundaries],
            "before": result.before._asdict(),
            "after": result.after._asdict(),
            "findings": [_finding(finding) for finding in result.findings],
        }
    )


def dump(document: object) -> str:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def _finding(finding: Finding) -> dict[str, Any]:
    keys = ("code", "severity", "message", "nodes", "groups", "file", "line")
    return {key: getattr(finding, key) for key in keys}
