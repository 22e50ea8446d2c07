"""What a node's `meta.cosmos.operator_kwargs` do to the tasks at a barrier."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosmos_shaper.errors import InputError, did_you_mean
from cosmos_shaper.model.graph import Node
from cosmos_shaper.model.shape import Unit
from cosmos_shaper.model.specs import Deployment, Rendering
from cosmos_shaper.predict.buffers import EXACT_RULES

_RULES = EXACT_RULES | {"all_done_setup_success", "all_failed", "all_skipped", "one_failed"}
_RULES_SINCE = {"all_done_setup_success": (2, 7), "all_done_min_one_success": (3, 1)}
_OLD_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}  # Airflow 2 converts them


def with_operator_kwargs(unit: Unit, node: Node, tests: Sequence[Node], options: Rendering, target: Deployment) -> Unit:
    """`tests` are those of the node that run in its test task, if it has one."""
    own = operator_kwargs(node, target)
    first = last = {} if is_no_op(node, options, target) and target.cosmos >= (1, 9) else own
    if len(unit.tasks) > 1:
        last = dict(own)
        if target.cosmos >= (1, 15):
            for test in tests:
                last.update(operator_kwargs(test, target))
    return _with(unit, first, last, node, target)


def with_kwargs_of(batch: Unit, node: Node, target: Deployment) -> Unit:
    return _with(batch, operator_kwargs(node, target), operator_kwargs(node, target), node, target)


def _with(unit: Unit, first: Mapping[str, Any], last: Mapping[str, Any], node: Node, target: Deployment) -> Unit:
    """With the arguments of its first and last task."""
    _trigger_rule(last, node, target)  # Airflow checks this one too
    return unit._replace(
        trigger_rule=_trigger_rule(first, node, target), waits_for_downstream=bool(last.get("wait_for_downstream"))
    )


def operator_kwargs(node: Node, target: Deployment) -> Mapping[str, Any]:
    meta = node.config.get("meta")
    table = meta if isinstance(meta, dict) else {}
    for key, place in (("cosmos", "meta.cosmos"), ("operator_kwargs", "meta.cosmos.operator_kwargs")):
        table = table.get(key, {})
        if not isinstance(table, dict):
            if target.cosmos < (1, 9):  # it logs the mistake, and goes on
                return {}
            raise InputError(f"{node.id}: {place} is not a mapping, so Cosmos would not load the DAG. Correct it.")
    return table


def is_no_op(node: Node, options: Rendering, target: Deployment) -> bool:
    """Whether Cosmos gives the node an EmptyOperator."""
    if node.kind == "source":
        return options.source_rendering_behavior == "all" and not has_freshness(node)
    if node.kind == "seed":
        return options.seed_rendering_behavior == "render_only"
    return target.cosmos >= (1, 15) and str(node.config.get("materialized")).lower() == "ephemeral"


def has_freshness(source: Node) -> bool:
    limits = [limit for limit in (source.raw.get("freshness") or {}).values() if isinstance(limit, dict)]
    return any(value is not None for limit in limits for value in limit.values())


def _trigger_rule(kwargs: Mapping[str, Any], node: Node, target: Deployment) -> str:
    rule = str(kwargs.get("trigger_rule", "all_success"))
    if target.airflow < (3,):
        rule = _OLD_RULES.get(rule, rule)
    if rule not in _RULES or target.airflow < _RULES_SINCE.get(rule, ()):
        raise InputError(
            f"{node.id}: meta.cosmos.operator_kwargs has the trigger_rule {rule!r}, which {target} would not load."
            f"{did_you_mean(rule, _RULES - {rule})}"
        )
    return rule
