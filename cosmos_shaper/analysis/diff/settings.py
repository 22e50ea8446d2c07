"""The settings in which two plans' headers differ."""

from typing import Any, NamedTuple

from cosmos_shaper.model.specs import Rendering, dotted
from cosmos_shaper.plan.header import Header


class ChangedSetting(NamedTuple):
    name: str
    old: Any  # None where it was not set
    new: Any


def setting_changes(old: Header, new: Header) -> list[ChangedSetting]:
    """Of a layer or a DAG that only one plan has, nothing but the name."""
    before, after = _settings(old, new), _settings(new, old)
    changes = (ChangedSetting(name, before.get(name), after.get(name)) for name in before | after)
    return [change for change in changes if change.old != change.new]


def _settings(header: Header, other: Header) -> dict[str, Any]:
    airflow, cosmos = map(dotted, header.deployment.releases)
    settings = {"airflow": airflow, "cosmos": cosmos, "project": header.project, "input": header.input_kind}
    settings |= header.passes
    named = {"layers": [layer.name for layer in header.layers], "dags": [dag.id for dag in header.dags] or None}
    tables: dict[str, dict[str, Any]] = {}
    for_all = {key for key in Rendering._fields if _is_for_all(key, header) and _is_for_all(key, other)}
    for layer in header.layers:
        options = layer.rendering._asdict()
        settings |= {key: options.pop(key) for key in sorted(for_all)}
        if any(layer.name == same.name for same in other.layers):
            tables[f"layer {layer.name}"] = {**layer._asdict(), "rendering": None, **options}
    for dag in header.dags:
        if any(dag.id == same.id for same in other.dags):
            tables[f"DAG {dag.id}"] = dag._asdict()
    inside = {f"{key} of the {name}": value for name, table in tables.items() for key, value in table.items()}
    return settings | named | inside


def _is_for_all(key: str, header: Header) -> bool:
    return len({getattr(layer.rendering, key) for layer in header.layers}) == 1
