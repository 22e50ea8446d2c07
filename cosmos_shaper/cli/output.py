"""Where a result goes, and in which format."""

import os
import posixpath
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError, did_you_mean
from cosmos_shaper.files import replace_file
from cosmos_shaper.findings.node_files import PACKAGES_FOLDER
from cosmos_shaper.report.visible import inert

if TYPE_CHECKING:
    from rich.console import Console

    from cosmos_shaper.analysis.result import Result
    from cosmos_shaper.model.finding import Finding

FORMATS = ("text", "json", "markdown", "html", "github", "gitlab", "sarif", "junit")
_PACKAGES_PATH = re.compile(rb"""^packages-install-path *: *["']?([\w./-]+)["']?\s*(?:#.*)?$""", re.MULTILINE)


def check_output(
    format: str, output: str | None, reads: Sequence[str | None], formats: Sequence[str] = FORMATS
) -> None:
    if format not in formats:
        raise UsageError(f"--format {format!r} is not one of {', '.join(formats)}.{did_you_mean(format, formats)}")
    if output and any(Path(output).resolve() == Path(path).resolve() for path in reads if path):
        raise UsageError(f"--output {output} would overwrite a file that this command uses. Give it another name.")


def emit(result: "Result", format: str, output: str | None, project_dir: str | None = None) -> None:
    result = _with_real_paths(result, project_dir, from_here=format in ("github", "gitlab", "sarif", "junit"))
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


def _with_real_paths(result: "Result", project_dir: str | None, *, from_here: bool) -> "Result":
    """A node's file is given from the project's folder. A finding with a line is about a DAG file instead."""
    source = Path(result.source)
    found = project_dir or next(
        (parent for parent in source.parents[:2] if (parent / "dbt_project.yml").is_file()), "."
    )
    folder = Path(os.path.relpath(found)).as_posix() if from_here else "."
    packages = _packages_folder(Path(found))
    if (folder, packages) == (".", PACKAGES_FOLDER):
        return result

    def placed(finding: "Finding") -> "Finding":
        if not finding.file or finding.line:
            return finding
        top, slash, rest = finding.file.partition("/")
        file = posixpath.join(folder, (packages if top == PACKAGES_FOLDER else top) + slash + rest)
        return finding._replace(file=posixpath.normpath(file))

    waived = [(placed(finding), reason) for finding, reason in result.waived]
    return result._replace(findings=list(map(placed, result.findings)), waived=waived)


def _packages_folder(project: Path) -> str:
    with suppress(OSError):
        if setting := _PACKAGES_PATH.search((project / "dbt_project.yml").read_bytes()):
            return setting[1].decode()
    return PACKAGES_FOLDER
