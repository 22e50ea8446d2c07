"""A DAG file that hangs, and the check that nothing of it is left."""

import subprocess
import time

HANGS = """import os, pathlib, subprocess, time
pathlib.Path("ids").write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
time.sleep(600)
"""


def assert_gone(ids):
    def is_running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
        return state.strip()[:1] not in ("", "Z")

    deadline = time.monotonic() + 20
    while any(map(is_running, ids.read_text().split())):
        assert time.monotonic() < deadline
        time.sleep(0.1)
