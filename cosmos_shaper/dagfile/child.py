"""Starting the probe in the user's Python, and ending it with all that it started."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from cosmos_shaper.dagfile.environment import child_environment, database_url, import_path, package_of
from cosmos_shaper.dagfile.failures import failure_report, timed_out
from cosmos_shaper.dagfile.loaded import Listing, Loaded
from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.files import read_bytes
from cosmos_shaper.limits import MAX_DAG_FILE_BYTES

_PROBE = Path(__file__).parent / "probe" / "start.py"
THIS_FILE = "<this file>"  # stands for the DAG file's path in the text of a value
_NO_AIRFLOW = 86
_START_SECONDS = 300  # for Airflow to be imported and to list a folder


class NoAirflow(UsageError):
    pass


class Question(NamedTuple):
    source: bytes | None = None  # to run in the file's place
    serialize: bool = False
    compare: bool = False  # describe the arguments; also on each DAG's worker, if the file may skip DAGs there
    dag_ids: list[str] | None = None  # only these DAGs' workers
    workers: int = 0  # how many single tasks to load as on their workers, if that builds less
    warm: bool = False  # parse again if the first parse filled Cosmos's cache
    note_calls: bool = False  # tell which code made each of Cosmos's groups
    every_dag: bool = False  # count also those that Airflow would not find


class Checkouts(NamedTuple):
    """Two folders that stand for each other."""

    own: str
    other: str


class Child(NamedTuple):
    python: str | None
    timeout: float
    show_progress: Callable[[str], None]
    deadline: float  # of the whole command, by `time.monotonic`
    hash_seed: str | None = None

    def load_dags(self, name: str, question: Question, checkouts: Sequence[Checkouts] = ()) -> Loaded:
        loaded = self.load(name, question, checkouts)
        if not loaded.full.dags:
            raise InputError(f"{name} ran, but made no DAG. Name the file that Airflow loads.")
        return loaded

    def load(self, name: str, question: Question, checkouts: Sequence[Checkouts] = ()) -> Loaded:
        (loaded,), output = self.ask(name, [question], checkouts)
        if loaded.full.error:
            raise InputError(failure_report(name, loaded.full.error, output))
        return loaded

    def ask(
        self, name: str, questions: Sequence[Question], checkouts: Sequence[Checkouts] = ()
    ) -> tuple[list[Loaded], str]:
        """The answers, and the end of the output. Airflow is imported once. Imports follow the last `checkouts`."""
        file = Path(os.path.abspath(name))
        with TemporaryDirectory(prefix="cosmos-shaper-", ignore_cleanup_errors=True) as made:
            folder = Path(made)
            asked = []
            for number, question in enumerate(questions):
                source = read_bytes(name, MAX_DAG_FILE_BYTES) if question.source is None else question.source
                (folder / f"source{number}").write_bytes(source)
                asked.append({**question._asdict(), "source": str(folder / f"source{number}")})
            request: dict[str, object] = {
                "questions": asked,
                "name": name,
                "file": str(file),
                "package": package_of(file),
                "import_path": list(map(str, import_path(file))),
                "checkouts": checkouts[-1] if checkouts else None,
                "stand_ins": {made: "<temporary>", **_stand_ins(file, checkouts)},
            }
            code, output = self._run(request, folder, self.show_progress, lambda: self.deadline)
            if code is None:
                stack = folder / "stack.txt"
                problem = timed_out(self.timeout, stack.read_text(errors="replace") if stack.exists() else "", file)
                problem += " The limit is for all of the command's loads together." if len(questions) > 1 else ""
                raise InputError(failure_report(name, problem, output))
            return msgspec.json.decode(self._answer(name, folder, code, output), type=list[Loaded]), output

    @contextmanager
    def load_folder(
        self, name: str, question: Question, show_file: Callable[[int, int, str], None]
    ) -> Iterator[Listing]:
        """The timeout is for each file. The answers last as long as the block."""
        deadline = time.monotonic() + _START_SECONDS

        def next_file(event: list[Any]) -> None:
            nonlocal deadline
            deadline = time.monotonic() + self.timeout + _START_SECONDS
            show_file(*event)

        with TemporaryDirectory(prefix="cosmos-shaper-", ignore_cleanup_errors=True) as made:
            request = {**question._asdict(), "dags_folder": os.path.abspath(name), "timeout": self.timeout}
            code, output = self._run({**request, "checkouts": None}, Path(made), next_file, lambda: deadline)
            if code is None:
                raise InputError(failure_report(name, "could not be loaded: Airflow itself hangs.", output))
            yield msgspec.json.decode(self._answer(name, Path(made), code, output), type=Listing)

    def _answer(self, name: str, folder: Path, code: int, output: str) -> bytes:
        if code == _NO_AIRFLOW:
            raise NoAirflow(f"{self._program()} has no Airflow. Give --python the Python of your Airflow.")
        if not (folder / "answer.json").exists():
            problem = f"could not be loaded: {self._program()} ended with code {code}."
            raise InputError(failure_report(name, problem, output))
        return (folder / "answer.json").read_bytes()

    def _program(self) -> str:
        given = self.python or sys.executable
        found = shutil.which(os.path.join(given, "bin", "python") if os.path.isdir(given) else given)
        if not found:
            raise UsageError(
                f"--python {given} is not a program. Name the Python of your Airflow, as in .venv/bin/python."
            )
        return found

    def _run(
        self,
        request: dict[str, object],
        folder: Path,
        on_progress: Callable[[Any], None],
        deadline: Callable[[], float],
    ) -> tuple[int | None, str]:
        request = {**request, "folder": str(folder), "database": database_url(folder), "no_airflow_code": _NO_AIRFLOW}
        with ExitStack() as stack:
            parent_alive, _ = _open_pipe(stack)  # nothing is written: the child ends when this one closes
            progress_reader, progress_writer = _open_pipe(stack)
            output_reader, output_writer = _open_pipe(stack)
            request = {**request, "parent_alive": parent_alive, "progress": progress_writer}
            (folder / "request.json").write_text(json.dumps(request))
            try:
                process = subprocess.Popen(
                    [self._program(), _PROBE, folder / "request.json"],
                    env=child_environment(folder) | ({"PYTHONHASHSEED": self.hash_seed} if self.hash_seed else {}),
                    stdin=subprocess.DEVNULL,
                    stdout=output_writer,
                    stderr=output_writer,
                    pass_fds=(parent_alive, progress_writer),
                    start_new_session=True,
                )
            except OSError as error:
                raise UsageError(f"{self._program()} cannot be started: {error.strerror}.") from None
            stack.callback(process.wait)
            stack.callback(_signal_all, process.pid, signal.SIGKILL)
            code, printed = _follow(process, progress_reader, output_reader, on_progress, deadline)
            return code, printed.decode(errors="replace")


def _follow(
    process: "subprocess.Popen[bytes]",
    progress: int,
    output: int,
    on_progress: Callable[[Any], None],
    deadline: Callable[[], float],
) -> tuple[int | None, bytes]:
    printed = b""
    while time.monotonic() < deadline():
        code = process.poll()
        ready = select.select([progress, output], [], [], 0.05 if code is None else 0)[0]
        if progress in ready:
            for line in os.read(progress, 2**20).splitlines():
                on_progress(json.loads(line))
        if output in ready:
            printed = (printed + os.read(output, 2**20))[-4000:]
        if code is not None:
            return code, printed
    _signal_all(process.pid, signal.SIGUSR1)
    time.sleep(0.3)  # for it to write where it stands
    return None, printed


def stand_in_for(pair_number: int) -> str:
    """In the text of a value, for either folder of a pair of checkouts."""
    return f"<checkout{'.' * pair_number}>"


def _stand_ins(file: Path, checkouts: Sequence[Checkouts]) -> dict[str, str]:
    names = {folder: stand_in_for(number) for number, pair in enumerate(checkouts) for folder in pair}
    names[str(file)] = THIS_FILE
    return {spelling: name for path, name in names.items() for spelling in (path, os.path.realpath(path))}


def _open_pipe(stack: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    stack.callback(os.close, reader)
    stack.callback(os.close, writer)
    return reader, writer


def _signal_all(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
