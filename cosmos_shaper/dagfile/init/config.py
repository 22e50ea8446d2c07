"""Layers as the text of cosmos-shaper.toml."""

import json
from collections.abc import Sequence

from cosmos_shaper.model.specs import Deployment, LayerSpec, Rendering, dotted

_WIDTH = 100


def config_text(specs: Sequence[LayerSpec], deployment: Deployment) -> str:
    airflow, cosmos = map(dotted, deployment.releases)
    options = [spec.rendering._asdict() for spec in specs]
    shared = {name: value for name, value in options[0].items() if all(own[name] == value for own in options)}
    defaults = Rendering._field_defaults
    lines = [_line("airflow", airflow), _line("cosmos", cosmos)]
    lines += [_line(name, value) for name, value in shared.items() if value != defaults[name]]
    previous: tuple[str, ...] = ()
    for spec, own in zip(specs, options, strict=True):
        lines += ["", "[[layers]]", _line("name", spec.name)]
        lines += [_line(name, getattr(spec, name)) for name in ("select", "exclude", "selector") if getattr(spec, name)]
        if spec.after != previous:
            lines.append(_line("after", spec.after))
        lines += [_line(name, value) for name, value in own.items() if name not in shared and value != defaults[name]]
        previous = (spec.name,)
    return "\n".join(lines) + "\n"


def _line(key: str, value: object) -> str:
    line = f"{key} = {_toml(value)}"
    if len(line) > _WIDTH and isinstance(value, tuple):
        return f"{key} = [\n" + "".join(f"  {_toml(item)},\n" for item in value) + "]"
    return line


def _toml(value: object) -> str:
    """JSON's strings, lists and booleans are TOML's too, once what does not print is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
