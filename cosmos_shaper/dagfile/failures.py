"""Saying why a DAG file did not load, and what to do about it."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cosmos_shaper.dagfile.environment import import_path

_NOT_IN_THE_DATABASE = {
    r"Variable\b.*(not exist|not found)|VARIABLE_NOT_FOUND": "set it in the environment as AIRFLOW_VAR_<NAME>",
    r"conn_id .* isn't defined|Connection .*not found": "set it in the environment as AIRFLOW_CONN_<ID>",
}
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_FOLDERS_UP = 2  # above the folder of DAGs


def timed_out(timeout: float, stack: str, file: Path) -> str:
    found = re.search(rf'File "({re.escape(str(import_path(file)[-1]))}[^"]*)", line (\d+)', stack)
    where = f", at {found[1]}, line {found[2]}" if found else ""
    return f"was still running after {timeout:g} s{where}. Raise --timeout, or fix it."


def failure_report(name: str, problem: str, output: str) -> str:
    lines = [f"{name} {problem}"]
    if hint := hint_for(problem, Path(os.path.abspath(name))):
        lines.append(hint)
    if last := last_lines(output):
        lines += ["The last that it printed:", *(f"  {line}" for line in last)]
    return "\n".join(lines)


def last_lines(output: str) -> list[str]:
    return [line[:300] for line in output.strip().splitlines()[-10:]]


def hint_for(problem: str, file: Path) -> str | None:
    if missing := _MISSING_MODULE.search(problem):
        if path := python_path_for(problem, file):
            return f"That module is not on the import path. Set PYTHONPATH={shlex.quote(path)}, as in your deployment."
        install = "Install it in that Python, or name your Airflow's with --python."
        # Python names a dotted module only if it found the package.
        return install if "." in missing[1] else f"{install} If it is your own, add its folder to PYTHONPATH."
    for pattern, hint in _NOT_IN_THE_DATABASE.items():
        if re.search(pattern, problem):
            return f"Your metadata database is never read, so {hint}."
    return None


def python_path_for(problem: str, file: Path) -> str | None:
    """The PYTHONPATH with which the missing module is found, if it lies near the file."""
    missing = _MISSING_MODULE.search(problem)
    if not missing:
        return None
    for folder in _folders_near(file):
        module = os.path.join(folder, *missing[1].split("."))
        if os.path.isfile(f"{module}.py") or next(Path(module).glob("**/*.py"), None):
            return os.pathsep.join(filter(None, [os.path.relpath(folder), os.environ.get("PYTHONPATH")]))
    return None


def _folders_near(file: Path) -> Iterator[Path]:
    """Those that the file lies in, up to its repository, and the current one; then the folders in each."""
    around = [Path.cwd()]
    for folder in file.parents[: len(file.parents) - len(import_path(file)[-1].parents) + _FOLDERS_UP]:
        around.insert(-1, folder)
        if (folder / ".git").exists():
            break
    yield from around
    for folder in around:
        yield from sorted(inner for inner in folder.glob("[!.]*") if os.path.isdir(inner))
