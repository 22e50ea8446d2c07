"""The part of the config that decides what fails: budgets, severities, waivers and the baseline."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from cosmos_shaper.config.values import BUDGETS, SEVERITY, WAIVER, Checker
from cosmos_shaper.errors import did_you_mean
from cosmos_shaper.findings.catalog import CODES
from cosmos_shaper.model.settings import Budgets, Settings, Waiver


def with_gate(
    settings: Settings, top: Mapping[str, Any], flags: Mapping[str, Any], checker: Checker, file: str
) -> Settings:
    budgets = checker.table(top.get("budgets", {}), BUDGETS, f"{file}: budgets") | checker.table(flags, BUDGETS, None)
    severities = checker.table(top.get("severity", {}), SEVERITY, f"{file}: severity")
    return settings._replace(
        budgets=Budgets(**budgets),
        severities=tuple((code.replace("_", "-"), severity) for code, severity in severities.items()),
        waivers=tuple(_waivers(top.get("waivers", []), checker, file)),
        baseline=os.path.join(os.path.dirname(file), top["baseline"]) if "baseline" in top else None,
    )


def _waivers(tables: list[dict[str, Any]], checker: Checker, file: str) -> Iterator[Waiver]:
    for number, table in enumerate(tables, 1):
        where = f"{file}: waiver {number}"
        fields = checker.table(table, WAIVER, where)
        code = fields.get("code", "").strip().replace("_", "-")
        if code not in CODES:
            checker.problems.append(f"{where}: {code!r} is no finding's code.{did_you_mean(code, CODES)}")
        elif not fields.get("reason", "").strip():
            checker.problems.append(f"{where} has no 'reason'. Say why the finding is acceptable.")
        else:
            yield Waiver(code, fields["reason"], fields.get("nodes", ()))
