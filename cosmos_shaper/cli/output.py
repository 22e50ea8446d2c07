"""Where a result goes, and in which format."""

import os
import posixpath
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.files import replace_file
from cosmos_shaper.report.visible import inert

if TYPE_CHECKING:
    from rich.console import Console

    from cosmos_shaper.analysis.result import Result

FORMATS = ("text", "json", "markdown", "html", "github", "sarif", "junit")


def check_output(
    format: str, output: str | None, reads: Sequence[str | None], formats: Sequence[str] = FORMATS
) -> None:
    if format not in formats:
        raise UsageError(f"--format {format!r} is not one of {', '.join(formats)}.{did_you_mean(format, formats)}")
    if output and any(Path(output).resolve() == Path(path).resolve() for path in reads if path):
        raise UsageError(f"--output {output} would overwrite a file that this command uses. Give it another name.")


def emit(result: "Result", format: str, output: str | None, project_dir: str | None = None) -> None:
    if format in ("github", "sarif", "junit"):
        result = _with_repository_paths(result, project_dir)
    renderer = import_module(f"cosmos_shaper.report.formats.as_{format}")
    if format == "text":
        deliver(as_text(lambda console: renderer.print_text(result, console), output), output)
    else:
        deliver(getattr(renderer, f"render_{format}")(result), output)


def as_text(draw: "Callable[[Console], None]", output: str | None) -> str:
    from rich.console import Console

    console = Console(file=StringIO() if output else None, width=80 if output else None, highlight=False, emoji=False)
    with console.capture() as captured:
        draw(console)
    return "".join(inert(line.rstrip()) + "\n" for line in captured.get().splitlines())


def deliver(text: str, output: str | None) -> None:
    data = text.encode(errors="backslashreplace")
    if output and output != "-":
        replace_file(Path(output), data)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()


def _with_repository_paths(result: "Result", project_dir: str | None) -> "Result":
    """dbt gives a node's file from the project's folder. A finding with a line is about a DAG file instead."""
    source = Path(result.source)
    found = next((parent for parent in source.parents[:2] if (parent / "dbt_project.yml").is_file()), ".")
    folder = Path(os.path.relpath(project_dir or found)).as_posix()
    findings = [
        finding._replace(file=posixpath.normpath(f"{folder}/{finding.file}"))
        if finding.file and not finding.line
        else finding
        for finding in result.findings
    ]
    return result._replace(findings=findings)
