"""The commands in one program, and the only place where an error becomes an exit code."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from cosmos_shaper import __version__
from cosmos_shaper.cli.analyze import analyze
from cosmos_shaper.cli.check import check
from cosmos_shaper.cli.diff import diff
from cosmos_shaper.cli.explain import explain
from cosmos_shaper.cli.init import init
from cosmos_shaper.cli.profile import profile
from cosmos_shaper.cli.rewrite import rewrite
from cosmos_shaper.cli.shape import shape
from cosmos_shaper.cli.verify import verify
from cosmos_shaper.errors import InputError, ShaperError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's panels cut Cosmos's long option names short at 80 columns
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (analyze, shape, check, diff, profile, init, rewrite, verify, explain):
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cosmos-shaper {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Make big dbt projects load fast in Airflow, without changing what the DAG does.

    Exit codes: 0 fine, 1 a gate or proof failed, 2 bad usage or config, 3 bad input.
    """


def main() -> None:
    gc.disable()  # a run makes millions of objects and no cycles worth collecting
    atexit.register(gc.freeze)
    try:
        app(prog_name="cosmos-shaper")
    except ShaperError as error:
        from cosmos_shaper.report.visible import inert, visible

        # Indented, so that no line of users' text can pass for a CI runner's command.
        print("error:", "\n  | ".join(inert(visible(line)) for line in str(error).split("\n")), file=sys.stderr)
        sys.exit(3 if isinstance(error, InputError) else 2)
