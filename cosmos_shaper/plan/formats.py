"""Opening a plan with the reader for its format."""

import json
import os

from cosmos_shaper.errors import InputError
from cosmos_shaper.model.specs import Deployment
from cosmos_shaper.plan.file import CONFLICT_MARK, RENEW, PlanFile
from cosmos_shaper.plan.format_2 import Format2
from cosmos_shaper.plan.header import FEATURES, MAGIC, VERSION
from cosmos_shaper.plan.read import Plan

_UPGRADE = "Upgrade cosmos-shaper here, or write the plan with this version."


def open_plan(path: "str | os.PathLike[str]", running: Deployment | None = None) -> Plan:
    """`running` is the Airflow and Cosmos that are about to load it, if any are."""
    file = PlanFile(path)
    version = _version_of(file)
    if version > VERSION:  # before all else, as a newer format may guard its header in another way
        raise InputError(
            f"{file.path} has plan format {version}, but this cosmos-shaper reads up to {VERSION}. {_UPGRADE}"
        )
    try:
        fields = json.loads(file.unsealed(file.first_line))
        if version == 1:
            from cosmos_shaper.plan.format_1 import Format1

            return Format1(file, fields, running)
        if lacking := ", ".join(sorted(set(fields["requires"]) - FEATURES)):
            raise InputError(f"{file.path} needs support for {lacking}, which this cosmos-shaper lacks. {_UPGRADE}")
        return Format2(file, fields)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise file.damaged("its header cannot be read") from None


def _version_of(file: PlanFile) -> int:
    if file.first_line.startswith(CONFLICT_MARK):
        raise file.damaged("it holds a merge conflict")
    if not file.first_line.startswith(MAGIC):
        raise InputError(f"{file.path} is not a cosmos-shaper plan. {RENEW}")
    version = file.first_line[len(MAGIC) :][:12].split(b",")[0].strip(b" }")
    return int(version) if version.isdigit() else 0
