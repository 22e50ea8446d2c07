"""What the commands that run a DAG file share."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cosmos_shaper.errors import InputError, UsageError
from cosmos_shaper.report.visible import inert, visible

if TYPE_CHECKING:
    from cosmos_shaper.dagfile.child import Child

_LONGEST_ALARM = 10**8  # seconds; the system refuses much more


def child_for(python: str | None, timeout: str) -> "Child":
    from cosmos_shaper.dagfile.child import Child

    if not timeout.replace(".", "", 1).isdecimal() or not float(timeout):
        raise UsageError(f"--timeout {timeout!r} is not a number of seconds.")
    start = last = time.monotonic()

    def show_progress(message: str) -> None:
        nonlocal last
        now = time.monotonic()
        if now - last > 1 or not message.startswith("Rendering"):  # there may be hundreds of groups
            print(f"[{now - start:3.0f} s] {visible(message)}", file=sys.stderr, flush=True)
            last = now

    return Child(python, float(timeout), show_progress, start + float(timeout))


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function that takes how many files are done, of how many, and which is next. A log gets a line a file."""
    from rich import progress
    from rich.console import Console

    if not sys.stderr.isatty():
        yield _print_progress
        return
    columns = (progress.BarColumn(20), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    name_column = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, name_column, console=Console(stderr=True), transient=True, refresh_per_second=2
    ) as bar:
        task = bar.add_task("Starting Airflow", total=None)
        yield lambda done, total, name: bar.update(task, completed=done, total=total, description=visible(name))


def _print_progress(done: int, total: int, name: str) -> None:
    bar = "#" * (20 * done // total)
    print(inert(f"[{bar:.<20}] {done + 1}/{total} {visible(name)}"), file=sys.stderr, flush=True)


@contextmanager
def within_timeout(child: "Child", name: str) -> Iterator[None]:
    """Bounds the work of this process too. A child that hangs is reported first, as that names the line."""

    def give_up(*_: object) -> None:
        raise InputError(f"{name} was not done after {child.timeout:g} s, so it was left alone. Raise --timeout.")

    usual = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, min(max(child.deadline - time.monotonic(), 0) + 0.7, _LONGEST_ALARM))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
