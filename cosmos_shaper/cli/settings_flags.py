"""The flags that decide a DAG's shape. Each overrides the config's key of the same name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cosmos_shaper.passes.registry import PASSES, Pass

if TYPE_CHECKING:
    from cosmos_shaper.model.settings import Settings

Command = Callable[..., None]


def _text(flag: str, metavar: str, help: str, kind: Any = str) -> Any:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=help, show_default=False)]


def _switch(flag: str, help: str) -> Any:
    return Annotated[bool | None, Option(flag, help=help)]


def _for_pass(entry: Pass) -> Any:
    if entry.choices:
        return _text(entry.flag, "NAME", entry.help)
    return _switch(entry.flag, entry.help) if entry.least is None else _text(entry.flag, "N", entry.help)


DEPLOYMENT = {
    "airflow": _text("--airflow", "VERSION", "The deployment's Airflow. Default: 3.3."),
    "cosmos": _text("--cosmos", "VERSION", "The deployment's Cosmos. Default: 1.15."),
}
SHAPE = {
    "layer": _text("--layer", "NAME=SELECTOR", "A layer; repeat it, in order.", list[str]),
    **DEPLOYMENT,
    "exclude": _text("--exclude", "SELECTOR", "Leave these out of every layer.", list[str]),
    "test_behavior": _text("--test-behavior", "NAME", "after_each (default), after_all, build or none."),
    "should_detach_multiple_parents_tests": _switch(
        "--should-detach-multiple-parents-tests", "Such a test gets its own task."
    ),
    "source_rendering_behavior": _text(
        "--source-rendering-behavior", "NAME", "none (default), all or with_tests_or_freshness."
    ),
    "source_pruning": _switch("--source-pruning", "Drop sources that nothing uses."),
    "seed_rendering_behavior": _text(
        "--seed-rendering-behavior", "NAME", "always (default), when_seed_changes, render_only or none."
    ),
    "execution_mode": _text("--execution-mode", "NAME", "local (default), watcher, kubernetes, ..."),
    "test_indirect_selection": _text(
        "--test-indirect-selection", "NAME", "eager (default), cautious, buildable or empty."
    ),
    **{entry.key: _for_pass(entry) for entry in PASSES if not entry.is_table},
    "alone": _text("--alone", "SELECTOR", "These keep their own tasks, beside batches.", list[str]),
}
RUN = {
    "slots": _text("--slots", "N", "Estimate a run with N tasks at a time."),
    "dbt_start_seconds": _text("--dbt-start-seconds", "SECONDS", "Your measure of dbt's start. Default: fitted."),
    "dbt_threads": _text("--dbt-threads", "N", "The threads of your dbt profile. Default: 4."),
}
BUDGETS = {
    "max_edges": _text("--max-edges", "N", "Budget: edges in the DAG."),
    "max_tasks": _text("--max-tasks", "N", "Budget: tasks in the DAG."),
    "max_group_size": _text("--max-group-size", "N", "Budget: tasks in one group."),
    "import_timeout": _text("--import-timeout", "SECONDS", "Budget: Airflow's import timeout."),
}


def taking(flags: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Show Typer these flags as parameters of a command, which gets them in its `**flags`."""

    def with_flags(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for key, annotation in flags.items()
        ]
        vars(command)["__signature__"] = inspect.Signature([*own, *added])
        command.__annotations__.update(flags)
        return command

    return with_flags


def settings_from(
    config: str | None,
    flags: Mapping[str, Any],
    inputs: Sequence[str] = (),
    *,
    budgets: Mapping[str, Any] | None = None,
    remembered: Mapping[str, Any] | None = None,
) -> "Settings":
    """`remembered` are a plan's flags, which count where the same flag is not given now."""
    from cosmos_shaper.config.resolve import resolve_settings

    given: dict[str, Any] = {}
    for key in SHAPE:
        value = flags.get(key) or (remembered or {}).get(key)
        if flags.get(key) == "":
            given[key] = ""  # to be refused, not ignored
        elif value:
            given[key] = list(value) if isinstance(value, tuple) else value
    values = {key: value for key, value in given.items() if key != "layer"}
    values |= {key: flags.get(key) for key in RUN}  # these shape nothing, so no plan remembers them
    settings = resolve_settings(config, values, budgets or {}, given.get("layer", ()), layer_files=len(inputs) != 1)
    return settings._replace(flags=given)
