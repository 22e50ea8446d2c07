"""Typer commands that start quickly.

Typer 0.29 imports pydantic to convert values, which takes a fifth of a whole run. Ours are all text or switches.
"""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup


class _AsTyped:
    @staticmethod
    def coerce(value: Any, **_: Any) -> Any:
        return value


def _skip_conversion(parameters: list[Any]) -> None:
    for parameter in parameters if typer.__version__.startswith("0.29.") else ():
        vars(parameter)["get_runtime_param"] = _AsTyped


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_conversion(self.get_params(ctx))
        return super().parse_args(ctx, args)


class Program(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_conversion(self.get_params(ctx))
        return super().parse_args(ctx, args)
