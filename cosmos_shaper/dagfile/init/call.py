"""The DbtLayers call: what the groups share, and each one's overrides."""

import ast
from collections import Counter
from collections.abc import Mapping

from cosmos_shaper.dagfile.init.arguments import SELECTION, SPREAD
from cosmos_shaper.dagfile.init.folding import dict_of, is_literal, items_of
from cosmos_shaper.dagfile.init.source import callee_of
from cosmos_shaper.dagfile.loaded import GroupCall
from cosmos_shaper.model.specs import Rendering

Keywords = dict[str, ast.expr]

COSMOS_KEYWORDS = {
    *("project_config", "profile_config", "execution_config", "render_config"),
    *("operator_args", "on_warning_callback", "slice_workers"),
}
_MERGED_BY_KEY = ("operator_args", "default_args")
_OF_LOADING = {
    *("load_method", "invocation_mode", "dbt_ls_path", "dbt_executable_path", "dbt_deps", "enable_mock_profile"),
    *("airflow_vars_to_purge_dbt_ls_cache", "airflow_vars_to_purge_dbt_yaml_selectors_cache"),
}
_IN_THE_PLAN = {*SELECTION, *_OF_LOADING, *Rendering._fields}


def without_planned(keywords: Keywords, call: GroupCall) -> Keywords:
    """The plan has the name, the selection and the options. A RenderConfig stays only for what else it says."""
    kept = {name: value for name, value in keywords.items() if name != "group_id"}
    config = _render_call(keywords)
    if config:
        rest = [keyword for keyword in config.keywords if keyword.arg not in (*SELECTION, *_OF_LOADING)]
        kept["render_config"] = ast.Call(config.func, [], rest)
    if _IN_THE_PLAN.issuperset((keyword.arg for keyword in config.keywords) if config else call.render_settings):
        kept.pop("render_config", None)
    return kept


def has_computed_selection(keywords: Keywords) -> bool:
    config = _render_call(keywords)
    return bool(config and any(given.arg in SELECTION and not is_literal(given.value) for given in config.keywords))


def _render_call(keywords: Keywords) -> ast.Call | None:
    config = keywords.get("render_config")
    if not isinstance(config, ast.Call) or callee_of(config) != "RenderConfig" or config.args:
        return None
    return config if all(keyword.arg for keyword in config.keywords) else None


def layers_call(plan: ast.expr, by_layer: Mapping[str, Keywords]) -> ast.Call:
    own = {name: dict(keywords) for name, keywords in by_layer.items()}
    shared: Keywords = {"plan": plan}
    for name in next(iter(by_layer.values())):
        if all(name in keywords for keywords in own.values()):
            shared |= _take_shared(name, list(own.values()))
    overrides: dict[object, ast.expr] = {name: _as_dict(keywords) for name, keywords in own.items() if keywords}
    if overrides:
        shared["overrides"] = dict_of(overrides)
    return call_of("DbtLayers", [], shared)


def call_of(callee: str, positional: list[ast.expr], keywords: Keywords) -> ast.Call:
    names = sorted(keywords, key=lambda name: name == SPREAD)
    listed = [ast.keyword(None if name == SPREAD else name, keywords[name]) for name in names]
    return ast.Call(ast.Name(callee), positional, listed)


def _as_dict(keywords: Keywords) -> ast.Dict:
    return ast.Dict([None if name == SPREAD else ast.Constant(name) for name in keywords], list(keywords.values()))


def _take_shared(name: str, layers: list[Keywords]) -> Keywords:
    """Removes it from the layers that need no override."""
    texts = [ast.unparse(keywords[name]) for keywords in layers]
    ((usual, times),) = Counter(texts).most_common(1)
    if times < len(layers) and name in _MERGED_BY_KEY:
        return _take_shared_items(name, layers)
    if times < len(layers) and (times == 1 or name == SPREAD):
        return {}
    values = [keywords.pop(name) for keywords, text in zip(layers, texts, strict=True) if text == usual]
    return {name: values[0]}


def _take_shared_items(name: str, layers: list[Keywords]) -> Keywords:
    dicts = [items for keywords in layers if (items := items_of(keywords[name])) is not None]
    if len(dicts) < len(layers):
        return {}
    shared = {
        key: value
        for key, value in dicts[0].items()
        if all(key in items and ast.unparse(items[key]) == ast.unparse(value) for items in dicts)
    }
    for keywords, items in zip(layers, dicts, strict=True):
        del keywords[name]
        if rest := {key: value for key, value in items.items() if key not in shared}:
            keywords[name] = dict_of(rest)
    return {name: dict_of(shared)} if shared else {}
