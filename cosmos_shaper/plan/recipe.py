"""A plan remembers the flags that made it, so `check --plan` needs none repeated, and can say how to renew it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any


def shape_command(flags: Mapping[str, Any], inputs: Sequence[str], plan: str, config: str | None) -> str:
    words = ["cosmos-shaper", "shape", *inputs, "--out", plan, *(["--config", config] if config else [])]
    for key, value in flags.items():
        flag = f"--{key.replace('_', '-')}"
        if value is True:
            words.append(flag)
            continue
        for text in value if isinstance(value, list) else [value]:
            words += [flag, text]
    return shlex.join(words)
