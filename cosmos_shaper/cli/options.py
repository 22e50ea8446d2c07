"""The flags that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option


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
Format = Annotated[
    str, Option("--format", metavar="NAME", help="text, json, markdown, html, github, gitlab, sarif or junit.")
]
TextOrJson = Annotated[str, Option("--format", metavar="NAME", help="text or json.")]
ProjectDir = Annotated[
    str | None, _text("--project-dir", "DIR", "The dbt project's folder in the repository, for annotations.")
]
RunResults = Annotated[
    list[str] | None, _text("--run-results", "PATH", "dbt's run_results.json, or a folder of them; repeat it for more.")
]
DagFile = Annotated[str, Argument(metavar="DAG_FILE", help="It is run, as Airflow would run it.", show_default=False)]
Python = Annotated[str | None, _text("--python", "PATH", "The Python of your Airflow. Default: this one.")]
Timeout = Annotated[str, Option("--timeout", metavar="SECONDS", help="Give up on a file after this long.")]
