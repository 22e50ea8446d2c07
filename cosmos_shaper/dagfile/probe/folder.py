"""Loading each DAG file that Airflow finds in a folder, so that none can touch another's figures.

They take turns. Each has a process group of its own, which ends with it, and an empty database.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from airflow.configuration import conf
from airflow.utils import file as airflow_files

from cosmos_shaper.dagfile.environment import import_path, package_of
from cosmos_shaper.dagfile.probe.session import answer


class _DagFile(NamedTuple):
    path: str
    archive: str | None = None


def answer_each_file(
    request: dict[str, Any], setting: dict[str, Any], end_with_parent: Callable[[], None]
) -> dict[str, Any]:
    folder, files = Path(request["folder"]), list(_dag_files(Path(request["dags_folder"])))
    empty_database = (folder / "airflow.db").read_bytes()
    listed = []
    for number, file in enumerate(files):
        shown = os.path.relpath(file.path, request["dags_folder"])[-300:]
        os.write(request["progress"], json.dumps([number, len(files), shown]).encode() + b"\n")
        for left in (*folder.glob("airflow.db*"), *folder.glob("parse.json*"), *folder.glob("stack.txt")):
            left.unlink()
        (folder / "airflow.db").write_bytes(empty_database)
        result = folder / f"answer{number}.json"
        reader, writer = os.pipe()
        group = os.fork()
        if not group:
            os.setpgid(0, 0)
            end_with_parent()
            _answer_and_exit(request, setting, file, writer, result)
        os.close(writer)
        has_ended, output = _wait(group, reader, request["timeout"])
        os.close(reader)
        stack = folder / "stack.txt"
        listed.append(
            {
                "path": _as_text(file.path),
                "answer": str(result),
                "is_zipped": file.archive is not None,
                "has_timed_out": not has_ended,
                "stack": stack.read_text(errors="replace") if stack.exists() else "",
                "output": output.decode(errors="replace"),
            }
        )
    return {"airflow": setting["airflow"], "cosmos": setting["cosmos"], "files": listed}


def _as_text(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _dag_files(folder: Path) -> Iterator[_DagFile]:
    safe_mode = conf.getboolean("core", "dag_discovery_safe_mode", fallback=True)
    # The rules of the `dags` folder hold in the folders below it.
    dags_folder = import_path(folder / "any.py")[-1]
    above = [parent for parent in folder.parents if parent == dags_folder or dags_folder in parent.parents]
    top = dags_folder if any((parent / ".airflowignore").exists() for parent in above) else folder
    for path in sorted(map(str, airflow_files.find_dag_file_paths(str(top), safe_mode))):
        if folder not in Path(path).parents:
            continue
        if path.endswith(".py"):
            yield _DagFile(path)
            continue
        try:
            yield from _zipped_files(path, safe_mode)
        except Exception:  # loading it fails too, which makes it a row
            yield _DagFile(path, path)


def _zipped_files(path: str, safe_mode: bool) -> list[_DagFile]:
    """Airflow imports the modules at the top of an archive."""
    with zipfile.ZipFile(path) as archive:
        names = {name for name in archive.namelist() if "/" not in name}
        modules = [name for name in names if name.endswith(".py") or (name.endswith(".pyc") and name[:-1] not in names)]
        found = [name for name in sorted(modules) if airflow_files.might_contain_dag(name, safe_mode, archive)]
    return [_DagFile(os.path.join(path, name), path) for name in found]


def _answer_and_exit(
    request: dict[str, Any], setting: dict[str, Any], file: _DagFile, output: int, result: Path
) -> None:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        found = answer({**request, **_place_of(file, request), "name": file.path, "progress": None}, setting)
        result.with_suffix(".part").write_text(json.dumps(found))
        result.with_suffix(".part").rename(result)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


def _place_of(file: _DagFile, request: dict[str, Any]) -> dict[str, Any]:
    folders = [request["dags_folder"], *map(str, reversed(import_path(Path(file.archive or file.path))))]
    if not file.archive:
        return {"file": file.path, "source": file.path, "package": package_of(Path(file.path)), "import_path": folders}
    source = Path(request["folder"], "source")
    with zipfile.ZipFile(file.archive) as archive:
        source.write_bytes(archive.read(os.path.basename(file.path)))
    return {"file": file.path, "source": str(source), "package": "", "import_path": [file.archive, *folders]}


def _wait(group: int, output: int, timeout: float) -> tuple[bool, bytes]:
    """Whether it ended in time, and the last that it printed. Nothing of its process group is left."""
    deadline, printed, has_ended = time.monotonic() + timeout, b"", False
    while not has_ended and time.monotonic() < deadline:
        has_ended = os.waitpid(group, os.WNOHANG)[0] != 0
        if select.select([output], [], [], 0 if has_ended else 0.05)[0]:
            more = os.read(output, 2**20)
            printed = (printed + more)[-4000:]
            if not more:
                time.sleep(0.001)  # it has closed its output, and is about to end
    with suppress(ProcessLookupError, PermissionError):
        if not has_ended:
            os.killpg(group, signal.SIGUSR1)
            time.sleep(0.3)  # for it to write where it stands
        os.killpg(group, signal.SIGKILL)
    if not has_ended:
        os.kill(group, signal.SIGKILL)  # it may not have made its group yet
        os.waitpid(group, 0)
    return has_ended, printed
