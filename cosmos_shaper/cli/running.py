"""What the commands that run a DAG file share."""

import sys
import time
from typing import TYPE_CHECKING

from cosmos_shaper.errors import UsageError
from cosmos_shaper.report.visible import visible

if TYPE_CHECKING:
    from cosmos_shaper.dagfile.child import Child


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

    return Child(python, float(timeout), show_progress)
