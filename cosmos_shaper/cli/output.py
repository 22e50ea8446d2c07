"""Where a result goes, and in which format."""

import sys
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.files import replace_file
from cosmos_shaper.report.result import Result

if TYPE_CHECKING:
    from rich.console import Console

FORMATS = ("text", "json")


def check_output(
    format: str, output: str | None, reads: Sequence[str | None], formats: Sequence[str] = FORMATS
) -> None:
    if format not in formats:
        raise UsageError(f"--format {format!r} is not one of {', '.join(formats)}.{did_you_mean(format, formats)}")
    if output and any(Path(output).resolve() == Path(path).resolve() for path in reads if path):
        raise UsageError(f"--output {output} would overwrite a file that this command uses. Give it another name.")


def emit(result: Result, format: str, output: str | None) -> None:
    if format == "json":
        from cosmos_shaper.report.as_json import render_json

        deliver(render_json(result), output)
    else:
        from cosmos_shaper.report.as_text import print_text

        deliver(as_text(lambda console: print_text(result, console), output), output)


def as_text(draw: "Callable[[Console], None]", output: str | None) -> str:
    from rich.console import Console

    console = Console(file=StringIO() if output else None, width=80 if output else None, highlight=False, emoji=False)
    with console.capture() as captured:
        draw(console)
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def deliver(text: str, output: str | None) -> None:
    data = text.encode(errors="backslashreplace")
    if output and output != "-":
        replace_file(Path(output), data)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
