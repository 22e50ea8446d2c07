"""A plan remembers how it was made, so `check --plan` needs no flag repeated."""

import shlex
from collections.abc import Sequence
from pathlib import PurePath
from typing import TypeVar

from cosmos_shaper.plan.format import Header
from cosmos_shaper.settings import Deployment, LayerSpec, Passes, Rendering, Settings, dotted

_Record = TypeVar("_Record", Deployment, Passes, Rendering)


def as_planned(settings: Settings, header: Header, inputs: Sequence[str]) -> Settings:
    """Flags and the config come first; what they leave open is as in the plan."""

    def merged(planned: _Record, asked: _Record) -> _Record:
        return planned._replace(**{key: getattr(asked, key) for key in planned._fields if key in settings.given})

    first = header.layers[0]
    rendering = merged(first.rendering, settings.rendering)
    shared = tuple(term for term in first.exclude if all(term in layer.exclude for layer in header.layers))
    planned = {
        layer.name: layer._replace(rendering=merged(layer.rendering, settings.rendering)) for layer in header.layers
    }
    layers, origin = settings.layers, settings.layers_from
    if layers:  # an option that a layer does not set for itself follows the plan too
        layers = tuple(layer._replace(rendering=_own_options(layer, settings.rendering, rendering)) for layer in layers)
    elif len(inputs) > 1:
        names = [PurePath(path).stem for path in inputs]
        layers = tuple(planned.values()) if set(names) == set(planned) else ()
    elif not header.detected and header.input_kind != "files":
        own = (tuple(term for term in layer.exclude if term not in shared) for layer in planned.values())
        layers = tuple(layer._replace(exclude=terms) for layer, terms in zip(planned.values(), own, strict=True))
        origin = "the plan"
    return settings._replace(
        layers=layers,
        layers_from=origin,
        exclude=settings.exclude if "exclude" in settings.given or settings.layers or len(inputs) > 1 else shared,
        rendering=rendering,
        deployment=merged(header.deployment, settings.deployment),
        passes=merged(header.passes, settings.passes),
    )


def _own_options(layer: LayerSpec, shared: Rendering, planned: Rendering) -> Rendering:
    own = {key: value for key, value in layer.rendering._asdict().items() if value != getattr(shared, key)}
    return planned._replace(**own)


def shape_command(settings: Settings, inputs: Sequence[str], plan: str, config: str | None) -> str:
    words = ["cosmos-shaper", "shape", *inputs, "--out", plan, *(["--config", config] if config else [])]
    if settings.layers_from in ("--layer", "the plan"):
        for layer in settings.layers:
            words += [
                "--layer",
                f"{layer.name}={f'selector:{layer.selector}' if layer.selector else ' '.join(layer.select)}",
            ]
    for term in settings.exclude:
        words += ["--exclude", term]
    records: tuple[Rendering | Passes | Deployment, ...] = (settings.rendering, settings.passes, settings.deployment)
    for record in records:
        for key, value in record._asdict().items():
            is_shared = key not in Rendering._fields or all(
                getattr(each.rendering, key) == value for each in settings.layers
            )
            if value != record._field_defaults[key] and is_shared:
                text = dotted(value) if isinstance(value, tuple) else str(value)
                words += [f"--{key.replace('_', '-')}", *([] if value is True else [text])]
    return shlex.join(words)
