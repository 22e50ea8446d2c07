"""JSON. Keys may be added; none is ever removed or given a new meaning."""

from typing import Any

import orjson

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.model.finding import Finding
from cosmos_shaper.model.specs import dotted
from cosmos_shaper.report.build.lead import lead_of


def render_json(result: Result) -> str:
    lead = lead_of(result)
    place = {id(finding): number for number, finding in enumerate(result.findings)}
    document = {
        "format": 1,
        "verdict": result.verdict,
        "passed": result.passed,
        "next": plain(lead.next_step),
        "airflow": dotted(result.deployment.airflow),
        "cosmos": dotted(result.deployment.cosmos),
        **{key: plain(getattr(result, key)) for key in ("layers_from", "groups", "boundaries", "before", "after")},
        **{key: plain(getattr(result, key)) for key in ("shaped_groups", "added_boundaries")},
        "findings": [_finding(finding) for finding in result.findings],
        "causes": [
            {
                **{key: getattr(cause, key) for key in ("code", "severity", "problem", "fix")},
                "findings": [place[id(finding)] for finding in cause.findings],
            }
            for cause in lead.causes
        ],
        "waived": [{**_finding(finding), "reason": reason} for finding, reason in result.waived],
        "batches": [
            {"task_id": batch.tasks[0], "layer": batch.layer, "nodes": batch.nodes, "tests": batch.tests}
            | ({"dag": batch.dag} if batch.dag else {})
            for batch in result.batches
        ],
        "dags": plain(result.linked_dags),
        "notes": result.notes,
    }
    if result.comparison.shapes or result.comparison.critical_path:
        document["comparison"] = plain(result.comparison)
    if result.run_cost:
        document["run_cost"] = plain(result.run_cost)
    if result.moved:
        document["late"] = {"nodes": result.moved, "causes": plain(result.causes)}
    if result.profile:
        document["profile"] = plain(result.profile)
    return dump(document)


def plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {key: plain(item) for key, item in value._asdict().items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def dump(document: object) -> str:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def _finding(finding: Finding) -> dict[str, Any]:
    keys = ("code", "severity", "message", "nodes", "groups", "file", "line")
    return {key: getattr(finding, key) for key in keys}
