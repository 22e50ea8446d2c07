"""Settings from flags, then the config."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from cosmos_shaper.config.file import load_config
from cosmos_shaper.errors import raise_all
from cosmos_shaper.layers.assign import layer_problems
from cosmos_shaper.model.settings import RunSettings, Settings
from cosmos_shaper.model.specs import Deployment, LayerSpec, Rendering
from cosmos_shaper.passes.registry import switched_on
from cosmos_shaper.predict.support import rendering_problems
from cosmos_shaper.selectors.syntax import selection_problems

if TYPE_CHECKING:
    from cosmos_shaper.config.values import Checker

_Record = TypeVar("_Record", Deployment, Rendering, RunSettings, LayerSpec)


def resolve_settings(
    config_path: str | None,
    flags: Mapping[str, Any],
    budget_flags: Mapping[str, Any],
    layer_flags: Sequence[str] = (),
    *,
    layer_files: bool = False,
) -> Settings:
    table, file = load_config(config_path)
    given, given_budgets = _set_ones(flags), _set_ones(budget_flags)
    problems: list[str] = []
    settings = Settings()
    layer_tables: list[dict[str, Any]] = []
    if table or given or given_budgets:
        from cosmos_shaper.config import values  # spares a run without options the import of msgspec
        from cosmos_shaper.config.gate import with_gate

        checker = values.Checker()
        top, given = checker.table(table, values.TOP, file), checker.table(given, values.TOP, None)
        layer_tables = _layer_tables(top.get("layers", []), checker, file)
        settings = _updated_settings(settings, {**top, **given})
        settings = with_gate(settings, top, given_budgets, checker, file)
        if top.get("dags"):
            from cosmos_shaper.config.dags import dag_specs

            settings = settings._replace(dags=dag_specs(top["dags"], checker, file))
        problems = checker.problems
    configured = {
        fields["name"]: _updated(LayerSpec("", rendering=_updated(settings.rendering, {**fields, **given})), fields)
        for fields in layer_tables
    }
    if layer_flags:
        layers = [_from_flag(text, configured, settings.rendering, problems) for text in layer_flags]
        settings = settings._replace(layers=tuple(filter(None, layers)), layers_from="--layer")
    elif layer_tables:
        settings = settings._replace(
            layers=tuple(configured[fields["name"]] for fields in layer_tables), layers_from=file
        )
    settings = settings._replace(layers=tuple(map(_with_named_selector, settings.layers)))
    if any(layer.batch_size for layer in settings.layers):
        settings = settings._replace(passes={"batch_size": 1, **settings.passes})
    problems += (f"alone: {problem}" for problem in selection_problems(settings.alone))
    problems += layer_problems(settings.layers, complete=not layer_files)
    problems += (f"exclude: {problem}" for problem in selection_problems(settings.exclude))
    for rendering in [layer.rendering for layer in settings.layers] or [settings.rendering]:
        problems += rendering_problems(rendering, settings.deployment)
    raise_all(problems)
    return settings


def _set_ones(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value not in (None, [], ())}


def _updated(record: _Record, values: Mapping[str, Any]) -> _Record:
    return record._replace(**{key: values[key] for key in record._fields if key in values})


def _updated_settings(settings: Settings, values: Mapping[str, Any]) -> Settings:
    return settings._replace(
        exclude=values.get("exclude", settings.exclude),
        rendering=_updated(settings.rendering, values),
        deployment=_updated(settings.deployment, values),
        passes=switched_on(values),
        alone=values.get("alone", ()),
        run=_updated(settings.run, values),
        given=frozenset(values),
    )


def _layer_tables(raw: Any, checker: "Checker", file: str) -> list[dict[str, Any]]:
    from cosmos_shaper.config.values import LAYER

    listed = [{"name": name, **fields} for name, fields in raw.items()] if isinstance(raw, dict) else raw
    tables = []
    for number, fields in enumerate(listed, 1):
        where = f"{file}: layer {fields.get('name', number)!r}"
        valid = checker.table(fields, LAYER, where)
        if "name" in valid:
            tables.append(valid)
        elif "name" not in fields:
            checker.problems.append(f"{where} has no 'name'.")
    return tables


def _from_flag(
    text: str, configured: Mapping[str, LayerSpec], rendering: Rendering, problems: list[str]
) -> LayerSpec | None:
    name, _, selector = (part.strip() for part in text.partition("="))
    if not selector:
        problems.append(f"--layer {text!r} is not NAME=SELECTOR, as in --layer bronze=path:models/bronze.")
        return None
    options = configured.get(name) or LayerSpec(name, rendering=rendering)
    return LayerSpec(name, tuple(selector.split()), rendering=options.rendering, batch_size=options.batch_size)


def _with_named_selector(layer: LayerSpec) -> LayerSpec:
    if len(layer.select) == 1 and layer.select[0].startswith("selector:") and not layer.selector:
        return layer._replace(select=(), selector=layer.select[0].removeprefix("selector:"))
    return layer
