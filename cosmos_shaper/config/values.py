"""Checking values from the config and from flags, and collecting every problem."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from cosmos_shaper.errors import did_you_mean
from cosmos_shaper.findings.catalog import CODES
from cosmos_shaper.model.settings import Severity
from cosmos_shaper.model.specs import UNPREDICTABLE, Rendering, dotted
from cosmos_shaper.passes.registry import PASSES, Pass

Schema = Mapping[str, Any]

_Words = str | list[str]
_Count = Annotated[int, msgspec.Meta(ge=0)]
_Table = dict[str, Any]
_OLDEST = {"airflow": (2, 6), "cosmos": (1, 8)}


def _value_type(entry: Pass) -> Any:
    if entry.choices:
        return Literal[entry.choices]
    return bool if entry.least is None else Annotated[int, msgspec.Meta(ge=entry.least)]


RENDERING: Schema = Rendering.__annotations__
LAYER: Schema = {
    "name": str,
    "select": _Words,
    "exclude": _Words,
    "selector": str,
    "after": _Words,
    "batch_size": Annotated[int, msgspec.Meta(ge=1)],
    **RENDERING,
}
DAG: Schema = {"id": str, "schedule": str, "select": _Words, "exclude": _Words, "no_wait": _Words, "timezone": str}
TOP: Schema = {
    "airflow": str,
    "cosmos": str,
    "exclude": _Words,
    "layers": list[_Table] | dict[str, _Table],
    **{entry.key: _value_type(entry) for entry in PASSES},
    "alone": _Words,
    "dags": list[_Table] | dict[str, _Table],
    "slots": Annotated[int, msgspec.Meta(ge=1, le=10**9)],
    "dbt_start_seconds": Annotated[float, msgspec.Meta(ge=0, le=1e9)],
    "dbt_threads": Annotated[int, msgspec.Meta(ge=1, le=10**9)],
    "budgets": _Table,
    "severity": _Table,
    "waivers": list[_Table],
    "baseline": str,
    **RENDERING,
}
BUDGETS: Schema = {
    "max_edges": _Count,
    "max_tasks": _Count,
    "max_group_size": Annotated[int, msgspec.Meta(ge=1)],
    "import_timeout": Annotated[float, msgspec.Meta(gt=0, le=1e9)],
}
SEVERITY: Schema = {code.replace("-", "_"): Severity for code in CODES}
WAIVER: Schema = {"code": str, "reason": str, "nodes": _Words}


class Checker:
    def __init__(self) -> None:
        self.problems: list[str] = []

    def table(self, raw: Mapping[str, Any], schema: Schema, where: str | None) -> dict[str, Any]:
        """The valid entries. With no `where`, they are flags."""
        valid = {}
        for written, value in raw.items():
            key = written.replace("-", "_")
            label = f"{where}: {written}" if where else f"--{key.replace('_', '-')}"
            if key in UNPREDICTABLE:
                if value is not False:
                    self.problems.append(f"{where}: {UNPREDICTABLE[key]}")
            elif key not in schema:
                self.problems.append(f"{where}: unknown key {written!r}.{did_you_mean(key, schema) or _misplaced(key)}")
            elif key in valid:
                self.problems.append(f"{label} is set twice, with '-' and with '_'. Keep one.")
            else:
                try:
                    valid[key] = _version(key, value) if key in _OLDEST else _convert(value, schema[key])
                except (ValueError, msgspec.ValidationError) as error:
                    self.problems.append(f"{label}: {str(error).rstrip('.')}.")
        return valid


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) is not Literal:
        if isinstance(value, str) and get_origin(kind) is Annotated:
            value = _number(value)
        converted = msgspec.convert(value, kind)
        if kind == _Words:
            return tuple(word for item in ([value] if isinstance(value, str) else value) for word in item.split())
        return converted
    choice = str(value).rpartition(".")[2].strip().lower().replace("-", "_")  # as in TestBehavior.AFTER_EACH
    if choice in UNPREDICTABLE:
        raise ValueError(UNPREDICTABLE[choice])
    if choice not in get_args(kind):
        raise ValueError(f"{value!r} is not one of {', '.join(get_args(kind))}")
    return choice


def _misplaced(key: str) -> str:
    return " It belongs in the [budgets] table." if key in BUDGETS else ""


def _number(text: str) -> float:
    if not re.fullmatch(r"-?\d{1,15}(\.\d+)?|\d{1,3}([,_]\d{3})+", text.strip()):
        raise ValueError(f"{text!r} is not a number")
    return float(text) if "." in text else int(text.replace(",", ""))


def _version(product: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, str):
        raise ValueError('put the version in quotes, as in "2.10"; as a number, 2.10 would mean 2.1')
    match = re.fullmatch(r"v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?:[a-z+.-].*)?", value.strip())
    if not match:
        raise ValueError(f"{value!r} is not a version such as {'2.11' if product == 'airflow' else '1.15'}")
    version = tuple(map(int, match[1].split(".")))
    if version < _OLDEST[product]:
        raise ValueError(f"{value} is older than {dotted(_OLDEST[product])}, the oldest that is supported")
    return version
