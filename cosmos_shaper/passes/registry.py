"""Every pass, in the order in which they run. An entry here gives a pass its flag and its key in the config."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from cosmos_shaper.model.project import Project
from cosmos_shaper.model.shape import Shape
from cosmos_shaper.passes.batches import make_batches
from cosmos_shaper.passes.fix_order import fix_order
from cosmos_shaper.passes.link_dags import link_dags
from cosmos_shaper.passes.split_groups import split_groups
from cosmos_shaper.passes.wire_by_lineage import wire_by_lineage


class Pass(NamedTuple):
    """A switch, unless it has `choices` or `least`. It finds its value in `project.settings.passes[key]`."""

    key: str
    apply: Callable[[Shape, Project], Shape]
    help: str
    choices: tuple[str, ...] = ()  # the first leaves the pass out
    least: int | None = None  # it takes a whole number
    implies: tuple[str, ...] = ()  # the keys of earlier passes that it needs
    is_table: bool = False  # it has tables in the config, and no flag

    @property
    def flag(self) -> str:
        return f"[[{self.key}]]" if self.is_table else f"--{self.key.replace('_', '-')}"


PASSES = (
    Pass("fix_order", fix_order, "Move what runs too early to a last group, `late`."),
    Pass(
        "wiring",
        wire_by_lineage,
        "barrier (default), or lineage for model-level edges.",
        choices=("barrier", "lineage"),
        implies=("fix_order",),
    ),
    Pass("dags", link_dags, "Cut the project into DAGs that wait for each other.", is_table=True),
    Pass("batch_size", make_batches, "Run up to N models, with their tests, in one `dbt build`.", least=1),
    # A model and its test stay together.
    Pass("max_group_size", split_groups, "Split a layer of more tasks than this into parts.", least=2),
)


def switched_on(values: Mapping[str, Any]) -> dict[str, Any]:
    """Of the config's and the flags' values, those that ask for a pass."""
    return {
        entry.key: entry.is_table or values[entry.key]
        for entry in PASSES
        if values.get(entry.key) and values[entry.key] not in entry.choices[:1]
    }


def run_passes(shape: Shape, project: Project) -> Iterator[tuple[str, Shape]]:
    """The shape after each pass that was asked for, with that pass's flag."""
    values = project.settings.passes
    wanted = {key for entry in PASSES if entry.key in values for key in (entry.key, *entry.implies)}
    for entry in PASSES:
        if entry.key in wanted:
            shape = entry.apply(shape, project)
            yield f"{entry.flag} {values[entry.key]}" if entry.choices else entry.flag, shape
