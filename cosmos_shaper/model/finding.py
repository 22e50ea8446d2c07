"""Something that is slow or wrong in a DAG."""

from typing import NamedTuple

from cosmos_shaper.model.settings import Severity

COMMAND_FOLLOWS = "Renew it with: "  # the rest of such a fix is a command
ShapeFlags = tuple[tuple[str, str | bool], ...]  # by their keys in the config


class Finding(NamedTuple):
    code: str
    severity: Severity
    problem: str
    fix: str
    nodes: tuple[str, ...] = ()  # the one to change comes first
    groups: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None
    shape_flags: ShapeFlags | None = None  # with which `shape` cures it: empty if any plan does, None if none does

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}"


def short(unique_id: str) -> str:
    """The name that people know a node by."""
    kind, name = unique_id.partition(".")[0], unique_id.split(".", 2)[-1]
    name = name.partition(".")[0] if kind == "test" else name
    return name if len(name) <= 90 else f"{name[:87]}..."
