"""On the medallion: `profile` against loading the hand-tuned DAG, and `verify` against its first release."""

import subprocess
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    DAGS,
    ROOT,
    SHAPER,
    STACKS,
    WORK,
    Table,
    best,
    environment,
    migrated,
    process,
    project,
    python_of,
)

FIRST_RELEASE = "1f6fdb8"


def wall_clock(stack: str, wiring: str, *command: object) -> dict:
    variables = environment(stack, PROJECT=project("medallion"), WIRING=wiring, SERIALIZE=1)
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - start}


def run() -> None:
    time_profile()
    time_verify()


def first_release() -> Path:
    folder = WORK / "first-release"
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "cosmos_shaper"], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
    return folder


def wired(wiring: str) -> Path:
    """A file of its own, because `verify` loads both sides with the same variables."""
    file = WORK / "wired" / f"{wiring}.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text((DAGS / "layers.py").read_text().replace('os.environ["WIRING"]', repr(wiring)))
    return file


def time_verify() -> None:
    table = Table("verify, in CPU seconds", "Before", "After", f"At {FIRST_RELEASE}", "verify", "Ratio")
    python = python_of(migrated("3.3"))
    variables = environment("3.3", PROJECT=project("medallion"))
    as_released = {**variables, "PYTHONPATH": str(first_release())}
    for before, after in (("plain", "drop-in"), ("plain", "plain"), ("hand-tuned", "hand-tuned")):
        # -P, or the current folder would hide PYTHONPATH.
        command = [python, "-P", "-m", "cosmos_shaper", "verify", wired(before), wired(after), "--python", python]
        released, ours = best(
            partial(process, *command, env=as_released),
            partial(process, *command, env=variables),
        )
        ratio = table.against(ours["seconds"] / released["seconds"], most=1.5)
        table.row(before, after, f"{released['seconds']:.1f}", f"{ours['seconds']:.1f}", ratio)


def time_profile() -> None:
    table = Table("profile, in wall-clock seconds", "Airflow", "Hand-tuned, loaded and serialized", "profile", "Ratio")
    for stack in map(migrated, STACKS):
        python, file = python_of(stack), DAGS / "layers.py"
        tuned, ours = best(
            partial(wall_clock, stack, "hand-tuned", python, ROOT / "benchmarks" / "load.py", file, 600),
            partial(wall_clock, stack, "plain", *SHAPER, "profile", file, "--python", python),
            rounds=1,
        )
        ratio = table.against(ours["seconds"] / tuned["seconds"], most=3)
        table.row(stack, f"{tuned['seconds']:.1f}", f"{ours['seconds']:.1f}", ratio)
