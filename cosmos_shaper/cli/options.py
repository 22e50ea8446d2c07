"""The flags that several commands share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from cosmos_shaper.model.settings import Settings


def _text(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, show_default=False)


Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT",
        help="manifest.json, a `dbt ls --output json` file, - for standard input, or one ls file a layer.",
        show_default=False,
    ),
]
Config = Annotated[str | None, _text("--config", "FILE", "Default: cosmos-shaper.toml, then pyproject.toml.")]
Output = Annotated[str | None, _text("--output", "FILE", "Write the report here, not to standard output.")]
Layer = Annotated[list[str] | None, _text("--layer", "NAME=SELECTOR", "A layer; repeat it, in order.")]
Exclude = Annotated[list[str] | None, _text("--exclude", "SELECTOR", "Leave these out of every layer.")]
Airflow = Annotated[str | None, _text("--airflow", "VERSION", "The deployment's Airflow. Default: 3.3.")]
Cosmos = Annotated[str | None, _text("--cosmos", "VERSION", "The deployment's Cosmos. Default: 1.15.")]
TestBehavior = Annotated[
    str | None, _text("--test-behavior", "NAME", "after_each (default), after_all, build or none.")
]
Detach = Annotated[
    bool | None,
    Option("--should-detach-multiple-parents-tests", help="Such a test gets its own task."),
]
Sources = Annotated[
    str | None, _text("--source-rendering-behavior", "NAME", "none (default), all or with_tests_or_freshness.")
]
Pruning = Annotated[bool | None, Option("--source-pruning", help="Drop sources that nothing uses.")]
Seeds = Annotated[
    str | None,
    _text("--seed-rendering-behavior", "NAME", "always (default), when_seed_changes, render_only or none."),
]
Mode = Annotated[str | None, _text("--execution-mode", "NAME", "local (default), watcher, kubernetes, ...")]

Wiring = Annotated[str | None, _text("--wiring", "NAME", "barrier (default), or lineage for model-level edges.")]
FixOrder = Annotated[bool | None, Option("--fix-order", help="Move what runs too early to a last group, `late`.")]
SplitAt = Annotated[str | None, _text("--max-group-size", "N", "Split a layer of more tasks than this into parts.")]
MaxEdges = Annotated[str | None, _text("--max-edges", "N", "Budget: edges in the DAG.")]
MaxTasks = Annotated[str | None, _text("--max-tasks", "N", "Budget: tasks in the DAG.")]
GroupBudget = Annotated[str | None, _text("--max-group-size", "N", "Budget: tasks in one group.")]
ImportTimeout = Annotated[str | None, _text("--import-timeout", "SECONDS", "Budget: Airflow's import timeout.")]
Format = Annotated[str, Option("--format", metavar="NAME", help="text, json, markdown, html, github, sarif or junit.")]
TextOrJson = Annotated[str, Option("--format", metavar="NAME", help="text or json.")]
ProjectDir = Annotated[
    str | None, _text("--project-dir", "DIR", "The dbt project's folder in the repository, for annotations.")
]
DagFile = Annotated[str, Argument(metavar="DAG_FILE", help="It is run, as Airflow would run it.", show_default=False)]
Python = Annotated[str | None, _text("--python", "PATH", "The Python of your Airflow. Default: this one.")]
Timeout = Annotated[str, Option("--timeout", metavar="SECONDS", help="Give up on a file after this long.")]

# Parameters of these names override the config's keys of the same names.
_SETTINGS = (
    *("airflow", "cosmos", "exclude", "test_behavior", "should_detach_multiple_parents_tests"),
    *("source_rendering_behavior", "source_pruning", "seed_rendering_behavior", "execution_mode"),
    *("wiring", "fix_order", "max_group_size"),
)
_BUDGETS = {key: key for key in ("max_edges", "max_tasks", "import_timeout")} | {"max_group_size": "group_budget"}


def settings_from(parameters: Mapping[str, Any], remembered: Mapping[str, Any] | None = None) -> "Settings":
    """`remembered` are a plan's flags, which count where the same flag is not given now."""
    from cosmos_shaper.config.resolve import resolve_settings

    values = ((key, parameters.get(key) or (remembered or {}).get(key)) for key in ("layer", *_SETTINGS))
    typed = {key: parameters[key] for key in _SETTINGS if parameters.get(key) == ""}  # to be refused, not ignored
    flags = {key: list(value) if isinstance(value, tuple) else value for key, value in values if value} | typed
    settings = resolve_settings(
        parameters["config"],
        {key: value for key, value in flags.items() if key != "layer"},
        {key: parameters.get(name) for key, name in _BUDGETS.items()},
        flags.get("layer", ()),
        layer_files=len(parameters.get("inputs", ())) != 1,
    )
    return settings._replace(flags=flags)
